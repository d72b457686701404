# As λ falls to 0, the direction of logistic regression tends to the maximum-margin hyperplane, but only
# like 1/ln(1/λ). The conic solvers give out long before that shows.
title: From logistic regression to the SVM
data:
  builtin: iris
  classes: [0, 1]
  ignore: [sepal length (cm), petal width (cm)]   # With two features, `--out` draws the boundaries.
formulation: logistic
compare_to: hard_margin
models:
  - solver: native
    log10_lambda: [1, 0, -1, -2, -4, -8, -12, -20, -40, -100, -1e3, -1e4, -1e6]
  - solver: [ecos, clarabel]
    log10_lambda: [-1, -2, -4, -8, -12, -20, -40]
