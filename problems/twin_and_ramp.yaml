# Two methods that are not one convex problem. Each calls mm.solve, so each of its solves has a proof.
# They are code, so run this with --allow-code. It passes --strict.
title: The twin SVM and the ramp loss against label noise
data:
  builtin: breast_cancer
  scale: standard
  test: 0.5
  seed: {from: 0, to: 4}
  label_noise: [0, 0.1, 0.2, 0.3]
models:   # All have the same C, and none is tuned to the noise.
  - {name: SVM, formulation: soft_margin, C: 0.1}
  - {name: twin SVM, estimator: twin.py:TwinSVM, params: {C: 0.1}}
  - {name: ramp SVM, estimator: ramp.py:RampSVM, params: {C: 0.1}}
figures:
  - {name: accuracy, x: label_noise, y: test_accuracy, by: name}
