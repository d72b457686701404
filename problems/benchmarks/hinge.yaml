title: The linear hinge at C = 1
data:
  - ${MARGIN_MODELS_DATA}/libsvm/a9a
  - ${MARGIN_MODELS_DATA}/libsvm/w8a
  - ${MARGIN_MODELS_DATA}/uci/spambase.data
  - ${MARGIN_MODELS_DATA}/uci/magic04.data
  - {generate: {name: overlapping, rows: 10000, features: 50}, name: dense}
formulation: soft_margin
C: 1
models:
  - {solver: native, repeats: 7}
  - {solver: liblinear, options: {tol: 1e-4, max_iter: 1000}, repeats: 3}  # LinearSVC's defaults
  - {solver: [clarabel, piqp], condition: false}                           # plain cvxpy, one run
