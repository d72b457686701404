title: Linear logistic regression at C = 1
data:
  - ${MARGIN_MODELS_DATA}/libsvm/a9a
  - ${MARGIN_MODELS_DATA}/libsvm/w8a
  - ${MARGIN_MODELS_DATA}/uci/spambase.data
  - ${MARGIN_MODELS_DATA}/uci/magic04.data
  - {generate: {name: overlapping, rows: 10000, features: 50}, name: dense}
formulation: logistic
C: 1
solver: [native, {name: sklearn, options: {solver: newton-cholesky, tol: 1e-7}}]
repeats: 7
