# A commented starting point, which `kbench init` copies.
# Only `datasets` is required. Paths are relative to this file.
seed: 0

datasets:
  - iris                     # bundled: see `kbench list datasets`
  - wine
  # - name: mine             # your own data
  #   path: train.csv
  #   test: test.csv         # left out: cross-validation
  #   label: species         # a header, or a number from 1; left out: the last column
  #   drop: [notes]
  #   group: site            # rows of one site are never on both sides of a split

# scale: standard            # robust | standard | minmax | rank | none; left out: robust
# geometry: learned          # learn the scaling, the distance and the columns' weights
# decision: probabilities    # tune for log loss, and take the labels from calibrated probabilities

evaluation:
  protocol: auto             # holdout where there is a test set, else nested cv
  folds: 5
  repeats: 1

tuning:
  metric: error              # or balanced_error, auc, f1, log_loss and others

# limits: {seconds: 3600, memory_gb: 8}    # for one method on one split

methods:                     # see `kbench list methods`
  - ivm                      # tuned over its default search space
  - klr
  - sgf
  - hyperdisk
  - svm
  # - forest                                  # a yardstick, as are boosting and logistic
  # - {method: compact, params: {max_bytes: 8kB}}
  # - method: svm
  #   name: svm-ovr                           # its label in the tables
  #   params: {multiclass: ovr}               # fixed
  #   grid: {C: 2^-2..2^12 step 2, gamma: [0.25, 1]}    # searched in full
  # - method: ivm
  #   name: small-ivm
  #   sweep: {max_vectors: [10, 25, 50]}      # one tuned result for each
  # - method: sklearn.ensemble:RandomForestClassifier
  # - method: my_method.py:MyClassifier       # this runs the file's code
