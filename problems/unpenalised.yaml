# Which measurements add anything to a tumour's size and texture? Those two stay in the model, unpenalised.
title: A lasso with two features kept in
data: {builtin: breast_cancer, scale: standard, test: 0.3}
formulation: logistic
l1_ratio: 1
penalty_factor: {mean radius: 0, mean texture: 0}
C: auto                        # It starts where the first of the other weights leaves zero.
select: {folds: 5, metric: log_loss, rule: one_se}
