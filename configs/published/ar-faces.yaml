source: Cevikalp, "Large margin classifier based on hyperdisks", 2011
standing: read
figures:
  - {dataset: ar-faces, method: affine-hull, at: 5, accuracy: 92.64}
  - {dataset: ar-faces, method: hyperdisk, at: 5, accuracy: 92.34}
  - {dataset: ar-faces, method: svm, at: 5, accuracy: 90.24}
