# The IVM overview's tables: error, the USPS costs, and error against size.
name: ivm
datasets: [satimage, usps, letter, vehicle]
published: [ivm]
probabilities: false
methods:
  - svm
  - {method: svm, name: svm-ovr, params: {multiclass: ovr}}
  - klr
  - {method: ivm, params: {tol: 0}, sweep: {max_vectors: [25, 50, 100, 200]}}
