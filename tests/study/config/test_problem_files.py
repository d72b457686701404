import json
import re

import pytest
from samples import as_csv, overlapping

import margin_models as mm
from margin_models.study.config import template

DATA = "data: {generate: {name: overlapping, rows: 40}}\n"
BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{', '.join(9 * ['*' + old])}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def keys(study, *names):
    return [tuple(row[name] for name in names) for row in study.rows]


def test_lists_are_axes_and_a_model_without_lambda_gets_one_row(write):
    text = f"{DATA}formulation: [logistic, hard_margin]\nsolver: [clarabel, osqp]\nlambda: [1, 0.1]"
    assert keys(mm.run(write("p.yaml", text)), "solver", "lambda", "C", "status") == [
        ("clarabel", 1, 0.5, "optimal"), ("clarabel", 0.1, 5, "optimal"),
        ("osqp", 1, 0.5, "unsupported"), ("osqp", 0.1, 5, "unsupported"),
        ("clarabel", None, None, "not_separable"), ("osqp", None, None, "not_separable"),
    ]  # fmt: skip


def test_entries_override_the_top_level_and_the_grid_is_one_key(write):
    text = f"""{DATA}
C: {{from: 1, to: 100, points: 3}}
models:
  - {{formulation: kernel_dual, kernel: {{name: rbf, gamma: [0.5, 2]}}, lambda: 3}}
  - {{loss: squared_hinge}}
  - {{formulation: kernel_dual, kernel: rbf, loss: hard}}
"""
    rows = keys(mm.run(write("p.yaml", text)), "loss", "C", "gamma")
    assert rows[:5] == [
        ("hinge", 1.5, 0.5),
        ("hinge", 1.5, 2),
        *(("squared_hinge", C, None) for C in (1, 10, 100)),
    ]
    assert [row[:2] for row in rows[5:]] == [("hard", None)]


def test_loose_spelling_relative_paths_and_variables_are_understood(write, monkeypatch):
    X, y = overlapping()
    write("rows.csv", as_csv(X, ["no" if label > 0 else "yes" for label in y]))
    monkeypatch.setenv("STEM", "rows")
    text = (
        "\ufeffdata:\r\n  path: ${STEM}.csv\r\n  positive: no\r\nFormulation: Soft-Margin\r\nsolver: "
        "OSQP\r\nlambda: 1e-3\r\ntime-limit: 9"
    )
    study = mm.run(write("p.yaml", text))
    assert study.rows[0].objective == pytest.approx(mm.solve(mm.soft_margin(X, y, 0.001)).objective, rel=2e-6)
    assert "+1 is 'no'" in study.about["data"][0]["summary"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{DATA}lamda: 1", "line 2, lamda: unknown key. Did you mean 'lambda'"),
        (f"{DATA}C: 1\nC: 2", "line 3, C: this key is repeated from line 2"),
        (f"{DATA}C: 1\nc: 2", "line 3, c: this key is repeated"),
        (f"{DATA}lambda: 1\nC: 2", "line 3, C: both lambda and C"),
        (
            f"{DATA}solver:\n  - ecos\n  - osqpp",
            "line 4, solver: unknown solver 'osqpp'. Did you mean 'osqp'",
        ),
        (f"{DATA}solver: ecos, osqp", "A list needs brackets"),
        (f"{DATA}lambda: []", "line 2, lambda: the list is empty"),
        (f"{DATA}lambda:", "line 2, lambda: the list is empty"),
        (f"{DATA}lambda: [1, -1]", "line 2, lambda: .*negative"),
        (f"{DATA}lambda: 0,5", "line 2, lambda: should be a valid number"),
        (f"{DATA}C: {{from: 0, to: 1, points: 3}}", "line 2, C: .*positive"),
        (f"{DATA}C: {{from: 1, to: 2}}", "line 2, C.points: this key is missing"),
        (
            f"{DATA}models:\n  - kernel: {{name: rbf, degree: 2}}",
            "line 3, models.kernel.degree: the rbf kernel has no",
        ),
        (f"{DATA}select: {{metric: log_loss}}", "line 2, select.metric: .*probabilities"),
        (f"{DATA}select: {{folds: 30}}", "too few for 30 folds"),
        (f"{DATA}compare_to: hard_margn", "line 2, compare_to: .*Did you mean 'hard_margin'"),
        (f"{DATA}options: {{rho: 1}}", "auto has no options"),
        (f"{DATA}class_weight: {{7: 2}}", "line 2, class_weight: .*not a label"),
        (f"{DATA}solver: [ecos\nC: 1", "line 3: this is not valid YAML"),
        ("data:\n\tpath: a", "line 2.*tabs"),
        ("C: 1\ndata: nowhere.csv", "line 2, data: .*nowhere.csv: no such file"),
        ("data: ${NO_SUCH_VARIABLE}/a", "NO_SUCH_VARIABLE is not set"),
        ("C: 1", "data: this key is missing"),
        ("", "empty"),
        ("1,2,3", "not a problem file"),
        (f"{DATA}C: {{from: 1, to: 2, points: 1000000000}}", "limit of 100,000 rows"),
        (f"{DATA}C: {{from: 1, to: 2, points: 60000}}\ntol: [0.1, 0.2]", "120,000 rows, past the limit"),
        pytest.param("#" * 2_000_000, "size is past the limit", id="size"),
        pytest.param("a: " + "[" * 5000, "nesting is past the limit", id="depth"),
        ("a: &a [*a]", "nesting is past the limit"),
        pytest.param(BOMB, "aliases expanded", id="aliases"),
        ("data: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_bad_problem_file_is_refused_with_line_key_and_advice(cli, write, text, message):
    run = cli("check", write("p.yaml", text))
    assert (run.status, run.out) == (2, "")
    assert re.search(f"p.yaml.*{message}", run.err), run.err


def test_a_kernel_that_nothing_takes_draws_a_warning(write):
    assert "no effect" in mm.run(write("p.yaml", f"{DATA}kernel: rbf")).warnings[0]


def test_one_failing_row_does_not_stop_its_path(write):
    study = mm.run(write("p.yaml", f"{DATA}formulation: logistic\nkernel: rbf\nlambda: [1, 0, 2]"))
    assert keys(study, "status") == [("optimal",), ("failed",), ("optimal",)]
    assert "needs λ > 0" in study.rows[1].message


def test_a_peer_without_multipliers_gets_our_bound_and_repeats_are_marked(write):
    ours, peer = mm.run(write("p.yaml", f"{DATA}solver: [native, liblinear]\nrepeats: 3")).rows
    assert (peer.status, peer.lower_bound, peer.timing) == (
        "inaccurate",
        pytest.approx(ours.objective),
        "median of 3",
    )
    assert peer.excess == pytest.approx(peer.objective / ours.lower_bound - 1, abs=1e-9)


def test_compare_to_takes_a_named_entry_and_works_with_kernels(write):
    text = f"""{DATA}
kernel: {{name: rbf, gamma: 20}}
compare_to: wall
models:
  - {{name: wall, formulation: kernel_dual}}
  - {{formulation: representer, lambda: [0.1, 1e6]}}
"""
    wall, soft, nearly_hard = mm.run(write("p.yaml", text)).rows
    assert max(wall.distance, nearly_hard.distance) < 1e-5 < 0.1 < soft.distance
    assert nearly_hard.margin_ratio == pytest.approx(1)


def test_json_is_strict_and_alone_on_stdout_and_strict_sets_the_exit_status(cli, write):
    file = write("p.yaml", f"{DATA}formulation: [logistic, hard_margin]\nsolver: [native, osqp]")
    run = cli("run", file, "--json", "--strict")
    assert (run.status, len(json.loads(run.out, parse_constant=pytest.fail))) == (0, 4)
    assert "40 rows, 2 features" in run.err
    file = write("p.yaml", f"{DATA}max_iter: 1")
    assert (cli("run", file).status, cli("run", file, "--strict").status) == (0, 1)


def test_check_shows_the_plan_and_solvers_lists_the_backends(cli, write):
    assert (
        "is valid: 6 rows" in cli("check", write("p.yaml", f"{DATA}C: [1, 2, 3]\nsolver: [scs, highs]")).out
    )
    assert re.search(r"osqp +\d.*ADMM", cli("solvers").out)


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ("solver: clarabel", 2, "kernel_dual will not run on moons"),
        ("solver: [auto, clarabel]", 0, "warning: kernel_dual will not run on moons"),
        ("C: {from: 1, to: 9, points: 100}\nselect: {folds: loo}", 2, "3,000,101 solves, past the limit"),
    ],
)
def test_check_foresees_what_is_too_large(cli, write, keys, status, words):
    text = f"data: {{generate: {{name: moons, rows: 30000}}}}\nformulation: kernel_dual\nkernel: rbf\n{keys}"
    run = cli("check", write("p.yaml", text))
    assert (run.status, words in run.err) == (status, True), run.err


def test_check_counts_the_pairs_of_classes(cli, write):
    write("rows.csv", "x,class\n" + "".join(f"{row},c{row % 200}\n" for row in range(2000)))
    assert "1 row, in 19,900 problems of two classes" in cli("check", write("p.yaml", "data: rows.csv")).out
    refused = cli("check", write("p.yaml", "data: rows.csv\nC: auto\nselect: {folds: 10, repeats: 5}"))
    assert "problems of two classes, past the limit" in refused.err


def test_init_writes_a_file_that_runs_and_never_replaces_one(cli, write, tmp_path):
    data, file = write("my data: #1.csv", as_csv(*overlapping())), tmp_path / "studies" / "p.yaml"
    assert cli("init", data, "--ignore", "x0", "--out", file).status == 0
    assert mm.run(file).selected["my data: #1"]._classifier.feature_names == ("x1", "x2", "x3")
    assert cli("init", "--out", file).status == 2


def test_init_spares_a_file_that_appears_while_it_reads_the_data(cli, tmp_path, monkeypatch):
    file, read = tmp_path / "p.yaml", template.read_dataset

    def read_as_the_user_saves(options):
        file.write_text("mine")
        return read(options)

    monkeypatch.setattr(template, "read_dataset", read_as_the_user_saves)
    assert "left as it is" in cli("init", "--out", file).err
    assert file.read_text() == "mine"


@pytest.mark.parametrize(
    ("sizes", "flags", "positive", "metric"),
    [
        ({"ill": 12, "well": 60}, [], "ill", "roc_auc"),
        ({0: 12, 1: 60}, [], 0, "roc_auc"),
        ({"ill": 12, "well": 60}, ["--positive", "well"], "well", "roc_auc"),
        ({"ill": 30, "well": 40}, [], "well", "accuracy"),
        ({"a": 10, "b": 30, "c": 30}, [], None, "balanced_accuracy"),
    ],
)
def test_init_suits_imbalanced_classes(cli, write, tmp_path, sizes, flags, positive, metric):
    labels = [label for label, size in sizes.items() for _ in range(size)]
    rows = "".join(f"{row % 7},{row / 9},{label}\n" for row, label in enumerate(labels))
    assert (
        cli("init", write("rows.csv", f"u,v,class\n{rows}"), *flags, "--out", tmp_path / "p.yaml").status == 0
    )
    study = mm.run(tmp_path / "p.yaml")
    assert study.about["select"]["metric"] == metric
    assert study._datasets["rows"].positive == positive
    assert bool(study.selected["rows"].threshold) == (metric == "roc_auc")
