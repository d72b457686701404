# A solver of one's own, the two methods of the lecture notes, and some that are in earnest.
# Run this with --allow-code and --out, which plots each one's distance from the optimum.
title: Seven solvers on one problem
data: {builtin: breast_cancer, scale: standard}
C: 0.05
solver: [pegasos.py:pegasos, subgradient, coordinate, osqp, clarabel, libsvm, native]
max_iter: 3000
trace: true
