# A classifier in one line. With q = 1 it is the SVM, and with q = 2 the SVM with the squared hinge.
data: {builtin: breast_cancer, scale: standard}
formulation: sum_squares(w) / 2 + C * sum(pos(1 - margins) ** q)
params: {q: [1, 1.5, 2]}
C: [0.01, 0.1, 1]
select: {folds: 5}
