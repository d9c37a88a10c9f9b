# The best model within a byte budget, beside an IVM, a network and a forest in 8 bits and as many bytes.
# To edit a copy, take eight_bits.py along.
name: compact
probabilities: false
datasets: [letter, usps, satimage]
methods:
  - {method: compact, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: compact, datasets: [satimage], sweep: {max_bytes: [4000]}}

  - {method: eight_bits.py:IVM, name: ivm, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: eight_bits.py:IVM, name: ivm, datasets: [satimage], sweep: {max_bytes: [4000]}}

  - {method: eight_bits.py:IVM, name: ivm-refined, params: {refine: true}, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: eight_bits.py:IVM, name: ivm-refined, params: {refine: true}, datasets: [satimage], sweep: {max_bytes: [4000]}}

  - {method: eight_bits.py:Network, name: network, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: eight_bits.py:Network, name: network, datasets: [satimage], sweep: {max_bytes: [4000]}}

  - {method: eight_bits.py:Forest, name: forest, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: eight_bits.py:Forest, name: forest, datasets: [satimage], sweep: {max_bytes: [4000]}}
