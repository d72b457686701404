"""The report, as a reader meets it who did not run the study."""

import itertools
import re
from html import unescape

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from samples import overlapping
from sklearn.metrics import average_precision_score, roc_auc_score

import margin_models as mm
from margin_models.report.findings import findings
from margin_models.report.score_table import score_table

pytestmark = pytest.mark.figures("svg")
MODELS = ("lasso", "SVM", "tree")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def study(folder):
    X, y = overlapping(n=160, d=4)
    kept = (y < 0) | (np.arange(160) % 3 == 0)
    problem = {
        "data": {"X": X[kept], "y": np.where(y[kept] > 0, "sick", "fit"), "scale": "standard", "test": 0.3},
        "models": [
            {"name": "lasso", "formulation": "logistic", "l1_ratio": 1},
            {"name": "SVM", "formulation": "soft_margin"},
            {"name": "tree", "estimator": "DecisionTreeClassifier"},
        ],
        "C": {"from": 0.001, "to": 1000, "points": 7},
        "select": {"folds": 3, "metric": "roc_auc", "threshold": {"sensitivity": 0.8}},
        "evaluate": {"folds": 5, "metrics": ["roc_auc", "sensitivity"]},
    }
    return mm.run(problem, out=folder)


def prose(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return [unescape(text) for text in re.findall(r"<(?:p|li)\b[^>]*>([^<]+)<", page)]


def legend_of(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_a_choice_among_formulations_is_told_by_the_one_that_was_chosen():
    data = {"generate": {"name": "overlapping", "rows": 40}}
    study = mm.run({"data": data, "formulation": ["soft_margin", "logistic"], "C": 1, "select": {"folds": 2}})
    (chosen,) = (row.formulation for row in study.rows if row.selected)
    assert findings(study).answer[0].startswith(f"Cross-validation selects {chosen} with C = 1, whose")


def test_the_page_opens_with_the_best_model_the_test_and_the_selected_models_test_score(study, folder):
    best = max((record for record in study.comparison if record.metric == "roc_auc"), key=lambda r: r.mean)
    (selected,) = (row.model for row in study.rows if row.selected)
    (tested,) = (r for r in study.holdout if (r.name, r.metric) == (selected, "roc_auc"))
    first, second, third = findings(study).answer
    assert f"{best.name} is best, with {best.mean:.3f}, against 0.500" in first
    assert "corrected t-test" in second
    assert f"selects {selected}" in third
    assert f"{tested.score:.3f} (95% interval {tested.low:.3f} to {tested.high:.3f})" in third
    assert prose(folder)[0] == f"{first} {second} {third}"


def test_one_table_has_every_model_and_metric_and_what_guessing_scores(study):
    table = score_table(study).to_frame().rename(index=lambda name: name.removesuffix(" †"))
    assert list(table.index) == [*MODELS, "guessing"]
    assert list(table) == list(itertools.product(["ROC AUC", "sensitivity"], ["nested CV", "test"]))
    for record in study.comparison:
        cell = table.loc[record.name, ({"roc_auc": "ROC AUC"}.get(record.metric, record.metric), "nested CV")]
        assert cell.startswith(f"{record.mean:.3f} ± {record.sd:.3f}")
    assert list(table.loc["guessing"]) == ["0.500", "0.500", "1.000", "1.000"]


def test_the_figures_come_before_the_tables_of_features(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.rindex("<figure>") < page.index("<h2>Features</h2>")


def test_no_finding_is_repeated(study, folder):
    sentences = [sentence for text in prose(folder) for sentence in text.split(". ") if len(sentence) > 60]
    repeated = {sentence for sentence in sentences if sentences.count(sentence) > 1}
    assert all(sentence.startswith(("In the data's own units", "Standard errors")) for sentence in repeated)


@pytest.mark.parametrize(
    ("figure", "area"), [("roc", roc_auc_score), ("precision_recall", average_precision_score)]
)
def test_a_curve_carries_scikit_learns_area(study, figure, area):
    outer_folds, _ = study.figures[figure].axes
    (pooled,) = study._held_out.values()
    expected = [f"{name}: area {area(said.y, said.scores):.3f}" for name, said in pooled.items()]
    assert legend_of(outer_folds) == expected


def test_a_model_has_one_colour_throughout(study):
    colours = {name: set() for name in MODELS}
    for figure in study.figures.values():
        for legend in filter(None, [*figure.legends, *(axes.get_legend() for axes in figure.axes)]):
            for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True):
                name = text.get_text().partition(":")[0]
                if name in colours and hasattr(handle, "get_marker"):
                    colours[name].add(to_hex(handle.get_color()))
    assert [len(used) for used in colours.values()] == [1, 1, 1]
    assert len(set.union(*colours.values())) == 3


@pytest.mark.parametrize(("key", "symbol"), [("C", "C"), ("lambda", "λ")])
def test_axes_and_titles_speak_of_the_grid_as_it_was_given(key, symbol):
    figures = mm.run({"data": {"generate": "moons"}, key: [0.1, 1, 10], "select": {"folds": 2}}).figures
    assert {figures[name].axes[0].get_xlabel() for name in ("selection", "margins")} == {symbol}
    assert f"{symbol}=" in figures["boundaries"].axes[0].get_title().replace(" ", "")


def test_tick_labels_do_not_overprint(study):
    for name, figure in study.figures.items():
        FigureCanvasAgg(figure).draw()
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            low, high = sorted(axis.get_view_interval())
            ticks = [tick for tick in axis.majorTicks + axis.minorTicks if low <= tick.get_loc() <= high]
            boxes = [tick.label1.get_window_extent() for tick in ticks if tick.label1.get_text()]
            assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2)), name


def test_the_methods_come_from_the_run_and_are_kept_with_it(study, folder):
    sick = sum(study._datasets[study.rows[0].data].y_test == "sick")
    sick += sum(study._datasets[study.rows[0].data].y == "sick")
    facts = [
        f"the positive class 'sick' with {sick} rows",
        "30% of the rows",
        "standardised",
        "‖w‖₁ + C Σ log(1 + exp(−m))",
        "½‖w‖² + C Σ max(0, 1 − m)",
        "7 logarithmically spaced values of C from 0.001 to 1000",
        "scikit-learn's DecisionTreeClassifier",
        "stratified 3-fold",
        "outer stratified 5-fold",
        "sensitivity of at least 0.8",
        "Holm's correction",
        "Of 14 fits to all the training rows, all were proven optimal",
        f"margin-models {mm.__version__}",
    ]
    assert [fact for fact in facts if fact not in study.methods] == []
    assert mm.load_study(folder).methods == study.methods
    assert (folder / "methods.txt").read_text(encoding="utf-8") == f"{study.methods}\n"


@pytest.mark.parametrize(
    ("model", "formula", "value"),
    [
        (
            {"formulation": "soft_margin"},
            "‖w‖² + λ Σ max(0, 1 − m)",
            lambda w, m: w @ w + 3 * (1 - m).clip(0).sum(),
        ),
        (
            {"formulation": "logistic", "l1_ratio": 0.25},
            "Σ log(1 + exp(−m)) + λ ((1 − r)‖w‖² + 2r‖w‖₁)",
            lambda w, m: np.logaddexp(0, -m).sum() + 3 * (0.75 * w @ w + 0.5 * abs(w).sum()),
        ),
    ],
)
def test_the_objective_in_the_methods_is_the_one_that_was_minimised(model, formula, value):
    X, y = overlapping()
    study = mm.run({"data": {"X": X, "y": y}, "lambda": 3} | model)
    (result,) = study.results
    assert f"minimises {formula}" in study.methods
    assert value(result.w, y * result.decision_function(X)) == pytest.approx(result.objective)


def test_the_methods_claim_nothing_that_was_not_done():
    study = mm.run({"data": {"generate": "moons"}, "solver": "subgradient", "max_iter": 2})
    assert "reached a limit" in study.methods
    assert not re.search("proven optimal|cross-validation|test set|bootstrap|threshold", study.methods)


def test_a_study_in_which_everything_failed_says_why(tmp_path):
    study = mm.run({"data": {"generate": "moons"}, "formulation": "logistic", "solver": "osqp"}, out=tmp_path)
    for opening in (prose(tmp_path)[0], repr(study), study._repr_html_()):
        assert "gave no model" in opening
        assert "exponential cones" in opening


def test_a_study_of_estimators_alone_counts_no_certificates():
    study = mm.run({"data": {"generate": "moons"}, "estimator": "GaussianNB", "evaluate": {"folds": 2}})
    assert findings(study).on_the_fits == ["Estimators (GaussianNB) have no certificate."]


def test_seeds_are_summarised_and_not_listed():
    data = {"generate": "moons", "test": 0.5, "train_size": 50, "seed": [0, 1, 2], "label_noise": [0, 0.2]}
    study = mm.run({"data": data, "formulation": ["soft_margin", "logistic"], "select": {"folds": 2}})
    assert len(findings(study).answer) <= 3
    scores = [r.score for r in study.holdout if r.name == "logistic" and "label_noise=0.2" in r.data]
    cell = score_table(study).to_frame().loc[("accuracy, test", "label_noise=0.2"), "logistic"]
    assert len(scores) == 3
    assert cell.startswith(f"{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}")


def test_many_classes_are_calibrated_by_the_likeliest():
    study = mm.run({"data": {"builtin": "iris"}, "formulation": "logistic", "evaluate": {"folds": 3}})
    probabilities = study.figures["calibration"].axes[0].lines[0].get_xdata()
    assert probabilities.min() > 1 / 3


def test_a_warning_for_several_data_sets_is_given_once():
    data = [{"generate": {"name": "separable", "margin": 3, "seed": n}, "name": f"set {n}"} for n in (1, 2)]
    study = mm.run({"data": data, "C": [1, 10], "select": {"folds": 2}})
    assert study.warnings == [
        "set 1; set 2: the score is the same at every C of the grid, so the smallest is taken"
    ]


def test_fits_that_are_not_certified_are_counted_apart():
    solvers = ["native", {"name": "subgradient"}]
    study = mm.run({"data": {"generate": "moons"}, "solver": solvers, "max_iter": 100})
    assert findings(study).answer[0] == "Of 2 fits, 1 is certified. The rest: 1 limit."
