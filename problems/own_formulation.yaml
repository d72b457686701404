# A formulation of one's own is code, so run this with --allow-code.
title: The L1-penalised SVM beside the usual one
data: {builtin: breast_cancer, scale: standard, test: 0.25}
formulation: ["l1_svm.py:l1_svm", soft_margin]
lambda: {from: 0.01, to: 10, points: 7}
select: {folds: 3}
