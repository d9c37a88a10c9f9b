# Cevikalp's table on eight UCI sets, and linear learning curves on the ORL faces.
# The -paper rows solve his problems as published; the others add kbench's tuned ridge.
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
  - {method: hyperdisk, datasets: &many [iris, segment, mfeat, wine], grid: &ridge {gamma: auto, ridge: auto, multiclass: [ovo, ovr]}}
  - {method: affine-hull, datasets: *many, grid: *ridge}
  - {method: svm, datasets: *many, grid: {gamma: auto, C: auto, multiclass: [ovo, ovr]}}
  - {method: hyperdisk, datasets: &rest [ionosphere, letter, pima, wdbc]}
  - {method: affine-hull, datasets: *rest}
  - {method: svm, datasets: *rest}

  # No ridge. The paper's remedy for overlap, the ceiling, is tuned; so is its bound on the smallest sets.
  - method: hyperdisk
    name: hyperdisk-paper
    datasets: &tiny [iris, wine]
    params: {ridge: 0}
    grid: {gamma: auto, ceiling: [1, 0.1], bound: [null, 0.3], multiclass: [ovo, ovr]}
  - method: affine-hull
    name: affine-hull-paper
    datasets: *tiny
    params: {ridge: 0}
    grid: {gamma: auto, bound: [null, 0.3], multiclass: [ovo, ovr]}
  - method: hyperdisk
    name: hyperdisk-paper
    datasets: &middling [ionosphere, segment, mfeat, pima, wdbc]
    params: {ridge: 0}
    grid: {gamma: auto, ceiling: [1, 0.1, 0.03, 0.01]}
  - {method: affine-hull, name: affine-hull-paper, datasets: *middling, params: {ridge: 0}}
  # On letter, the SVM's published width stands in for a search.
  - {method: hyperdisk, name: hyperdisk-paper, datasets: [letter], params: {ridge: 0, gamma: 4}, grid: {}}
  - {method: affine-hull, name: affine-hull-paper, datasets: [letter], params: {ridge: 0, gamma: 4}, grid: {}}

  # Faces: the linear kernel, as for the paper's images.
  - {method: hyperdisk, datasets: [orl], params: {kernel: linear}}
  - {method: affine-hull, datasets: [orl], params: {kernel: linear}}
  - {method: svm, datasets: [orl], params: {kernel: linear}}
  - {method: hyperdisk, name: hyperdisk-paper, datasets: [orl], params: {kernel: linear, ridge: 0}, grid: {}}
  - {method: affine-hull, name: affine-hull-paper, datasets: [orl], params: {kernel: linear, ridge: 0}, grid: {}}
