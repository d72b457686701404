import json
import os
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, as_csv, overlapping
from scipy import sparse

import margin_models as mm

X, y = overlapping()
WORDS = np.where(y > 0, "ill", "well")
FIXTURES = ROOT / "tests/fixtures"


@pytest.mark.parametrize(
    "model",
    [
        mm.soft_margin(X, WORDS),
        mm.logistic(X, y > 0, kernel=mm.Polynomial(degree=2)),
        mm.kernel_dual(sparse.csr_array(X), y, C=1, kernel="rbf"),
        mm.kernel_dual(X @ X.T, y, C=1, kernel="precomputed"),
        mm.hard_margin(X, y),
    ],
    ids=["words", "polynomial", "sparse", "precomputed", "witness"],
)
def test_a_saved_result_comes_back_whole(tmp_path, model):
    result = mm.solve(model, trace=True)
    result.save(tmp_path / "a.model")
    loaded = mm.load_result(tmp_path / "a.model")
    for field in fields(result)[:-1]:
        np.testing.assert_equal(getattr(loaded, field.name), getattr(result, field.name))
    if result.b is not None:
        assert (
            loaded.decision_function(model.data.X).tolist() == result.decision_function(model.data.X).tolist()
        )
        assert loaded.predict(model.data.X).tolist() == result.predict(model.data.X).tolist()


def test_version_1_files_open(cli):
    run = cli("predict", FIXTURES / "version1.model", FIXTURES / "plums.csv", "--scores")
    assert run.out.split()[::2] == ["no", "no", "yes", "yes", "no", "yes"]
    assert mm.load_result(FIXTURES / "version1.model").status == "optimal"
    assert [row.selected for row in mm.load_study(FIXTURES / "version1.results.json").rows] == [False, True]
    assert "selection" in mm.load_study(FIXTURES / "version1.results.json").figures


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace("optimal", "optimum"), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 99}), "newer"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(cli, write, tmp_path, damage, message):
    model = write("a.model", damage((FIXTURES / "version1.model").read_text()))
    results = write("results.json", content := damage((FIXTURES / "version1.results.json").read_text()))
    for run in (
        cli("predict", model, FIXTURES / "plums.csv"),
        cli("run", ROOT / "problems/soft_to_hard.yaml", "--out", tmp_path),
    ):
        assert (run.status, message in run.err) == (2, True)
    assert results.read_text() == content


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    earlier = (FIXTURES / "version1.model").read_text()
    (tmp_path / "a.model").write_text(earlier)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(mm.InputError, match="No space left"):
        mm.solve(mm.soft_margin(X, y)).save(tmp_path / "a.model")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.model", earlier)]


@pytest.fixture
def table():
    return pd.DataFrame(X, columns=list("abcd")).assign(
        id=range(60), hue=np.resize(["red", "blue"], 60), state=WORDS
    )


@pytest.mark.parametrize(
    ("change", "header", "labelled"),
    [
        (lambda frame: frame, True, True),
        (lambda frame: frame[frame.columns[::-1]], True, True),
        (lambda frame: frame.drop(columns=["state", "id"]), True, False),
        (lambda frame: frame, False, True),
        (lambda frame: frame.drop(columns="state"), False, False),
        (lambda frame: frame.drop(columns="id"), False, True),
        (lambda frame: frame.drop(columns=["state", "id"]), False, False),
    ],
)
def test_predict_applies_the_training_files_scaling_and_encoding(
    cli, write, tmp_path, table, change, header, labelled
):
    train, flags = (
        write("train.csv", table.to_csv(index=False)),
        {"ignore": "id", "categorical": "onehot", "scale": "standard"},
    )
    cli(
        "solve",
        train,
        "--formulation",
        "logistic",
        "--save",
        tmp_path / "m",
        *(f"--{k}={v}" for k, v in flags.items()),
    )
    data = mm.load(train, **flags)
    expected = mm.solve(mm.logistic(data.X, data.y))
    new = write("new.csv", change(table).to_csv(index=False, header=header))
    run = cli("predict", tmp_path / "m", new, "--scores", "--probabilities")
    labels, scores, chances = np.array([line.split("\t") for line in run.out.splitlines()]).T
    assert labels.tolist() == expected.predict(data.X).tolist()
    assert scores.astype(float) == pytest.approx(expected.decision_function(data.X))
    assert chances.astype(float) == pytest.approx(expected.predict_proba(data.X)[:, 1])
    assert (f"accuracy: {np.mean(labels == WORDS):.4f}" in run.err) == labelled


def test_predict_refuses_what_it_cannot_match_and_keeps_lines_in_step(cli, write, tmp_path, table):
    mm.solve(mm.soft_margin(table[list("abcd")], WORDS)).save(model := tmp_path / "m")
    assert (
        "lacks columns that the model was trained on: c"
        in cli("predict", model, write("n.csv", "a,b,d\n1,2,3\n")).err
    )
    assert (
        "not among the training labels"
        in cli("predict", model, write("n.csv", as_csv(X, y, header=False))).err
    )
    gaps = write("n.csv", "a,b,c,d\n9,9,9,9\n1,,1,1\n-9,-9,-9,-9\n")
    assert cli("predict", model, gaps).status == 2
    assert cli("predict", model, gaps, "--missing", "drop").out.split() == ["ill", "?", "well"]
    assert "only logistic" in cli("predict", model, gaps, "--missing", "drop", "--probabilities").err


def test_a_feature_that_training_never_had_still_counts_in_an_rbf_distance(cli, write, tmp_path):
    train, model = write("train", "1 1:1\n-1 1:-1\n"), tmp_path / "m"
    row = json.loads(
        cli(
            "solve",
            train,
            "--formulation=kernel_dual",
            "--kernel=rbf",
            "--gamma=1",
            "--save",
            model,
            "--json",
        ).out
    )
    scores = cli("predict", model, write("new", "1 1:1\n1 1:1 5:1\n"), "--scores").out.split()[1::2]
    assert (row["status"], list(map(float, scores))) == ("optimal", pytest.approx([1, np.exp(-1)]))


def test_solve_saves_its_model_before_it_prints_to_a_pipe_that_may_be_closed(cli, tmp_path, monkeypatch):
    file, was_saved = tmp_path / "m", []
    monkeypatch.setattr("margin_models.cli.one_model.print_json", lambda _: was_saved.append(file.exists()))
    cli("solve", "moons", "--json", "--save", file)
    assert was_saved == [True]
