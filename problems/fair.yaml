# Zafar, Valera, Gomez Rodriguez and Gummadi (2017): the scores may covary only so much with the group z.
title: What a limit on the covariance with a protected attribute costs
data:
  generate: {name: biased, rows: 600, features: 4}
  columns: {z: first}   # the group is no feature, and the formula knows it as z
  test: 0.5
C: [0.01, 0.1, 1]
metrics: [log_loss]
models:
  - name: fair logistic
    formulation:
      minimize: sum_squares(w) / 2 + C * sum(logistic(-margins))
      subject_to:
        - abs((z - mean(z)) @ scores) / n <= limit
    params: {limit: [0, 0.1, 0.2, 0.4, 0.6, 1]}   # the last is too wide to bind
    probabilities: true   # the scores are log odds
  - formulation: logistic
