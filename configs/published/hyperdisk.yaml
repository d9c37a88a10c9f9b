source: Cevikalp, "Large margin classifier based on hyperdisks", 2011
standing: read
figures:
  - {dataset: ionosphere, method: hyperdisk, accuracy: 94.01}
  - {dataset: ionosphere, method: affine-hull, accuracy: 93.73}
  - {dataset: ionosphere, method: svm, accuracy: 92.87}
  - {dataset: iris, method: hyperdisk, accuracy: 96.67}
  - {dataset: iris, method: affine-hull, accuracy: 94.67}
  - {dataset: iris, method: svm, accuracy: 95.33}
  - {dataset: segment, method: hyperdisk, accuracy: 97.23}
  - {dataset: segment, method: affine-hull, accuracy: 95.28}
  - {dataset: segment, method: svm, accuracy: 97.1}
  - {dataset: letter, method: hyperdisk, accuracy: 99.99, standing: doubtful, reason: &letter the best accuracy found elsewhere on letter is 98.05}
  - {dataset: letter, method: affine-hull, accuracy: 99.99, standing: doubtful, reason: *letter}
  - {dataset: letter, method: svm, accuracy: 99.64, standing: doubtful, reason: *letter}
  - {dataset: mfeat, method: hyperdisk, accuracy: 98.3}
  - {dataset: mfeat, method: affine-hull, accuracy: 98.3}
  - {dataset: mfeat, method: svm, accuracy: 98.0}
  - {dataset: pima, method: hyperdisk, accuracy: 99.87, standing: doubtful, reason: &pima accuracy on pima is about 76.5 everywhere else}
  - {dataset: pima, method: affine-hull, accuracy: 99.87, standing: doubtful, reason: *pima}
  - {dataset: pima, method: svm, accuracy: 99.87, standing: doubtful, reason: *pima}
  - {dataset: wine, method: hyperdisk, accuracy: 98.82}
  - {dataset: wine, method: affine-hull, accuracy: 98.82}
  - {dataset: wine, method: svm, accuracy: 98.2}
  - {dataset: wdbc, method: hyperdisk, accuracy: 97.01}
  - {dataset: wdbc, method: affine-hull, accuracy: 96.0}
  - {dataset: wdbc, method: svm, accuracy: 97.36}
