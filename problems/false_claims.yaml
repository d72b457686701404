# Why answers need a certificate. Given the textbook problem as it stands, ECOS calls it infeasible,
# which is false. After an exact change of variables, ECOS comes close and Clarabel is certified.
title: What solvers claim on raw data
data:
  builtin: breast_cancer       # separable, with a margin of only 4e-5
formulation: hard_margin
solver: [ecos, osqp, clarabel, scs]
condition: [false, true]
time_limit: 2
