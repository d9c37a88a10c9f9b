datasets: [{path: sites.csv, group: site, weight: w}]
evaluation: {folds: 3}
methods: [svm]
