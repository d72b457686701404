title: Three formulations from the literature, beside the SVM
data: {builtin: breast_cancer, scale: standard, test: 0.5}
lambda: [0.1, 1, 10]   # an axis for the models that have lam
select: {folds: 3}
models:
  # Schölkopf, Smola, Williamson and Bartlett (2000): at most the share nu of rows fall short of rho.
  - name: nu-SVM
    formulation:
      minimize: sum_squares(w) / 2 - nu * rho + mean(slack)
      subject_to:
        - margins >= rho - slack
        - slack >= 0
        - rho >= 0
      variables: {rho: 1, slack: n}
    params: {nu: [0.1, 0.2, 0.4]}

  # Distance-weighted discrimination, by Marron, Todd and Ahn (2007): every row counts, by 1/distance.
  - name: DWD
    formulation:
      minimize: sum(inv_pos(margins + slack)) + lam * sum(slack)
      subject_to:
        - norm(w) <= 1
        - slack >= 0
      variables: {slack: n}

  # Suykens and Vandewalle (1999): a margin above 1 costs as much as one below.
  - name: least-squares SVM
    formulation: sum_squares(w) + lam * sum_squares(1 - margins)

  - name: SVM
    formulation: soft_margin
