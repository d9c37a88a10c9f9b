source: an overview of Zhu and Hastie's import vector machine, published as a blog post
standing: doubtful
reason: >-
  the post credits these tables to the paper, but they were found nowhere else; its USPS error with
  100 vectors beats every published sparse model and the full SVM, and its vehicle errors are far
  above an ordinary SVM's
# Outside USPS the post gives the IVM "50 to 200 vectors"; its figures stand beside our 200.
figures:
  - {dataset: satimage, method: svm, error: 8.7}
  - {dataset: satimage, method: svm-ovr, error: 9.3}
  - {dataset: satimage, method: klr, error: 8.5}
  - {dataset: satimage, method: ivm, at: 200, error: 8.5}
  - {dataset: usps, method: svm, error: 4.5, vectors: 2140, fit_seconds: 12.8}
  - {dataset: usps, method: svm-ovr, error: 5.1}
  - {dataset: usps, method: klr, error: 4.3, vectors: 7291, fit_seconds: 45.2}
  - {dataset: usps, method: ivm, at: 100, error: 4.1, vectors: 100, fit_seconds: 8.3}
  - {dataset: usps, method: ivm, at: 200, error: 3.9, vectors: 200, fit_seconds: 17.5}
  - {dataset: letter, method: svm, error: 3.9}
  - {dataset: letter, method: svm-ovr, error: 5.8}
  - {dataset: letter, method: klr, error: 3.5}
  - {dataset: letter, method: ivm, at: 200, error: 3.4}
  - {dataset: vehicle, method: svm, error: 23.1}
  - {dataset: vehicle, method: svm-ovr, error: 24.8}
  - {dataset: vehicle, method: klr, error: 22.5}
  - {dataset: vehicle, method: ivm, at: 200, error: 21.9}
