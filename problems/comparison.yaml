# Is the RBF SVM really better than the lasso? Each is tuned on inner folds and scored on outer ones.
title: Three models on seven data sets
data:
  - {builtin: breast_cancer, scale: standard}
  - {builtin: wine, scale: standard}
  - {builtin: iris, classes: [1, 2], scale: standard}
  - {builtin: digits, classes: [3, 8], scale: minmax}
  - {generate: {name: moons, noise: 0.3}, scale: standard}
  - {generate: {name: overlapping, features: 10}, scale: standard}
  - {generate: {name: circles, noise: 0.2}, scale: standard}
models:
  - {name: linear SVM, formulation: soft_margin}
  - {name: RBF SVM, formulation: kernel_dual, kernel: {name: rbf, gamma: [0.02, 0.5]}}
  - {name: lasso, formulation: logistic, l1_ratio: 1}
C: [0.1, 1, 10]
select: {folds: 3}
evaluate: {folds: 5}
