# The IVM's own probabilities against a calibrated SVM's, and the RVM as its rival in size.
# Tuning for log loss leaves a method its own probabilities. The RVM needs the `rvm` extra.
name: ivm-probabilities
datasets:
  - {name: banana, evaluation: {protocol: holdout, train_size: 400, repeats: 10}}
  - pima
  - ionosphere
  - wdbc
  - glass
  - vehicle
  - satimage
tuning: {metric: log_loss}
methods:
  - svm
  - ivm
  - {method: rvm, datasets: &two [banana, pima, ionosphere, wdbc]}
  - {method: ivm, name: ivm-small, datasets: *two, params: {tol: 0}, sweep: {max_vectors: [10, 30]}}
  - {method: nystroem, datasets: *two, sweep: {n_components: [10, 30]}}
  - {method: rff, datasets: *two, sweep: {n_components: [10, 30]}}
tables:
  - {title: Probabilities, measures: [log_loss, brier, calibration_error], methods: [svm, ivm], against: svm}
  - {title: Sparse models, measures: [error, log_loss, vectors], methods: [rvm, ivm-small, nystroem, rff]}
