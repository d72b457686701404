# This takes some minutes: SVC needs one or more for each run on a9a.
title: The RBF kernel on dense input
formulation: kernel_dual
solver: [native, {name: libsvm, options: {tol: 1e-3}}]  # SVC's default
memory_mb: 2000
repeats: 1
models:
  - data: {path: "${MARGIN_MODELS_DATA}/libsvm/a9a", dense: true}
    kernel: {name: rbf, gamma: 0.05}
    C: 1
  - data: {path: "${MARGIN_MODELS_DATA}/uci/magic04.data", scale: standard}
    kernel: {name: rbf, gamma: 0.1}
    C: 1
  - data: {path: "${MARGIN_MODELS_DATA}/wide/mnist_5k.csv.gz", classes: [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9]]}
    kernel: {name: rbf, gamma: 3.0757401e-7}  # 0.02 / 255², the same as 0.02 on pixels divided by 255
    C: 10
