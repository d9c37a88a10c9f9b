# The smallest accurate models: greedy, refined and shrunk, beside random Nystroem points.
name: small-models
probabilities: false
datasets:
  - letter
  - satimage
  - usps
  - {name: banana, evaluation: {train_size: 400, repeats: 10}}
methods:
  - {method: ivm, datasets: [letter, satimage], params: {tol: 0}, sweep: {max_vectors: [200]}}
  - {method: ivm, datasets: [letter, satimage], params: {tol: 0, refine: true}, sweep: {max_vectors: [200]}}
  - {method: nystroem, datasets: [letter, satimage], sweep: {n_components: [200]}}

  - {method: ivm, datasets: [usps], params: {tol: 0}, sweep: {max_vectors: [100, 200]}}
  - {method: ivm, datasets: [usps], params: {tol: 0, refine: true}, sweep: {max_vectors: [100, 200]}}
  - {method: nystroem, datasets: [usps], sweep: {n_components: [100, 200]}}

  - {method: ivm, datasets: [banana], params: {tol: 0}, sweep: {max_vectors: [21]}}
  - {method: ivm, datasets: [banana], params: {tol: 0, refine: true}, sweep: {max_vectors: [21]}}
  - {method: nystroem, datasets: [banana], sweep: {n_components: [21]}}

  # Shrinking is the slowest to tune, so the two largest sets try one setting from validation rows.
  - {method: svm, name: svm-shrunk, datasets: [satimage], sweep: {max_vectors: [200]}}
  - {method: svm, name: svm-shrunk, datasets: [banana], sweep: {max_vectors: [21]}}
  - {method: svm, name: svm-shrunk, datasets: [letter], params: {C: 16, gamma: 1}, grid: {}, sweep: {max_vectors: [200]}}
  - {method: svm, name: svm-shrunk, datasets: [usps], params: {C: 10, gamma: 2^-7}, grid: {}, sweep: {max_vectors: [100, 200]}}
