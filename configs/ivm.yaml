# The IVM overview's tables, error against size, and random bases of the same sizes.
# On banana, `report --figures` shows where the vectors lie. `ivm-probabilities` adds the RVM.
name: ivm
datasets:
  - satimage
  - usps
  - letter
  - vehicle
  - {name: banana, evaluation: {protocol: holdout, train_size: 400, repeats: 10}}
published: [ivm]
tuning: {folds: 3}  # all of them, which the default search would not score for the IVM and KLR
methods:
  - svm
  - {method: svm, name: svm-ovr, datasets: &four [satimage, usps, letter, vehicle], params: {multiclass: ovr}}
  - {method: klr, datasets: *four}
  - {method: ivm, datasets: *four, params: {tol: 0}, sweep: {max_vectors: [25, 50, 100, 200]}}
  - {method: nystroem, datasets: &three [satimage, usps, vehicle], sweep: {n_components: [50, 200]}}
  - {method: rff, datasets: *three, sweep: {n_components: [50, 200]}}
  - {method: ivm, name: ivm-exact, datasets: [banana], params: {selection: exact}}
  - {method: ivm, name: ivm-default, datasets: [banana]}
tables:
  - {title: Multi-class sets, datasets: *four, methods: &overview [svm, svm-ovr, klr, ivm]}
  - {title: Costs on USPS, measures: [fit_seconds, vectors, error], datasets: [usps], methods: [klr, svm, ivm]}
  - {title: Bases of equal size, datasets: *three, methods: [ivm, nystroem, rff]}
  - {title: Calibrated probabilities, measures: log_loss, datasets: *four, methods: *overview}
  - {title: Import and support vectors, measures: [error, log_loss, vectors], datasets: [banana]}
