# Cevikalp's table on eight UCI sets, and linear learning curves on the ORL faces.
name: hyperdisk
published: [hyperdisk]
probabilities: false
evaluation: {protocol: best-cv, folds: 5}
datasets:
  - ionosphere
  - iris
  - segment
  - {name: letter, rows: all}
  - mfeat
  - pima
  - wine
  - wdbc
  - {name: orl, evaluation: {protocol: per-class, per_class: 2..8, repeats: 5}}
methods:
  # The better of one-against-one and one-against-rest, where there are more than two classes.
  - method: hyperdisk
    datasets: &many [iris, segment, mfeat, wine]
    grid: {gamma: auto, bound: auto, ceiling: auto, multiclass: [ovo, ovr]}
  - {method: affine-hull, datasets: *many, grid: {gamma: auto, bound: auto, multiclass: [ovo, ovr]}}
  - {method: svm, datasets: *many, grid: &penalty {gamma: auto, C: auto, multiclass: [ovo, ovr]}}
  - {method: lssvm, datasets: *many, grid: *penalty}
  - {method: hyperdisk, datasets: &rest [ionosphere, letter, pima, wdbc]}
  - {method: affine-hull, datasets: *rest}
  - {method: svm, datasets: *rest}
  - {method: lssvm, datasets: *rest}

  # Without the bound, where the balls alone must keep the classes apart.
  - {method: hyperdisk, name: hyperdisk-unbounded, datasets: &small [ionosphere, iris, segment, wine, wdbc], params: {bound: null}}
  - {method: affine-hull, name: affine-hull-unbounded, datasets: *small, params: {bound: null}}

  # Faces: the linear kernel, as for the paper's images.
  - {method: hyperdisk, datasets: [orl], params: {kernel: linear}}
  - {method: affine-hull, datasets: [orl], params: {kernel: linear}}
  - {method: svm, datasets: [orl], params: {kernel: linear}}
tables:
  - title: Classification rates on the UCI sets
    accuracy: true
    datasets: [ionosphere, iris, segment, letter, mfeat, pima, wine, wdbc]
    methods: [hyperdisk, affine-hull, svm, lssvm]
  - title: What the balls do, with and without a bound
    accuracy: true
    datasets: *small
    methods: [hyperdisk, affine-hull, hyperdisk-unbounded, affine-hull-unbounded]
  - {title: Linear classifiers on faces, accuracy: true, datasets: [orl]}
