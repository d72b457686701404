title: The RBF search of LIBSVM's guide, on 5 folds
data:
  - {path: "${MARGIN_MODELS_DATA}/libsvm/heart_scale", scale: minmax, dense: true}
  - {path: "${MARGIN_MODELS_DATA}/libsvm/australian", scale: minmax, dense: true}
  - {path: "${MARGIN_MODELS_DATA}/libsvm/german.numer", scale: minmax, dense: true}
  - {path: "${MARGIN_MODELS_DATA}/libsvm/svmguide1", scale: minmax, dense: true}
formulation: kernel_dual
kernel: {name: rbf, gamma: {from: 3.0517578125e-5, to: 8, points: 10}}
C: {from: 0.03125, to: 32768, points: 11}
select: {folds: 5, seed: 0}
