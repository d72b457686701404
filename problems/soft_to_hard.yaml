# As λ grows, the soft margin becomes the hard margin: the hinge exactly (here from λ = 1.4961159),
# and the squared hinge only in the limit.
title: From the soft margin to the hard margin
data: {builtin: iris, classes: [0, 1]}
formulation: soft_margin
loss: [hinge, squared_hinge]
lambda: {from: 0.01, to: 1000, points: 11}
compare_to: hard_margin
