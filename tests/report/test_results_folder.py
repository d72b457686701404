"""No file is lost, no study is half written, and a folder does not say where it was made."""

import itertools
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from samples import as_csv, overlapping

import margin_models as mm
from margin_models import running
from margin_models.utils.files import fingerprint
from margin_models.utils.ledger import Ledger, read_ledger
from margin_models.utils.locations import masked_text
from margin_models.utils.staged_writes import locked

RELEASED = Path(__file__).parents[1] / "fixtures/release-0.3.0/results"
ROWS = as_csv(*overlapping(n=40))
FIRST = {"title": "first", "data": {"generate": {"name": "moons", "rows": 40}, "test": 0.25}, "C": 1}
SECOND = {"title": "second", "data": {"generate": {"name": "moons", "rows": 30}}, "C": 2}


@pytest.fixture
def out(tmp_path):
    mm.run(FIRST, out=tmp_path / "out")
    return tmp_path / "out"


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.parent.name != "solves")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def refused_before_solving(monkeypatch, problem, folder, message):
    before = contents(folder)
    monkeypatch.setattr(running, "run_study", None)
    with pytest.raises(mm.InputError, match=message):
        mm.run(problem, out=folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["results.csv", "holdout.csv", "best-1-a.model", "figures/roc.svg"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_data_is_never_in_the_reports_way(tmp_path, monkeypatch, name, link):
    (tmp_path / "figures").mkdir()
    data = tmp_path / name
    data.write_text(ROWS)
    if link:
        link(data, data := tmp_path / "rows.csv")
    problem = {"data": {"path": data, "test": 0.25}}
    if link is os.link and not name.endswith(".csv"):  # The data keeps its own name, whatever moves.
        assert mm.run(problem, out=tmp_path).rows[0].status == "optimal"
        assert data.read_text() == ROWS
    else:
        refused_before_solving(monkeypatch, problem, tmp_path, f"{name}: the study reads this")


@pytest.mark.parametrize("name", ["methods.txt", "reproduce/problem.yaml", "tables", "results.csv/mine"])
def test_what_we_did_not_write_stops_the_run(tmp_path, monkeypatch, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    problem = SECOND | {"figures": [{"name": "a", "x": "C", "y": "objective"}]}
    refused_before_solving(monkeypatch, problem, tmp_path, name.removesuffix("/mine"))


def test_a_linked_subfolder_stops_the_run(out, tmp_path, monkeypatch):
    (out / "figures").symlink_to(tmp_path)
    refused_before_solving(monkeypatch, SECOND, out, "figures: the report needs a folder of its own")


def test_a_name_that_this_study_does_not_write_is_free(write, tmp_path):
    data = write("predictions.csv", ROWS)
    for C in (1, 2):
        mm.run({"data": data, "C": C}, out=tmp_path)
    assert data.read_text() == ROWS


def test_an_earlier_studys_file_stays_when_it_is_the_data(out):
    before = (out / "predictions.csv").read_bytes()
    ignored = ["data", "name", "fold", "row", "predicted"]
    mm.run({"data": {"path": out / "predictions.csv", "label": "label", "ignore": ignored}}, out=out)
    assert (out / "predictions.csv").read_bytes() == before


def test_the_folders_own_problem_file_can_be_run_into_it(out):
    copy = out / "reproduce/problem.yaml"
    copy.write_text(edited := copy.read_text().replace("first", "third"))
    assert mm.run(copy, out=out).warnings == mm.load_study(out).warnings
    assert copy.read_text() == edited
    mm.run(SECOND, out=out)
    assert (out / "set-aside-1/reproduce/problem.yaml").read_text() == edited


def test_each_edit_is_set_aside_and_the_run_says_where(out, write):
    for number in (1, 2):
        (out / "methods.txt").write_text(f"edit {number}")
        assert f"{out / f'set-aside-{number}'}: methods.txt." in mm.run(SECOND, out=out).warnings[-1]
    (out / "table.tex").unlink()
    (out / "table.tex").symlink_to(paper := write("paper.tex", "paper"))
    mm.run(SECOND, out=out)
    kept = {name: content for name, content in contents(out).items() if name.startswith("set-aside")}
    assert kept == {
        "set-aside-1/methods.txt": b"edit 1",
        "set-aside-2/methods.txt": b"edit 2",
        "set-aside-3/table.tex": b"paper",
    }
    assert paper.read_text() == "paper"


@pytest.mark.parametrize("name", ["results.json", ".written.json", "table.tex", "reproduce", "report.html/a"])
def test_what_appears_during_the_run_costs_neither_it_nor_the_study(tmp_path, monkeypatch, name):
    def meddling(*given, run_study=running.run_study):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
        return run_study(*given)

    monkeypatch.setattr(running, "run_study", meddling)
    mm.run(FIRST, out=tmp_path)
    assert (tmp_path / "set-aside-1" / name).read_text() == "mine"
    assert len(mm.load_study(tmp_path).predictions) == 10


def test_a_damaged_ledger_is_named(out, monkeypatch):
    (out / ".written.json").write_text("{")
    refused_before_solving(monkeypatch, SECOND, out, r"\.written\.json: this is damaged")


@pytest.mark.parametrize("has_ledger", [True, False])
def test_an_earlier_releases_folder_is_replaced_or_else_set_aside(tmp_path, has_ledger):
    out = shutil.copytree(RELEASED, tmp_path / "out")
    if not has_ledger:
        (out / ".written.json").unlink()
    earlier = contents(out)
    mm.run(SECOND, out=out)
    assert contents(out / "set-aside-1") == ({} if has_ledger else earlier)
    left = {name for name in contents(out) if not name.startswith("set-aside")}
    assert left == {*read_ledger(out), ".written.json"}


def test_a_ledger_has_no_say_outside_its_folder(tmp_path, write):
    (tmp_path / "out").mkdir()
    mine = write("mine", "mine")
    Ledger(tmp_path, {}, []).replace_all({"same": b"mine"})
    sha256 = read_ledger(tmp_path)["same"]
    Ledger(tmp_path / "out", {"../mine": sha256, str(mine): sha256}, []).replace_all({"a": b""})
    assert mine.read_text() == "mine"


class Killed(BaseException):
    pass


def fail_at(patch, k, error, lasting):
    """The k-th call that changes the disk fails. After a kill, so does every later one."""
    count = itertools.count()

    def failing(real):
        def call(*given, **options):
            number = next(count)
            if number == k or (lasting and number > k):
                raise error
            return real(*given, **options)

        return call

    for name in ("fsync", "replace", "mkdir", "unlink", "rmdir"):
        patch.setattr(os, name, failing(getattr(os, name)))
    return count


@pytest.mark.parametrize(
    ("error", "lasting"),
    [(OSError(28, "No space"), False), (OSError(28, "No space"), True), (Killed(), True)],
)
def test_whichever_write_fails_the_folder_holds_one_whole_study(tmp_path, monkeypatch, error, lasting):
    def write(folder, files):
        with locked(folder):
            ledger = read_ledger(folder) or {}
            ours = {".written.json": fingerprint(folder / ".written.json")} if ledger else {}
            Ledger(folder, ledger | ours, []).replace_all(files)

    monkeypatch.setattr(os, "fsync", lambda _: None)  # Only a power cut could tell, and it is slow.
    first = tmp_path / "first"
    first.mkdir()
    write(first, {"a": b"1", "edited": b"1", "figures/old": b"1", "last": b"1"})
    (first / "edited").write_text("mine")
    files = {"a": b"2", "edited": b"2", "tables/new": b"2", "last": b"2"}
    write(second := shutil.copytree(first, tmp_path / "second"), files)
    outcomes = []
    for k in itertools.count():
        folder = shutil.copytree(first, tmp_path / str(k))
        with monkeypatch.context() as patch:
            calls = fail_at(patch, k, error, lasting)
            try:
                write(folder, files)
                allowed = [second]
            except mm.InputError:
                allowed = [first]
            except Killed:
                allowed = [first, second]
        with locked(folder):
            shown = {name: text for name, text in contents(folder).items() if "swap" not in name}
        outcomes += [whole for whole in allowed if shown == contents(whole)]
        assert len(outcomes) == k + 1
        write(folder, files)
        assert contents(folder) == contents(second)
        if next(calls) <= k:
            break
    assert outcomes.count(first) > 20


def test_a_full_disk_leaves_the_earlier_study(out, monkeypatch):
    mm.run(SECOND, out=out)  # Its solves are stored, so every write below is the report's.
    mm.run(FIRST, out=out)
    before = contents(out)
    for k in itertools.count():
        count = itertools.count()

        def fsync(_, k=k, count=count):
            if next(count) >= k:
                raise OSError(28, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            mm.run(SECOND, out=out)
        except mm.InputError as error:
            assert ("No space left" in str(error), contents(out)) == (True, before)  # noqa: PT017
        else:
            break
    assert k > 6


def test_a_process_that_dies_among_the_renames_leaves_the_earlier_study(out):
    before = contents(out)
    script = f"""
import os, pathlib
from margin_models.utils import staged_writes
def dying(source, target, replace=os.replace):
    os._exit(9) if target.name == "results.json" else replace(source, target)
os.replace = dying
out = pathlib.Path({str(out)!r})
with staged_writes.locked(out):
    new = dict.fromkeys(["predictions.csv", "results.json"], b"")
    staged_writes.swap(out, new, ["predictions.csv"], {{}})
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert len(mm.load_study(out).predictions) == 10
    assert contents(out) == before


def test_runs_at_once_leave_one_whole_study(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda C: mm.run(FIRST | {"C": C}, out=tmp_path), range(1, 5)))
    ledger = Ledger(tmp_path, read_ledger(tmp_path), [])
    assert all(ledger.holds(*entry) for entry in ledger.files.items())
    assert contents(tmp_path).keys() == {*ledger.files, ".written.json"}


@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("change", [lambda lines: lines[:5], lambda lines: [lines[0], *lines[:0:-1]]])
def test_changed_predictions_are_refused_by_name(out, tmp_path, is_released, change):
    folder = shutil.copytree(RELEASED, tmp_path / "old") if is_released else out
    file = folder / "predictions.csv"
    file.write_bytes(b"".join(change(file.read_bytes().splitlines(keepends=True))))
    with pytest.raises(mm.InputError, match=r"predictions\.csv: this is not as it was written"):
        mm.load_study(folder)
    file.unlink()
    assert mm.load_study(folder).predictions.empty


def test_predictions_that_cannot_be_checked_are_said_to_be(tmp_path):
    old = shutil.copytree(RELEASED, tmp_path / "old", ignore=shutil.ignore_patterns(".written.json"))
    assert "cannot be checked" in mm.load_study(old).warnings[-1]


def test_a_model_replaces_a_model_and_nothing_else(cli, write, tmp_path):
    data, test = write("rows.csv", ROWS), write("test.csv", as_csv(*overlapping(n=20, seed=5)))
    for _ in range(2):
        assert cli("solve", data, "--save", tmp_path / "m").status == 0
    before = contents(tmp_path)
    for file in (data, test, tmp_path):
        run = cli("solve", data, "--test", test, "--save", file)
        assert (run.status, run.out, "another name" in run.err) == (2, "", True)
        with pytest.raises(mm.InputError, match="another name"):
            mm.load_result(tmp_path / "m").save(file)
    assert contents(tmp_path) == before


def test_a_folder_holds_no_absolute_path_and_still_reproduces(tmp_path, cli):
    home = tmp_path / "my privatë place"
    (home / "other").mkdir(parents=True)
    (home / "rows.csv").write_text(ROWS)
    for folder in (home, home / "other"):
        (folder / "mine.py").write_text(
            "import margin_models as mm\n"
            "def svm(X, y, C): return mm.soft_margin(X, y, C=C)\n"
            "def lost(X, y): open(__file__ + '.absent')\n"
            "def hits(y, predicted): return (y == predicted).mean()\n"
        )
    assert cli("init", home / "rows.csv", "--out", home / "p.yaml").status == 0
    (home / "p.yaml").write_text(
        (home / "p.yaml").read_text("utf-8").partition("models:")[0]
        + f"# as in {home}/notes.txt\nC: 1\nselect: {{folds: 2, metric: {home}/mine.py:hits}}\nformulation:\n"
        + f"- {home}/mine.py:svm\n- '{home}//other/mine.py:svm'\n- >-\n  {home}/mine.py:lost\n",
        "utf-8",
    )
    assert cli("run", home / "p.yaml", "--out", home / "out", "--allow-code").status == 0
    assert "mine.py.absent" in mm.load_study(home / "out").rows[2].message
    files = [file for file in (home / "out").rglob("*") if file.is_file()]
    assert [file for file in files if tmp_path.name.encode() in file.read_bytes()] == []
    assert b"file:" not in (home / "out/reproduce/problem.yaml").read_bytes()
    found = mm.reproduce((home / "out").rename(tmp_path / "alone"), allow_code=True)
    assert (found.differences, found.notes) == ([], [])


def test_the_way_to_distant_data_does_not_spell_out_the_users_name(tmp_path, monkeypatch):
    (home := tmp_path / "alice").mkdir()
    monkeypatch.setenv("HOME", str(home))
    (home / "rows.csv").write_text(ROWS)
    mm.run({"data": home / "rows.csv"}, out=tmp_path / "out")
    assert not any(b"alice" in content for content in contents(tmp_path / "out").values())
    assert mm.reproduce(tmp_path / "out")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another machine"))
    with pytest.raises(mm.InputError, match=r"rows\.csv .* --data"):
        mm.reproduce(tmp_path / "out")
    assert mm.reproduce(tmp_path / "out", data=home)


def test_data_that_a_pickle_names_in_full_can_move(write, tmp_path):
    data = write("rows.csv", ROWS)
    problem = {"data": {"path": data, "test": 0.25}, "metrics": [lambda y, predicted: 1.0]}
    mm.run(problem, out=tmp_path / "out")
    data.rename(tmp_path / "out/rows.csv")
    assert mm.reproduce(tmp_path / "out", data=tmp_path / "out", allow_code=True)
    assert mm.reproduce(tmp_path / "out", problem, data=tmp_path / "out")


@pytest.mark.parametrize("text", ["sum(w) / 2 / n", "a /b/ c", "https://example.org/usr/a", "data/usr/a.csv"])
def test_only_paths_are_masked(text):
    assert masked_text(text) == text
