# The best model within a byte budget, beside a greedy IVM, a network and a forest of about that size.
name: compact
probabilities: false
datasets: [letter, usps, satimage]
methods:
  - {method: compact, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: compact, datasets: [satimage], sweep: {max_bytes: [4000]}}

  - {method: mlp, datasets: [letter, usps], sweep: {max_bytes: [8000, 16000]}}
  - {method: mlp, datasets: [satimage], sweep: {max_bytes: [4000]}}

  - {method: ivm, datasets: [letter], params: {tol: 0}, sweep: {max_vectors: [23, 46]}}
  - {method: ivm, datasets: [usps], params: {tol: 0}, sweep: {max_vectors: [3, 6]}}
  - {method: ivm, datasets: [satimage], params: {tol: 0}, sweep: {max_vectors: [11]}}

  - {method: forest, datasets: [letter], params: {n_estimators: 2}, sweep: {max_leaf_nodes: [90, 240]}}
  - {method: forest, datasets: [usps], params: {n_estimators: 5}, sweep: {max_leaf_nodes: [55, 150]}}
  - {method: forest, datasets: [satimage], params: {n_estimators: 5}, sweep: {max_leaf_nodes: [40]}}
