title: Ten times the rows
data:
  - {generate: {name: overlapping, rows: 100000, features: 50}, name: 100k}
  - {generate: {name: overlapping, rows: 1000000, features: 50}, name: 1M}
formulation: [soft_margin, logistic]
C: 1
solver: native
repeats: 3
