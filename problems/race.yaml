# A solver of one's own, two textbook methods, and four that are made for speed.
# Run this with --allow-code and --out, which plots each one's distance from the optimum.
# Pegasos is stochastic, so it gets a median and a band over five seeds, for each size of batch.
title: Seven solvers on one problem
data: {builtin: breast_cancer, scale: standard}
C: 0.05
solver:
  - {name: pegasos.py:pegasos, options: {batch: [4, 64], seed: [0, 1, 2, 3, 4]}}
  - subgradient
  - coordinate
  - osqp
  - clarabel
  - libsvm
  - native
max_iter: 3000
trace: true
