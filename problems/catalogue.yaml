# Formulations of one's own are code, so run this with --allow-code.
title: Three formulations from the literature, beside the SVM
data: {builtin: breast_cancer, scale: standard, test: 0.5}
formulation: [catalogue.py:nu_svm, catalogue.py:dwd, catalogue.py:least_squares_svm, soft_margin]
params: {nu: [0.1, 0.2, 0.4]}   # an axis for the functions that have this argument
lambda: [0.1, 1, 10]            # and this for those that have lam
select: {folds: 3}
