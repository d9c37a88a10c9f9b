# Cevikalp's learning curves on your own copy of the AR faces, which may not be passed on.
# Copy this file beside a folder `ar-faces` that has one subfolder of 26 aligned images per person.
name: ar-faces
datasets: [{path: ar-faces, scale: none}]
evaluation: {protocol: per-class, per_class: 5..25 step 5, classes: 40, repeats: 15}
published: [ar-faces]
probabilities: false
methods:
  - {method: hyperdisk, params: {kernel: linear, bound: null}, grid: {ceiling: [1, 0.3], multiclass: [ovo, ovr]}}
  - {method: affine-hull, params: {kernel: linear, bound: null}, grid: {multiclass: [ovo, ovr]}}
  - {method: svm, params: {kernel: linear}, grid: {C: auto, multiclass: [ovo, ovr]}}
