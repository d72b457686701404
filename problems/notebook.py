"""A comparison from Python, on a data frame. In a notebook, `study` shows as a table."""

import numpy as np
from sklearn.datasets import load_breast_cancer

import margin_models as mm

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
study = mm.run(
    {
        "data": {"X": X, "y": y, "name": "tumours", "scale": "standard"},
        "models": [{"name": "SVM"}, {"name": "lasso", "formulation": "logistic", "l1_ratio": 1}],
        "C": np.logspace(-2, 1, 4),
        "select": {"folds": 3, "metric": "roc_auc"},
        "evaluate": {"folds": 5},
    }
)
print(study)
print(study.best["tumours"]["lasso"].summary().query("w != 0"))
