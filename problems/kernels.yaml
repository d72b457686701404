# With two features, `--out` draws each boundary with its margins and support vectors.
title: Kernels on three shapes
data:
  - {generate: {name: moons, noise: 0.2}, test: 0.3}
  - {generate: circles, test: 0.3}
  - {generate: xor, test: 0.3}
formulation: kernel_dual
kernel:
  - {name: rbf, gamma: 1}
  - {name: polynomial, gamma: 1, degree: 3, coef0: 1}
C: 10
solver: [native, libsvm, clarabel]
