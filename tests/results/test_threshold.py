"""A decision threshold moves the predictions, and nothing else."""

import json
import pickle

import numpy as np
import pytest
from samples import as_csv, overlapping, separable

import margin_models as mm
from margin_models.utils.json_formats import digest

X, y = overlapping(d=2)
MODELS = {
    "linear": mm.soft_margin(X, y, C=1),
    "kernel": mm.kernel_dual(X, y, C=1, kernel="rbf"),
    "logistic": mm.logistic(X, y, C=1),
}


@pytest.mark.parametrize("name", MODELS)
def test_predictions_follow_the_threshold_and_the_certificate_still_holds(name, tmp_path):
    plain = mm.solve(MODELS[name])
    scores = plain.decision_function(X)
    moved = plain._with_classifier(threshold=-0.7)
    moved.save(tmp_path / "m")
    assert plain.threshold == 0
    assert moved.predict(X).tolist() != plain.predict(X).tolist()
    for result in (moved, mm.load_result(tmp_path / "m"), pickle.loads(pickle.dumps(moved))):
        assert (result.threshold, result.b, result.gap) == (-0.7, plain.b, plain.gap)
        assert result.decision_function(X) == pytest.approx(scores, rel=1e-12)
        assert result.predict(X).tolist() == np.where(scores > -0.7, 1, -1).tolist()
        assert mm.verify(MODELS[name], result).verdict == "holds"


def test_the_commands_follow_it(cli, write, tmp_path):
    result = mm.solve(MODELS["linear"])._with_classifier(threshold=0.5)
    result.save(tmp_path / "m")
    file = write("rows.csv", as_csv(X, y))
    assert cli("predict", tmp_path / "m", file).out.split() == list(map(str, result.predict(X)))
    assert cli("verify", tmp_path / "m", file).status == 0


def test_only_a_classifier_of_two_classes_has_one():
    many = mm.solve(mm.logistic(mm.load(builtin="iris")))
    assert many.threshold is None
    assert mm.solve(mm.hard_margin(*overlapping(d=1))).threshold is None
    with pytest.raises(mm.InputError, match="two classes"):
        many._with_classifier(threshold=1.0)
    with pytest.raises(mm.InputError, match="threshold"):
        mm.solve(mm.hard_margin(*separable()))._with_classifier(threshold=np.inf)


def test_the_format_version_rose_with_the_threshold_and_the_last_one_still_opens(tmp_path):
    file = tmp_path / "m"
    mm.solve(MODELS["linear"]).save(file)
    document = json.loads(file.read_text())
    assert document["format_version"] > 3
    del document["classifier"]["threshold"]
    content = {key: document[key] for key in ("classifier", "problem", "result")}
    file.write_text(json.dumps(document | {"format_version": 3, "sha256": digest(content)}))
    assert mm.load_result(file).threshold == 0


def test_the_solid_line_is_at_the_threshold_and_the_dashed_ones_at_the_margins():
    result = mm.solve(MODELS["linear"])._with_classifier(threshold=0.4)
    axes = result.plot(X, y)
    lines = [drawn for drawn in axes.collections if not getattr(drawn, "filled", True)]
    points = np.vstack([path.vertices for line in lines for path in line.get_paths()])
    assert set(result.decision_function(points).round(6)) == {-1, 0.4, 1}
    assert "decision threshold" in [text.get_text() for text in axes.get_legend().get_texts()]
