"""The methods paragraph states every key that changes a number."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

import margin_models as mm
from margin_models.study.config.schema import ModelEntry, ProblemFile

# Each key, with the study below that sets it, and what that study's paragraph says of it.
STATED = {
    "data.path": ("table", "from plants.csv"),
    "data.builtin": ("models", "scikit-learn's iris"),
    "data.generate.name": ("solvers", "the generator moons"),
    "data.generate.rows": ("solvers", "40 rows"),
    "data.generate.features": ("solvers", "3 features"),
    "data.generate.seed": ("solvers", "generator's seed was 7"),
    "data.generate.noise": ("solvers", "with noise 0.3"),
    "data.generate.margin": ("models", "with margin 0.25"),
    "data.test": ("table", "25% of the groups"),
    "data.seed": ("table", "seed was 3"),
    "data.train_size": ("table", "sample of 90% of the training rows"),
    "data.label_noise": ("table", "5% of the training labels"),
    "data.feature_noise": ("table", "0.1 times each numeric feature's standard deviation"),
    "data.test_noise": ("table", "0.2 times each numeric feature's standard deviation"),
    "data.scale": ("table", "scaled to [−1, 1]"),
    "data.label": ("table", "label was the column kind"),
    "data.classes": ("table", "'d' were left out, and are not counted. The labels 'a' and 'b' were merged"),
    "data.positive": ("table", "the positive class 'c'"),
    "data.ignore": ("table", "column junk took no part"),
    "data.groups": ("table", "same value in the column site"),
    "data.allow": ("table", "Copies of a row were allowed"),
    "data.weights": ("table", "weight from the column mass"),
    "data.columns": ("table", "argument z took the columns u and v"),
    "data.missing": ("table", "filled with the column's median or commonest level"),
    "data.categorical": ("table", "(hue) was one-hot encoded"),
    "data.header": ("table", "first row was read as names"),
    "data.decimal": ("table", "decimal comma"),
    "data.sheet": ("workbook", "the sheet 'second'"),
    "data.transposed": ("workbook", "was transposed"),
    "formulation": ("table", "logistic regression, which minimises"),
    "l1_ratio": ("table", "r = 0.5"),
    "penalty_factor": ("table", "1 but for x=0.5"),
    "penalty_groups": ("table", "each of the groups hue"),
    "class_weight": ("table", "inverse proportion"),
    "C": ("table", "C in {0.5, 2}"),
    "select.folds": ("table", "by stratified 2-fold"),
    "select.repeats": ("table", "repeated 2 times"),
    "select.seed": ("table", "seed 11"),
    "select.metric": ("table", "best balanced accuracy"),
    "select.rule": ("table", "within one standard error"),
    "select.threshold.sensitivity": ("table", "sensitivity of at least 0.8"),
    "select.threshold.specificity": ("workbook", "specificity of at least 0.7"),
    "select.threshold.metric": ("cost", "threshold was chosen for the best cost"),
    "evaluate.folds": ("table", "outer stratified 3-fold"),
    "evaluate.repeats": ("cost", "repeated 3 times"),
    "evaluate.seed": ("table", "seed 12"),
    "evaluate.metrics": ("table", "scored by ROC AUC in"),
    "metrics": ("table", "f1"),
    "models": ("models", "It was fitted only to iris."),
    "estimator": ("models", "scikit-learn's DecisionTreeClassifier"),
    "steps": ("models", "scikit-learn's PCA"),
    "params": ("models", "max_depth = 2"),
    "simpler": ("cost", "smaller values of q counted as more regularised"),
    "loss": ("models", "max(0, 1 − m)²"),
    "probabilities": ("models", "taken to be log odds"),
    "kernel.name": ("models", "the polynomial kernel"),
    "kernel.gamma": ("models", "γ = 0.5"),
    "kernel.degree": ("models", "degree = 2"),
    "kernel.coef0": ("models", "coef0 = 3"),
    "lam": ("models", "λ = 4"),
    "log10_lam": ("models", "λ = 100"),
    "multiclass": ("models", "each against the rest"),
    "intercept": ("models", "no intercept"),
    "solver.name": ("solvers", "The solvers were osqp, liblinear and native."),
    "solver.options": ("solvers", "With osqp, the option rho was 0.5."),
    "options": ("workbook", "option max_step_fraction was 0.9"),
    "tol": ("solvers", "relative gap of at most 0.001"),
    "abs_tol": ("solvers", "or an absolute gap of at most 1e-9"),
    "time_limit": ("solvers", "limited to 60 seconds"),
    "max_iter": ("solvers", "limited to 500 iterations"),
    "condition": ("workbook", "without the conditioning"),
    "polish": ("solvers", "With osqp and liblinear, each answer was polished"),
    "warm_start": ("solvers", "no warm start"),
    "repeats": ("solvers", "median of 2 runs"),
    "compare_to": ("solvers", "measured from soft_margin"),
    "figures.average": ("solvers", "the median and the quartiles"),
}
CHANGE_NO_NUMBER = {
    *("name", "title", "data.name"),
    *("data.X", "data.y"),  # the rows themselves, which are counted
    *("data.encoding", "data.delimiter"),  # The cells are found, or the file is refused.
    *("data.dense", "memory_mb", "trace"),  # how the same numbers are held and watched
    *(f"figures.{key}" for key in ("name", "title", "x", "y", "by", "x_scale", "y_scale")),
}


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for part in get_args(annotation) for section in sections_in(part)]


def keys_of(section):
    for key, field in section.model_fields.items():
        inner = [each for each in sections_in(field.annotation) if each is not ModelEntry]
        yield from [f"{key}.{name}" for each in inner for name in keys_of(each)] or [key]


def cost(y, predicted):
    return -np.mean(y != predicted)


def plants():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((120, 5)).round(3), columns=["x", "junk", "u", "v", "mass"])
    table.loc[0, "x"] = np.nan
    kinds = np.resize(list("abccd"), 120)
    return table.assign(kind=kinds, hue=random.choice(["red", "blue"], 120), site=np.arange(120) // 2)


def problems(folder):
    plants().to_csv(folder / "plants.csv", sep=";", decimal=",", index=False)
    samples = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=["p", "q"])
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        samples.to_excel(book, sheet_name="first")
        samples.assign(label=[0, 1] * 10).rename("s{}".format).T.to_excel(book, sheet_name="second")
    moons = {"generate": {"name": "moons", "rows": 40, "features": 3, "seed": 7, "noise": 0.3}}
    table = {
        "path": folder / "plants.csv", "header": True, "decimal": ",", "label": "kind", "positive": "c",
        "classes": [["a", "b"], "c"], "ignore": "junk", "groups": "site", "weights": "mass",
        "columns": {"z": ["u", "v"]}, "missing": "median", "categorical": "onehot", "scale": "minmax",
        "allow": "copies", "seed": 3,
        "test": 0.25, "train_size": 0.9, "label_noise": 0.05, "feature_noise": 0.1, "test_noise": 0.2,
    }  # fmt: skip
    select = {"folds": 2, "repeats": 2, "seed": 11, "metric": "balanced_accuracy", "rule": "one_se"}
    return {
        "table": {
            "data": table, "formulation": "logistic", "l1_ratio": 0.5, "C": [0.5, 2], "metrics": "f1",
            "penalty_factor": {"x": 0.5}, "penalty_groups": "categorical", "class_weight": "balanced",
            "select": select | {"threshold": {"sensitivity": 0.8}},
            "evaluate": {"folds": 3, "seed": 12, "metrics": "roc_auc"},
        },
        "workbook": {
            "data": {"path": folder / "book.xlsx", "sheet": "second", "transposed": True},
            "solver": "clarabel", "options": {"max_step_fraction": 0.9}, "condition": False,
            "select": {"folds": 2, "threshold": {"specificity": 0.7}},
        },
        "cost": {
            "data": moons, "select": {"folds": 2, "threshold": cost}, "evaluate": {"folds": 2, "repeats": 3},
            "formulation": "sum_squares(w) + q * sum(pos(1 - margins))", "params": {"q": 2},
            "simpler": {"q": "smaller"},
        },
        "models": {
            "data": {"generate": {"name": "separable", "rows": 20, "margin": 0.25}},
            "models": [
                {"data": {"builtin": "iris"}, "loss": "squared_hinge", "multiclass": "ovr", "lambda": 4},
                {"estimator": "DecisionTreeClassifier", "params": {"max_depth": 2}, "steps": "PCA"},
                {"formulation": "sum_squares(w) + sum(logistic(-margins))", "probabilities": True},
                {
                    "formulation": "kernel_dual", "log10_lambda": 2, "intercept": False,
                    "kernel": {"name": "polynomial", "gamma": 0.5, "degree": 2, "coef0": 3},
                },
            ],
        },
        "solvers": {
            "data": moons, "solver": [{"name": "osqp", "options": {"rho": 0.5}}, "liblinear", "native"],
            "tol": 1e-3, "time_limit": 60, "max_iter": 500, "polish": True, "warm_start": False, "repeats": 2,
            "compare_to": "soft_margin", "abs_tol": 1e-9,
            "figures": {"name": "gaps", "x": "C", "y": "gap", "average": "median"},
        },
    }  # fmt: skip


@pytest.fixture(scope="module")
def paragraphs(tmp_path_factory):
    studies = problems(tmp_path_factory.mktemp("methods"))
    return {name: mm.run(problem).methods for name, problem in studies.items()}


def test_every_key_is_stated_or_is_known_to_change_no_number():
    assert set(keys_of(ProblemFile)) == STATED.keys() | CHANGE_NO_NUMBER


def test_each_key_is_stated_where_it_is_set_and_only_there(paragraphs):
    plain = mm.run({"data": {"generate": "xor"}}).methods
    assert [key for key, (study, words) in STATED.items() if words not in paragraphs[study]] == []
    assert [key for key, (_, words) in STATED.items() if words in plain] == []


def test_a_cost_is_not_said_to_be_maximised(paragraphs):
    assert "maximise" not in paragraphs["cost"]
    assert "signed so that greater is better" in paragraphs["cost"]


@pytest.mark.parametrize(
    ("keys", "is_penalised"),
    [
        ({"solver": "liblinear"}, True),
        ({"solver": "liblinear", "intercept": False}, False),
        ({"solver": "sklearn", "options": {"solver": "liblinear"}}, True),
        ({"solver": "sklearn"}, False),
    ],
)
def test_a_penalised_intercept_is_stated(keys, is_penalised):
    study = mm.run({"data": {"generate": "moons"}, "formulation": "logistic"} | keys)
    assert ("penalised the intercept" in study.methods) == is_penalised


@pytest.mark.parametrize(
    ("missing", "words"), [("mean", "filled beforehand with the column's mean"), ("drop", "(1 in all)")]
)
def test_what_load_did_to_the_rows_is_stated(missing, words):
    table = plants()
    data = mm.load(X=table[["x", "u"]], y=table["kind"], classes=["a", "b", "c"], missing=missing)
    methods = mm.run({"data": data}).methods
    assert words in methods
    assert "labelled 'd' were left out" in methods


def test_log_odds_are_not_said_to_be_scaled_by_platts_method():
    problem = {"data": {"generate": "moons"}, "formulation": "sum_squares(w) + sum(logistic(-margins))"}
    for declared in (True, False):
        study = mm.run(problem | {"probabilities": declared, "select": {"folds": 2}})
        assert ("Platt" in study.methods) != declared


def test_the_software_includes_a_package_that_auto_went_on_to():
    problem = {"data": {"generate": {"name": "moons", "rows": 20}}, "C": 1}
    easy = mm.run(problem)
    assert easy.rows[0].auto_packages is None
    assert "clarabel" not in easy.methods
    beyond_reach = mm.run(problem | {"formulation": "logistic", "tol": 1e-15, "max_iter": 200})
    assert "clarabel" in beyond_reach.rows[0].auto_packages
    assert f"clarabel {beyond_reach.about['versions']['clarabel']}" in beyond_reach.methods
