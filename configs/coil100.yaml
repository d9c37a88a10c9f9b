# Cevikalp's learning curves on COIL-100, which is downloaded on first use (131 MB).
name: coil100
datasets: [coil100]
evaluation: {protocol: per-class, per_class: 10..60 step 10, classes: 40, repeats: 3}
probabilities: false
methods:
  - {method: hyperdisk, params: {kernel: linear, bound: null}, grid: {ceiling: [1, 0.3], multiclass: [ovo, ovr]}}
  - {method: affine-hull, params: {kernel: linear, bound: null}, grid: {multiclass: [ovo, ovr]}}
  - {method: svm, params: {kernel: linear}, grid: {C: auto, multiclass: [ovo, ovr]}}
