import csv
import json
import re
from xml.etree import ElementTree

import pytest
from samples import overlapping

import margin_models as mm
from margin_models.report.findings import findings
from margin_models.report.fit_table import compact_fit_table
from margin_models.report.latex import as_latex
from margin_models.report.solver_comparison import solver_table

pytestmark = pytest.mark.figures("svg")
NASTY = "=SUM(A1) <b>$\\x^$ & _[red]%#{\x1b[2J"


def said(study):
    found = findings(study)
    return " ".join([*found.answer, *found.on_the_fits])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    X, y = overlapping(40, 2)
    with (folder / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[*row, NASTY if label > 0 else "_b"] for row, label in zip(X, y, strict=True)]
        csv.writer(file).writerows([["$\\frac$", "_<i>", "y"], *rows])
    problem = {
        "title": NASTY,
        "data": [
            {"path": str(folder / "rows.csv"), "name": NASTY},
            {"generate": {"name": "separable", "rows": 30}},
        ],
        "models": [{"name": NASTY, "formulation": "logistic"}],
        "solver": ["native", "clarabel", "osqp"],
        "lambda": [0.1, 1, 10],
        "trace": True,
        "compare_to": "hard_margin",
        "select": {"folds": 2},
    }
    (folder / "p.yaml").write_text(json.dumps(problem))
    return folder, mm.run(folder / "p.yaml", out=folder)


def test_every_figure_that_applies_is_a_file_and_in_the_page(report):
    folder, _ = report
    names = {
        "selection",
        "distances",
        "convergence",
        "solvers",
        "profile",
        "boundaries",
        "margins",
        "coefficients",
        "roc",
        "precision_recall",
        "confusion",
        "calibration",
    }
    assert {file.name for file in (folder / "figures").iterdir()} == {f"{name}.svg" for name in names}
    sources = re.findall(r'(?:src|href)="(.{5})', (folder / "report.html").read_text(encoding="utf-8"))
    assert sources == ["data:"] * len(names)


@pytest.mark.figures
def test_a_figure_is_written_as_svg_and_as_pdf(tmp_path):
    mm.run({"data": {"generate": "moons"}}, out=tmp_path)
    assert (tmp_path / "figures/boundaries.svg").read_bytes().startswith(b"<?xml")
    assert (tmp_path / "figures/boundaries.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
@pytest.mark.figures
def test_every_figure_is_also_a_pdf(report, tmp_path):
    folder, _ = report
    mm.run(folder / "p.yaml", out=tmp_path)
    names = {file.stem for file in (folder / "figures").iterdir()}
    assert {file.name for file in (tmp_path / "figures").iterdir()} == {
        f"{name}.{kind}" for name in names for kind in ("svg", "pdf")
    }


def test_the_results_keep_failures_versions_and_hashes_and_load_again(report):
    folder, study = report
    loaded = mm.load_study(folder / "results.json")
    assert loaded.rows == study.rows
    assert sum(row.status == "unsupported" for row in loaded.rows) == 6
    assert (len(loaded.about["data"][0]["sha256"]), "cvxpy" in loaded.about["versions"]) == (64, True)
    assert {mm.load_result(file).status for file in folder.glob("selected-*.model")} == {"optimal"}


def test_a_users_text_stays_text(report, cli):
    folder, study = report
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        assert next(csv.DictReader(file))["data"] == f"'{NASTY}"
    for page in ((folder / "report.html").read_text(encoding="utf-8"), study._repr_html_()):
        assert ("<b>" in page, "&lt;b&gt;" in page) == (False, True)
    drawn = "".join(ElementTree.parse(folder / "figures/boundaries.svg").getroot().itertext())
    assert ("$\\frac$" in drawn, "_<i>" in drawn, "class _b" in drawn) == (True, True, True)
    run = cli("run", folder / "p.yaml")
    assert ("[red]" in run.out, "\x1b" in run.out + run.err) == (True, False)
    assert r"\textless{}b\textgreater{}\$\textbackslash{}x" in (folder / "table.tex").read_text(
        encoding="utf-8"
    )


def test_the_findings_name_the_fastest_the_false_and_the_selected(report):
    loose = {"name": "osqp", "options": {"eps_abs": 0.1, "eps_rel": 0.1, "polishing": False}}
    study = mm.run({"data": {"generate": "overlapping"}, "solver": ["clarabel", loose]})
    study.rows[1].update(build_seconds=1e-9, solve_seconds=1e-9)
    text = said(study)
    assert "Fastest among the certified: clarabel" in text
    assert re.search(r"False claims: 1\. osqp .* said optimal", text)
    assert "for both data sets" in said(report[1])


def test_a_dual_solver_is_judged_on_its_dual():
    solver = {"name": "libsvm", "options": {"tol": 1e-3}}
    study = mm.run(
        {
            "data": {"generate": "moons"},
            "formulation": "kernel_dual",
            "kernel": "rbf",
            "C": 10,
            "solver": ["native", solver],
        }
    )
    best, peer = study.rows
    assert peer.objective > best.objective * (1 + 1e-5) > peer.lower_bound > best.objective * (1 - 1e-6)
    assert "False claims" not in said(study)


def test_other_problems_are_no_evidence_against_a_solver(write):
    impossible = 'mm.soft_margin(X, y).subject_to(lambda v: [v["w"] >= 1, v["w"] <= 0])'
    models = ["mm.soft_margin(X, y)", "mm.soft_margin(X / 9, y)", impossible]
    files = [
        write(f"m{n}.py", f"import margin_models as mm\nmine = lambda X, y: {m}")
        for n, m in enumerate(models)
    ]
    study = mm.run(
        {
            "data": {"generate": "moons"},
            "formulation": [f"{file}:mine" for file in files],
            "solver": "clarabel",
        }
    )
    assert (len({row.formulation for row in study.rows}), study.rows[2].solver_status) == (3, "infeasible")
    assert max(row.excess for row in study.rows[:2]) < 1e-6
    assert "False claims" not in said(study)


def test_an_output_folder_that_cannot_be_written_is_found_before_solving(cli, write, monkeypatch):
    monkeypatch.setattr("margin_models.running.run_study", None)
    run = cli("run", write("p.yaml", "data: {generate: moons}"), "--out", write("file", "") / "out")
    assert (run.status, "cannot write" in run.err) == (2, True)


def test_solvers_are_compared_by_their_time_without_our_checks():
    data = mm.load(generate="overlapping")
    answer = mm.solve(mm.soft_margin(data.X, data.y), tol=1e-9)

    def mine():
        return answer.w, answer.b

    study = mm.run({"data": data, "solver": ["native", mine]})
    study.rows[0].update(seconds=7, build_seconds=1, solve_seconds=5, check_seconds=1)
    study.rows[1].update(seconds=52, build_seconds=1, solve_seconds=1, check_seconds=50)
    text = said(study)
    assert "Fastest among the certified: mine" in text
    assert solver_table(study).to_frame()["relative"].to_dict() == {"native": "3×", "mine": "1×"}
    plotted = [line.get_xdata()[0] for line in study.figures["solvers"].axes[0].lines]
    assert plotted == [6, 2]
    table = as_latex([compact_fit_table(study.rows, "score")])
    assert re.findall(r"([\d.]+)\W*s\b", table.partition(r"\midrule")[2]) == ["6.0", "2.0"]
    assert "without our checks" in table
