# Three solvers on two formulations. "status" is our verdict, and "claim" is the solver's own.
title: Three solvers on the breast cancer data
data:
  builtin: breast_cancer       # unscaled: its columns run from 0.001 to 4000
formulation: [soft_margin, logistic]
solver: [ecos, osqp, clarabel] # OSQP cannot take logistic regression, and its rows say so
lambda: [0.01, 1, 100]
