"""A study stops if its held-out rows are not really new, and honest data passes."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import margin_models as mm
from margin_models.data.generators import GENERATORS
from margin_models.data.leaks import require_no_leak
from margin_models.data.options import BUILTINS, LeakError
from margin_models.study.config.plan import make_plan
from margin_models.study.config.source import Source

FOLDS = {"evaluate": {"folds": 3}}


def table(rows=60, seed=0):
    """Its labels are noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    return frame.assign(ill=random.permutation(np.arange(rows) % 2))


def visits(name="patient_id", spelling=int):
    frame = table().loc[np.arange(60).repeat(5)]
    frame[list("abcd")] += 0.02 * np.random.default_rng(1).normal(size=(300, 4))
    frame.insert(0, name, list(map(spelling, frame.index)))
    return frame.reset_index(drop=True)


def counted_rows(values, name="record"):
    frame = table(len(values)).sort_values("ill")
    frame.insert(2, name, values)
    return frame.reset_index(drop=True)


def planned(data, **keys):
    return make_plan(Source({"data": data, "C": 1, **keys}), allow_code=False)


def refusal(data, **keys):
    with pytest.raises(mm.InputError) as error:
        planned(data, **keys)
    return str(error.value)


def leaks(X, y=None, **options):
    try:
        require_no_leak(mm.load(X=X, y=y, **options), has_folds=True)
    except LeakError:
        return True
    return False


@pytest.fixture
def saved(write):
    return lambda frame, name="train.csv", **how: write(name, frame.to_csv(index=False, **how))


@pytest.mark.parametrize(
    "name", ["patient_id", "PatientID", "subject", "Sample code number", "MRN", "speaker", "userid", "Pt #"]
)
@pytest.mark.parametrize("spelling", [int, "s{}".format])
def test_an_id_is_known_by_its_name(name, spelling):
    frame = table(120).assign(**{name: [spelling(row // 3) for row in range(120)]})
    message = refusal({"X": frame, "label": "ill", "ignore": [name]}, **FOLDS)
    assert name in message
    assert "`groups: " in message


@pytest.mark.parametrize(
    "spelling", [int, lambda k: 7919 * k % 1009, "P{:03}".format, lambda k: "x" * (k + 1)]
)
@pytest.mark.parametrize(
    "options", [{"categorical": ["chart"]}, {"ignore": ["chart"]}, {"columns": {"z": "chart"}}]
)
def test_an_id_is_known_by_its_shape(saved, spelling, options):
    assert "`groups: chart`" in refusal({"path": saved(visits("chart", spelling)), **options}, **FOLDS)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient", np.repeat(["Ann", "Bob", "Cy", "Di", "Ed"], 30)),
        ("PatientID", np.repeat(np.arange(700, 730), 3)),
        ("chart", np.repeat([f"P-{k:03}" for k in range(30)], 4)),
        ("chart", np.repeat([f"{k * 2654435761:012x}" for k in range(1, 31)], 4)),
    ],
)
def test_a_few_subjects_or_codes_are_enough(name, values):
    assert leaks(table(len(values)).assign(**{name: values}), label="ill", categorical="onehot")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("country", np.repeat([f"{first}{second}land" for first in "ABCDEFGH" for second in "aeiou"], 3)),
        ("purpose", np.repeat([f"A4{k}" for k in range(11)], 90)),
        ("size", np.repeat([f"{k}-{k + 4}" for k in range(0, 55, 5)], 10)),
        ("month", np.repeat(["jan", "feb", "mar", "apr", "may"], 10)),
        ("patient_type", np.repeat(["in", "out", "day", "home"], 10)),
        ("patients", np.arange(60) % 12),
        ("subject", np.repeat(["art", "history", "physics", "music"], 10)),
    ],
)
def test_ordinary_categories_are_no_ids(name, values):
    assert not leaks(table(len(values)).assign(**{name: values}), label="ill", categorical="onehot")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_id_in_a_matrix_is_found_even_if_the_rows_are_sorted_by_label(form):
    frame = visits().sort_values(["ill", "patient_id"]).assign(patient_id=np.arange(300) // 5)
    data = {"X": form(frame.to_numpy()[:, :-1]), "y": frame.ill}
    assert "feature 1 looks like a subject's id" in refusal(data, **FOLDS)


@pytest.mark.parametrize("name", ["patient_id", None])
def test_an_id_in_the_index_is_found_and_can_be_the_groups(name):
    frame = visits().set_index("patient_id").rename_axis(name)
    data = {"X": frame[list("abcd")], "y": frame.ill}
    assert f"`groups: {name or 'index'}`" in refusal(data, **FOLDS)
    (read,) = planned(data | {"groups": name or "index"}, **FOLDS).datasets.values()
    assert np.array_equal(read.groups, frame.index)


def test_every_way_of_holding_out_is_stopped_and_no_other_study():
    data = {"X": visits()}
    for keys in ({"select": {"folds": 3}}, {"evaluate": {"folds": "loo"}}):
        assert "patient_id" in refusal(data, **keys)
    assert "patient_id" in refusal(data | {"test": 0.3})
    assert "patient_id" in refusal(mm.load(**data, test=0.3, scale="standard"))
    assert planned(data).warnings == []


def test_groups_must_hold_whole_subjects():
    frame = visits().assign(ward=np.arange(300) // 50, day=np.arange(300) % 5)
    assert not leaks(frame, label="ill", groups="ward")
    assert leaks(frame, label="ill", groups="day")
    assert leaks(frame, label="ill", groups="duplicates")
    assert not leaks(frame, label="ill", groups="day", allow="subjects")


@pytest.mark.parametrize("spelling", [int, "P{}".format])
@pytest.mark.parametrize("options", [{"groups": "patient_id"}, {"ignore": ["patient_id"]}])
def test_a_test_file_may_not_share_subjects(saved, spelling, options):
    frame = visits(spelling=spelling)
    shared = {"path": saved(frame[:202]), "test": saved(frame[202:], "test.csv"), **options}
    assert "('patient_id') has 1 value in both" in refusal(shared)
    assert planned(shared | {"allow": "overlap"}).steps
    assert planned({"path": saved(frame[:200]), "test": saved(frame[200:], "test.csv"), **options}).steps


def test_two_files_may_each_number_their_rows(saved):
    train, test = (table(seed=seed).rename_axis("id").reset_index() for seed in (0, 1))
    assert planned({"path": saved(train), "test": saved(test, "test.csv"), "ignore": "id"}).steps


@pytest.mark.parametrize(
    "test", [table(), table().sample(frac=1, random_state=0), pd.concat([table()[:20], table(40, 1)])]
)
def test_a_test_file_may_not_be_the_training_rows(saved, test):
    data = {"path": saved(table()), "test": saved(test, "test.csv")}
    assert "are also training rows" in refusal(data)
    assert planned(data | {"groups": "none"}).steps


def test_a_short_excerpt_as_test_file_is_said_to_be_one(saved):
    plan = planned({"path": saved(table(400)), "test": saved(table(400)[:10], "test.csv")})
    assert "10 of the test file's 10 rows are also training rows" in plan.warnings[0]


COLUMNS = {
    "measurements": lambda random, n: random.normal(size=(n, 2)),
    "twelve bits": lambda random, n: random.integers(0, 2, (n, 12)),
    "ratings": lambda random, n: random.integers(1, 6, (n, 6)),
    "text": lambda random, n: sparse.random_array((n, 5000), density=0.002, rng=random, format="csr"),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("copying", ["twice", "oversampled"])
def test_copies_are_found(kind, copying):
    random = np.random.default_rng(0)
    X, y = COLUMNS[kind](random, 200), np.arange(200) < 25
    rows = np.r_[np.arange(200), np.arange(200) if copying == "twice" else random.choice(25, 150)]
    assert leaks(X[rows], y[rows])
    assert not leaks(X[rows], y[rows], groups="duplicates")
    assert not leaks(X, y)


def test_equal_rows_stay_together_and_the_methods_say_so(tmp_path):
    data = {"X": pd.concat([table()] * 3)}
    assert "`groups: duplicates`" in refusal(data, **FOLDS)
    keys = {"formulation": "kernel_dual", "kernel": "rbf", "C": 1000, "evaluate": {"folds": 5}}
    scores = {}
    for word, said in (("duplicates", "equal features formed a group"), ("none", "taken to be independent")):
        study = mm.run({"data": data | {"groups": word}, **keys}, out=tmp_path / word)
        scores[word] = study.comparison[0]["mean"]
        assert said in (tmp_path / word / "methods.txt").read_text()
    assert scores["duplicates"] < 0.7 < 0.85 < scores["none"]


def test_a_column_that_is_called_none_is_still_a_column():
    frame = pd.concat([table().assign(none=np.arange(60) % 4)] * 3)
    data = mm.load(X=frame, label="ill", groups="none")
    assert np.array_equal(data.groups, frame.none)
    assert "means the column" in data.notes[0]
    (variant,) = planned({"X": frame, "label": "ill", "groups": "none"}).variants.values()
    assert variant.options.groups == 6
    message = refusal({"X": frame, "label": "ill"}, **FOLDS)
    assert "`allow: [copies]`" in message
    assert "groups: none" not in message


@pytest.mark.parametrize("values", [np.arange(80), 5000 - 10 * np.arange(80), np.arange(80) / 2])
@pytest.mark.parametrize("kept", [1, 0.7])
def test_a_counter_is_found_after_rows_are_shuffled_or_dropped(values, kept):
    data = {"X": counted_rows(values).sample(frac=kept, random_state=0)}
    assert "`ignore: [record]`" in refusal(data | {"groups": "none"}, **FOLDS)
    assert planned(data | {"ignore": "record"}, **FOLDS).steps
    assert planned(data | {"allow": "counter"}, **FOLDS).steps


def test_a_counter_in_libsvms_format_is_named_by_its_index(write):
    lines = [f"{row.ill} 1:{row.a} 2:{row.record}\n" for row in counted_rows(range(60)).itertuples()]
    assert "`ignore: [2]`" in refusal(write("sorted.libsvm", "".join(lines)), **FOLDS)


def dose_grid(random, n):
    return np.array([(dose, hours) for dose in range(10) for hours in (1, 2, 4, 8)] * (n // 40), float)


def with_first(name, values):
    return lambda random, n: pd.DataFrame({name: values(random, n), "b": random.normal(size=n)})


HONEST = {
    "bits": lambda random, n: random.integers(0, 2, (n, random.integers(2, 12))),
    "linked bits": lambda random, n: (random.random((n, 1)) < 0.5) ^ (random.random((n, 10)) < 0.1),
    "ratings": lambda random, n: (random.normal(3, 1, (n, 1)) + random.normal(0, 0.6, (n, 5))).round(),
    "skewed counts": lambda random, n: random.poisson(random.lognormal(-1, 1.5, (n, 1)), (n, 5)),
    "one-hot": lambda random, n: np.hstack([np.eye(k)[random.integers(0, k, n)] for k in (6, 3, 4)]),
    "short texts": lambda random, n: sparse.csr_array(
        np.eye(300)[random.zipf(1.6, (n, 3)) % 300].sum(axis=1)
    ),
    "age, its square and sex": lambda random, n: np.c_[
        (age := random.integers(20, 70, n)), age**2, random.integers(0, 2, n)
    ],
    "dose grid": dose_grid,
    "dose and its logarithm": lambda random, n: np.c_[(dose := 1 + np.arange(n) // 4), np.log(dose)],
    "age": with_first("x", lambda random, n: random.integers(18, 90, n)),
    "years": with_first("year", lambda random, n: 1900 + np.arange(n)),
    "sorted measurements": with_first("x", lambda random, n: np.sort(random.normal(0, 3000, n).round())),
    "even steps": with_first("x", lambda random, n: np.linspace(0, 1, n)),
}


@pytest.mark.parametrize("kind", HONEST)
@pytest.mark.parametrize("noise", [0, 1])
def test_honest_tables_pass(kind, noise):
    random = np.random.default_rng(0)
    for n in (40, 80, 200, 1000):
        X = HONEST[kind](random, n)
        first = (X.toarray() if sparse.issparse(X) else np.asarray(X, float))[:, :2] @ [1, 0.5]
        score = first + noise * first.std() * random.normal(size=n)
        assert not leaks(X, score > score.mean()), n


def test_the_bundled_and_generated_sets_pass():
    for source in [*({"builtin": name} for name in BUILTINS), *({"generate": name} for name in GENERATORS)]:
        assert require_no_leak(mm.load(**source, test=0.25), has_folds=True) == []


@pytest.mark.slow
def test_the_public_sets_pass(public):
    options = {
        "wdbc.data": [{"label": 2}, {"label": 2, "ignore": 1}],
        "breast-cancer-wisconsin.data": [{"missing": "drop"}, {"missing": "median", "ignore": 1}],
        "breast-cancer": [{}, {"ignore": 1}],
        "credit-g.arff": [{"categorical": "onehot"}],
        "vote.arff": [{"categorical": "onehot", "missing": way} for way in ("drop", "median")],
        "colon-cancer.txt": [{"label": "first"}],
        "a1a": [{"test": public / "libsvm/a9a.t"}],
        "a9a": [{"test": public / "libsvm/a9a.t"}],
        "svmguide1": [{"test": public / "libsvm/svmguide1.t"}],
        "svmguide3.t.csv": [],  # It has one class.
    }
    files = [file for folder in ("arff", "libsvm", "uci", "wide") for file in (public / folder).iterdir()]
    for file in [*files, public / "esl/mixture.txt"]:
        for given in options.get(file.name, [{}]):
            assert require_no_leak(mm.load(file, **given), has_folds=True) == [], file


@pytest.mark.parametrize(
    ("frame", "lines"),
    [
        (visits(), ["groups: patient_id"]),
        (visits(spelling="P{}".format), ["groups: patient_id"]),
        (visits("Patient No.")[:30], ["groups: 1"]),
        (pd.concat([table()] * 2), ["groups: duplicates"]),
        (
            pd.concat([table()] * 2).reset_index(drop=True).rename_axis("row").reset_index(),
            ["ignore: [row]", "groups: duplicates"],
        ),
    ],
)
def test_init_writes_the_line_and_its_file_runs(cli, saved, tmp_path, frame, lines):
    file = tmp_path / "problem.yaml"
    assert cli("init", saved(frame), "--out", file).status == 0
    assert all(f"\n  {line}\n" in file.read_text() for line in lines)
    file.write_text(file.read_text().replace("C: auto", "C: 1"))
    assert mm.run(file).selected


def test_the_command_line_has_the_way_on(cli, saved):
    command = ("solve", saved(counted_rows(range(60))), "--test", "0.3")
    assert "--allow counter" in " ".join(cli(*command).err.split())
    assert cli(*command, "--allow", "counter").status == 0
