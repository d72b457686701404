# Four ways to write the maximum-margin hyperplane, and one answer.
title: One hyperplane, four formulations
data:
  generate: {name: separable, rows: 100, margin: 0.4}
formulation: [max_margin, hard_margin, representer, kernel_dual]
solver: [native, clarabel]
compare_to: hard_margin
