# The two methods of the lecture notes, beside the native solver. `--out` plots gap against time.
title: The textbook methods
data: {builtin: breast_cancer, scale: standard}
formulation: soft_margin
loss: [hinge, squared_hinge]
lambda: 0.1
solver: [subgradient, coordinate, native]
trace: true
