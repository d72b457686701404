# Formulations of one's own are code, so run this with --allow-code.
title: What a limit on the covariance with a protected attribute costs
data:
  generate: {name: biased, rows: 600, features: 4}
  columns: {z: first}   # the group is no feature, and goes to the argument z
  test: 0.5
formulation: [fair.py:fair_logistic, logistic]
params: {limit: [0, 0.1, 0.2, 0.4, 0.6, 1]}   # the last is too wide to bind
C: [0.01, 0.1, 1]
