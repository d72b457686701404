title: A 5-fold search over 7 C and 4 gamma
data: {path: "${MARGIN_MODELS_DATA}/libsvm/svmguide3", scale: minmax, dense: true}
formulation: kernel_dual
kernel: {name: rbf, gamma: [0.03125, 0.125, 0.5, 2]}
C: [0.5, 2, 8, 32, 128, 512, 2048]
solver: native
select: {folds: 5, seed: 0}
