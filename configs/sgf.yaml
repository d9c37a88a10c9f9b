# Oyang et al.'s tables: accuracy, data reduction, sizes, times, and a sweep of beta.
name: sgf
published: [sgf]
probabilities: false
evaluation: {protocol: best-cv, folds: 10}
datasets:
  - {name: satimage, evaluation: {protocol: holdout}}
  - {name: letter, evaluation: {protocol: holdout}}
  - {name: shuttle, evaluation: {protocol: holdout}}
  - iris
  - wine
  - {name: vowel, rows: train}
  - segment
  - glass
  - vehicle
methods:
  # The paper's full grids, but for the SVM on the large sets, which gets the default search.
  - {method: sgf, grid: &grid {k1: 1..30, k2: 1..30, m_hat: 1..5}}
  - {method: svm, datasets: &small [iris, wine, vowel, segment, glass, vehicle], grid: {C: 2^-2..2^12, gamma: 2^-10..2^4}}
  - {method: svm, datasets: &large [satimage, letter, shuttle]}
  - {method: sgf, name: sgf-reduced, datasets: *large, params: {reduce: true}, grid: *grid}
  - {method: sgf, name: sgf-beta, datasets: *small, sweep: {beta: [0.6, 1, 2]}}

  - {method: knn, name: 1-nn, params: {n_neighbors: 1}, grid: {}}
  - {method: knn, name: 3-nn, params: {n_neighbors: 3}, grid: {}}
  - rbf-network

  # The published settings, untuned.
  - {method: sgf, name: sgf-paper, datasets: [satimage], params: {k1: 6, k2: 26, m_hat: 1}, grid: {}}
  - {method: svm, name: svm-paper, datasets: [satimage], params: {C: 2^4, gamma: 2^0}, grid: {}}
  - {method: sgf, name: sgf-paper, datasets: [letter], params: {k1: 28, k2: 28, m_hat: 2}, grid: {}}
  - {method: svm, name: svm-paper, datasets: [letter], params: {C: 2^4, gamma: 2^2}, grid: {}}
  - {method: sgf, name: sgf-paper, datasets: [shuttle], params: {k1: 18, k2: 1, m_hat: 3}, grid: {}}
  - {method: svm, name: svm-paper, datasets: [shuttle], params: {C: 2^11, gamma: 2^3}, grid: {}}
tables:
  - {title: The three larger sets, accuracy: true, datasets: *large, methods: &five [sgf, svm, 1-nn, 3-nn, rbf-network]}
  - {title: The six smaller sets, accuracy: true, datasets: *small, methods: *five}
  - title: Data reduction
    measures: [vectors, vector_share, error]
    accuracy: true
    datasets: *large
    methods: [sgf, sgf-reduced]
    against: sgf
  - {title: "Rows left by reduction, support vectors and clusters", measures: vectors, datasets: *large, methods: [sgf-reduced, svm, rbf-network]}
  - title: Times to make a classifier and to predict
    measures: [make_seconds, predict_seconds]
    datasets: *large
    methods: [sgf, sgf-reduced, svm, rbf-network]
  - {title: The effect of beta, accuracy: true, datasets: *small, methods: [sgf, sgf-beta]}
