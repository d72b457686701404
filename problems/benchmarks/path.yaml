title: A path against cold solves
data: ${MARGIN_MODELS_DATA}/libsvm/a9a
formulation: [soft_margin, logistic]
lambda: {from: 1e-3, to: 1e2, points: 20}
solver: native
repeats: 3
models:
  - {name: path}
  - {name: cold, warm_start: false}
