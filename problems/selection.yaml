# Choose C and gamma by cross-validation. With `--out`, the chosen model is kept as selected.model.
title: Odd against even digits
data:
  builtin: digits
  classes: [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9]]
  test: 0.7                    # held out until the choice is made
  scale: minmax                # fitted inside each fold
models:
  - formulation: kernel_dual
    kernel: {name: rbf, gamma: [0.003, 0.03, 0.3]}
  - formulation: logistic
C: {from: 0.01, to: 100, points: 5}
select: {folds: 5, seed: 0, metric: accuracy, rule: one_se}
