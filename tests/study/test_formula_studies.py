"""A problem file, a dictionary and the command line can state a classifier, and the report states it back."""

import json

import numpy as np
import pytest
from samples import ROOT

import margin_models as mm
from margin_models.report.methods.unicode_math import in_symbols
from margin_models.study.config.plan import make_plan
from margin_models.study.config.source import read_source

SVM = "sum_squares(w) + lam * sum(pos(1 - margins))"
LOGISTIC = "sum_squares(w) / 2 + C * sum(logistic(-margins))"
LASSO = "norm1(w) + C * sum(pos(1 - margins))"
SLACK = {
    "minimize": "sum_squares(w) + lam * sum(slack)",
    "subject_to": ["margins >= 1 - slack", "slack >= 0"],
    "variables": {"slack": "n"},
}
MOONS = {"generate": {"name": "moons", "rows": 40}}
rng = np.random.default_rng(0)
THREE = {"X": rng.normal(size=(36, 2)) + np.arange(36)[:, None] % 3, "y": np.arange(36) % 3}
CODE = """
import cvxpy as cp

def powered(w, margins, lam, q):
    return cp.sum_squares(w) + lam * cp.sum(cp.pos(1 - margins) ** q)

def fixed(q, margins, w):
    return powered(w, margins, 1, q)
"""


def run(**keys):
    return mm.run({"data": MOONS} | keys, allow_code=False)


def objectives(study):
    assert {row.status for row in study.rows} == {"optimal"}
    return [row.objective for row in study.rows]


def test_five_lines_are_a_whole_study_that_needs_no_consent():
    study = mm.run(ROOT / "problems/formula.yaml", allow_code=False)
    data = {"builtin": "breast_cancer", "scale": "standard"}
    ours = objectives(run(data=data, loss=["hinge", "squared_hinge"], C=[0.01, 0.1, 1]))
    theirs = objectives(study)
    assert 2 * np.array(theirs[:3] + theirs[6:]) == pytest.approx(ours, rel=1e-5)
    assert study.selected["breast_cancer"].status == "optimal"


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"intercept": False},
        {"kernel": "rbf"},
        {"steps": [{"name": "PolynomialFeatures"}]},
        {"data": THREE, "multiclass": ["ovo", "ovr"]},
    ],
    ids=str,
)
def test_text_and_a_mapping_have_the_optimum_of_the_built_in_model(keys):
    study = run(formulation=[SVM, SLACK, "kernel_dual"], C=2, **keys)
    text, mapping, ours = np.reshape(objectives(study), (3, -1))
    assert text == pytest.approx(ours, rel=1e-5)
    assert mapping == pytest.approx(ours, rel=1e-5)
    assert {row.formulation: row.formula for row in study.rows} == {
        "formula 1": SVM,
        "formula 2": SLACK,
        "kernel_dual": None,
    }


def test_a_formula_has_only_the_axes_that_it_names():
    study = run(
        formulation=[SVM, "sum_squares(w) + k * sum(pos(1 - margins))"], params={"k": [2, 4]}, C=[1, 2]
    )
    assert [(row.C, row.params) for row in study.rows] == [
        (1, None),
        (2, None),
        (None, {"k": 2}),
        (None, {"k": 4}),
    ]
    assert objectives(study)[:2] == pytest.approx(objectives(study)[2:], rel=1e-5)


def test_one_formulas_parameter_may_be_anothers_variable():
    study = run(formulation=[SVM.replace("1 -", "slack -"), SLACK], params={"slack": 1})
    assert [row.params for row in study.rows] == [{"slack": 1}, None]
    assert objectives(study)[0] == pytest.approx(objectives(study)[1], rel=1e-5)


def test_a_function_formula_gets_its_params_wherever_they_stand(write):
    file = write("mine.py", CODE)
    keys = {"formulation": [f"{file}:powered", f"{file}:fixed", "soft_margin"], "params": {"q": 1}}
    study = mm.run({"data": MOONS, "lambda": [1, 2]} | keys, allow_code=True)
    powered_1, powered_2, fixed, ours_1, ours_2 = objectives(study)
    assert [powered_1, powered_2, fixed] == pytest.approx([ours_1, ours_2, ours_1], rel=1e-5)


def test_class_weights_and_columns_reach_a_formula():
    weighted = "sum_squares(w) + lam * weights @ pos(1 - margins)"
    study = run(formulation=[weighted, "soft_margin"], class_weight={1: 3})
    data = mm.load(**MOONS)
    costs = {"X": data.X, "y": data.y, "columns": {"cost": np.where(data.y == 1, 3.0, 1.0)}}
    by_column = run(data=costs, formulation=weighted.replace("weights", "cost"), select={"folds": 2})
    mine, ours = objectives(study)
    assert [mine, *objectives(by_column)] == pytest.approx([ours, ours], rel=1e-5)
    assert by_column.warnings == []


def test_a_joint_formula_takes_a_grid_fitted_to_the_data():
    study = run(data=THREE, formulation=SVM, multiclass="joint", C="auto")
    assert len(set(objectives(study))) == 20
    assert study.results[-1].w.shape == (3, 2)


def test_a_formula_can_be_the_reference():
    study = run(formulation=[SVM, "soft_margin"], C=[1, 5], compare_to="formula")
    assert [row.angle for row in study.rows] == pytest.approx([0] * 4, abs=0.1)


def test_a_position_means_the_same_feature_in_a_fold_that_lacks_a_level(write):
    lines = [f"{'a' if i == 0 else 'bc'[i % 4 // 2]},{i % 2 + i / 100},{i % 2}" for i in range(12)]
    data = {"path": write("rows.csv", "\n".join(["hue,size,class", *lines])), "categorical": "onehot"}
    assert list(mm.load(**data).feature_names)[3] == "size"
    formula = {"minimize": SVM, "subject_to": ["w[3] >= 0"]}
    study = run(data=data, formulation=formula, C=10, select={"folds": 2})
    assert (study.rows[0].cv_score, study.warnings) == (1, [])


@pytest.mark.parametrize(
    "keys", [{"data": MOONS | {"test": 0.5}}, {"data": THREE | {"test": 0.5}, "multiclass": "ovr"}]
)
def test_log_loss_compares_a_logistic_formula_with_ours(keys):
    mine, ours = run(
        formulation=[LOGISTIC, "logistic"], probabilities=True, metrics="log_loss", C=1, **keys
    ).rows
    assert mine.test_log_loss == pytest.approx(ours.test_log_loss, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"formulation": LOGISTIC, "select": {"metric": "log_loss"}}, "add `probabilities: true`"),
        ({"formulation": [LOGISTIC, "soft_margin"], "probabilities": True}, "soft_margin are no log odds"),
        ({"estimator": "SVC", "probabilities": True}, "an estimator has no `probabilities`"),
        ({"formulation": LOGISTIC, "probabilities": True, "data": THREE}, "Write `multiclass: ovr` or"),
        ({"formulation": SVM, "class_weight": "balanced"}, "class_weight: formula does not use `weights`"),
        ({"formulation": SVM, "params": {"q": 1}}, "params.q: no formulation"),
        ({"formulation": "soft_margn"}, "Did you mean 'soft_margin'"),
        ({"formulation": "soft-margin, logistic"}, "A list needs brackets"),
    ],
)
def test_what_would_mean_nothing_is_refused(keys, cause):
    with pytest.raises(mm.InputError, match=cause):
        run(**keys)


CONSTRAINED = f"formulation:\n  minimize: {SVM}\n  subject_to:\n    - b <= 1\n    - "


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("formulation: sum_sqares(w) + sum(pos(1 - margins))", 2, ["sum_sqares", "sum_squares"]),
        (f"formulation: {SVM} + tua * b\nparams: {{tau: 1}}", 2, ["tua", "'tau'"]),
        ("formulation: sum(pos(1 - margins) ** q)\nparams: {q: [1, 0.5]}", 2, ["q=0.5", "pos(1 - margins)"]),
        (f"formulation:\n  - logistic\n  - {LASSO}\nkernel: rbf", 4, ["norm1(w)", "kernel"]),
        (f"models:\n  - formulation: logistic\n  - formulation: {SVM} + w.T", 4, ["w.T"]),
        (CONSTRAINED + "margin >= 0", 6, ["margin", "'margins'"]),
        (CONSTRAINED + "margins >= w", 6, ["margins >= w"]),
        (CONSTRAINED + "norm(w) >= 1", 6, ["norm(w)"]),
        (CONSTRAINED + "w[0: 2] >= 0", 6, ["at the colon", "quotes"]),
        (f"formulation:\n  minimize: {SVM}\n  subject_to: [norm(w, 2) <= 1]", 4, ["at the comma", "norm(w"]),
        (f"formulation:\n  minimize: {SVM}\n  subject_to: [w[0] <= 1]", 4, ["quotes"]),
        (CONSTRAINED + "b >= -1\n      -w <= 1", 6, ["joined several constraints"]),
        (f"formulation:\n  minimize: {SVM}\n  subject_to: >\n    b <= 1\n    -w <= 1", 4, ["joined several"]),
        (f"formulation:\n  minimize: {SVM}\n  subject_to:\n    -b <= 1", 5, ["`- b <= 1` or `- -b <= 1`"]),
        (f"formulation: {SVM}\nsubject_to: b <= 1", 3, ["belongs inside `formulation`"]),
        ("formulation: [norm(w, 2) + sum(pos(1 - margins)), logistic]", 2, ["at the comma"]),
        ("models: [{name: a, formulation: sum(maximum(0, 1 - margins))}]", 2, ["at the comma"]),
        ("formulation:\n  maximize: - sum(pos(1 - margins))", 3, ["quotes"]),
        ("formulation:\n  minimize:\n    - b + sum(pos(1 - margins))", 3, ["minimize"]),
        ("formulation: >\n  sum(pos(1 - margins))  # the loss\n  + sum_squares(w)", 2, ["#"]),
    ],
)
def test_a_fault_in_a_formula_is_refused_with_its_line_before_anything_is_solved(write, text, line, words):
    file = write("p.yaml", f"data: {{generate: moons}}\n{text}\n")
    with pytest.raises(mm.InputError) as refusal:
        make_plan(read_source(file), allow_code=False)
    assert str(refusal.value).startswith(f"{file}, line {line}")
    assert [word for word in words if word not in str(refusal.value)] == []


@pytest.mark.parametrize("style", ["", ">", "|", ">-"])
def test_a_formula_may_take_several_lines(write, style):
    formula = SVM.replace(" + ", "\n  + ")
    text = f"data: {json.dumps(MOONS)}\nformulation: {style}\n  {formula}\n"
    assert objectives(mm.run(write("p.yaml", text))) == pytest.approx(objectives(run()), rel=1e-5)


def test_stored_solves_go_by_the_text_and_a_folder_is_reproduced_without_consent(tmp_path):

    def stored(*formulas, **options):
        rows = mm.run({"data": MOONS, "formulation": formulas}, out=tmp_path, **options).rows
        return ["stored" in row.timing for row in rows]

    assert stored(SLACK) == [False]
    assert stored(SVM, SLACK, jobs=2) == [False, True]
    assert stored(LASSO, SLACK) == [False, True]
    assert mm.reproduce(tmp_path).agrees


def test_every_view_of_a_study_states_its_formulas(cli, write, tmp_path):
    formula = {"minimize": "-b / 10 + " + LOGISTIC.replace("C", "my_cost"), "subject_to": ["w[0] <= b"]}
    keys = {"data": MOONS, "formulation": formula, "params": {"my_cost": 2}}
    file, out = write("p.yaml", json.dumps(keys)), tmp_path / "out"
    assert "w[0] <= b" in cli("check", file).out
    assert "w[0] <= b" in cli("run", file, "--out", out).out
    study = mm.load_study(out)
    assert study.rows[0].formula == study.about["models"][0]["formulation"][0] == formula
    assert (
        "minimises (−b)/10 + ‖w‖²/2 + my_cost × Σ log(1 + exp(−margins)) subject to w[0] ≤ b" in study.methods
    )
    assert "w[0] &lt;= b" in (out / "report.html").read_text(encoding="utf-8")
    assert "w[0] <= b" in repr(study)
    assert r"\le" in study._repr_html_()
    assert r"\le" in (out / "table.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "symbols"),
    [
        ("sum_squares(w) / 2 + C * sum(pos(1 - margins) ** q)", "‖w‖²/2 + C Σ max(0, 1 − margins)^q"),
        ("a - (b - c) / (2 * n)", "a − (b − c)/(2 n)"),
        ("lam * sum(a + b) * c", "(λ Σ (a + b)) × c"),
        ("(-a) ** 2 - -a ** (q + 1)", "(−a)² − (−a^(q + 1))"),
        ("2 * 3 * sum(X, axis=0) @ w", "2 × 3 × sum(X, axis=0)·w"),
        ("norm(w, 1) >= a * (n // 2)", "‖w‖₁ ≥ a (n // 2)"),
    ],
)
def test_symbols_keep_the_order_of_operations(text, symbols):
    assert in_symbols(text) == symbols


def test_the_command_solves_saves_and_predicts_with_a_formula(cli, write, tmp_path):
    data = mm.load(**MOONS)
    file = write(
        "rows.csv", "\n".join(f"{a},{b},{label}" for (a, b), label in zip(data.X, data.y, strict=True))
    )
    model = tmp_path / "m.model"

    def probabilities(*flags):
        assert cli("solve", file, "--C", 2, "--save", model, "--formulation", *flags).status == 0
        return [
            float(line.split()[1]) for line in cli("predict", model, file, "--probabilities").out.splitlines()
        ]

    mapping = f"{{minimize: {LOGISTIC.replace('2', 'k')}, subject_to: [b <= 100]}}"
    assert probabilities(mapping, "--param", "k=2", "--probabilities") == pytest.approx(
        probabilities("logistic"), abs=1e-3
    )
