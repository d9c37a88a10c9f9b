source: Oyang, Hwang, Ou, Chen and Chen, IEEE Transactions on Neural Networks 16(1), 2005
standing: restored
# The figures for 1-NN, 3-NN, the RBF network's accuracy and all times could not be recovered.
figures:
  - {dataset: satimage, method: sgf, accuracy: 92.3}
  - {dataset: satimage, method: svm, accuracy: 91.3}
  - {dataset: satimage, method: sgf-paper, accuracy: 92.3}
  - {dataset: satimage, method: svm-paper, accuracy: 91.3, vectors: 1689}
  - {dataset: satimage, method: sgf-reduced, accuracy: 92.15, vectors: 1815}
  - {dataset: letter, method: sgf, accuracy: 97.12}
  - {dataset: letter, method: svm, accuracy: 97.98}
  - {dataset: letter, method: sgf-paper, accuracy: 97.12}
  - {dataset: letter, method: svm-paper, accuracy: 97.98, vectors: 8931}
  - {dataset: letter, method: sgf-reduced, accuracy: 96.18, vectors: 7794}
  - {dataset: shuttle, method: sgf, accuracy: 99.94}
  - {dataset: shuttle, method: svm, accuracy: 99.92}
  - {dataset: shuttle, method: sgf-paper, accuracy: 99.94}
  - {dataset: shuttle, method: svm-paper, accuracy: 99.92, vectors: 287}
  - {dataset: shuttle, method: sgf-reduced, accuracy: 99.32, vectors: 627}
  - {dataset: iris, method: sgf, accuracy: 97.33}
  - {dataset: iris, method: svm, accuracy: 97.33}
  - {dataset: wine, method: sgf, accuracy: 99.44}
  - {dataset: wine, method: svm, accuracy: 99.44}
  - {dataset: vowel, method: sgf, accuracy: 99.62}
  - {dataset: vowel, method: svm, accuracy: 99.05}
  - {dataset: segment, method: sgf, accuracy: 97.27}
  - {dataset: segment, method: svm, accuracy: 97.4}
  - {dataset: glass, method: sgf, accuracy: 75.74}
  - {dataset: glass, method: svm, accuracy: 71.5}
  - {dataset: vehicle, method: sgf, accuracy: 73.53}
  - {dataset: vehicle, method: svm, accuracy: 86.64}
  - {dataset: satimage, method: rbf-network, vectors: 322}
