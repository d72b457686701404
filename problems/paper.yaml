# A small paper: does a robust SVM hold up better when the labels it learns from are wrong?
# Its metric is code, so run it with --allow-code. `margin-models reproduce` solves its --out again.
title: A robust SVM against label noise
data:
  builtin: breast_cancer
  scale: standard
  test: 0.5
  train_size: 100
  seed: {from: 0, to: 4}
  label_noise: [0, 0.15, 0.3]
models:
  # Shafieezadeh-Abadeh, Kuhn and Mohajerin Esfahani (2019): the worst mean hinge near the data. An adversary
  # may move rows, or change a label for flip_cost, and can spend radius on the average row.
  - name: robust SVM
    formulation:
      minimize: radius * price + mean(maximum(0, 1 - margins, 1 + margins - flip_cost * price))
      subject_to:
        - norm(w) <= price
      variables: {price: 1}
    params: {radius: [0.1, 0.4], flip_cost: 10}
  - {name: SVM, formulation: soft_margin, C: [0.01, 0.1, 1]}
  - {name: forest, estimator: RandomForestClassifier, params: {n_estimators: 20, max_depth: [2, 8]}}
select: {folds: 3}
metrics: [robust.py:worst_recall]
figures:
  - {name: accuracy, x: label_noise, y: test_accuracy, by: name}
  - {name: recall, x: label_noise, y: test_worst_recall, by: name}
