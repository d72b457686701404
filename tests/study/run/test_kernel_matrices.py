"""A precomputed kernel gives what its features give, whichever rows are left out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import margin_models as mm
from margin_models.checks.saved_model import training_data, verify_on
from margin_models.data import data_options
from margin_models.results.prediction import predict_file

X, y = make_blobs(60, n_features=3, centers=3, cluster_std=5, random_state=0)
K = X @ X.T
SVM = {"formulation": "kernel_dual", "C": 0.1, "tol": 1e-9}
FOLDS = {"select": {"folds": 2}, "evaluate": {"folds": 2}}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"classes": [0, 2]},
        {"groups": np.arange(60) // 3},
        {"y": pd.Series(y).mask(np.arange(60) % 7 == 0), "missing": "drop"},
        {"train_size": 0.7},
    ],
)
@pytest.mark.parametrize("is_ours", [True, False])
def test_a_study_splits_the_columns_too(options, is_ours):
    def run(rows, kernel):
        model = SVM | {"kernel": kernel} if is_ours else {"estimator": {"name": "SVC", "kernel": kernel}}
        study = mm.run({"data": {"X": rows, "y": y, "test": 0.25} | options} | model | FOLDS)
        scores = [study.rows[0].test_accuracy, study.rows[0].cv_score, *study.comparison[0].scores]
        return np.r_[scores, study.selected["data"].decision_function(rows).ravel()]

    assert run(K, "precomputed") == pytest.approx(run(X, "linear"), abs=1e-3)


@pytest.mark.parametrize("classes", [[0, 2], [0, 1, 2]])
@pytest.mark.parametrize("solver", ["native", "clarabel", "libsvm"])
def test_a_loaded_matrix_trains_and_predicts_its_test_rows(classes, solver):
    def scores(rows, kernel):
        data = mm.load(X=rows, y=y, test=0.25, classes=classes)
        model = mm.kernel_dual(data, C=0.1, kernel=kernel)
        result = mm.solve(model, solver)
        assert mm.verify(model, result).verdict == "holds"
        return result.decision_function(data.X_test)

    assert scores(K, "precomputed") == pytest.approx(scores(X, "linear"), abs=1e-2)


def test_a_model_of_libsvms_format_is_saved_for_files_like_its_own(tmp_path):
    file = tmp_path / "kernel.txt"
    cells = [" ".join(f"{j}:{value!r}" for j, value in enumerate(row, 1)) for row in K.tolist()]
    file.write_text(
        "".join(f"{y[i]} 0:{i + 1} {cells[i]}\n" for i in np.random.default_rng(0).permutation(60))
    )
    options = {"path": file, "classes": [0, 2], "test": 0.25}
    study = mm.run({"data": options, "kernel": "precomputed", "select": {"folds": 2}} | SVM)
    study.selected["kernel"].save(tmp_path / "kernel.model")
    saved = mm.load_result(tmp_path / "kernel.model")
    prediction = predict_file(saved, file, data_options({"path": file}), False, False, None)
    row = study.rows[0]
    assert prediction.right == round(30 * row.train_accuracy + 10 * row.test_accuracy)
    assert verify_on(saved, training_data(saved, data_options(options)), None).verdict == "holds"
