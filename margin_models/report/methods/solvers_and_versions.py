"""The solvers, what the certificate proved, and the versions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import counted
from ...results.result import Status
from ...solvers import AUTO, BACKENDS
from ...solvers.auto import POLISH_ITERATIONS
from ...study.record import StudyRecord
from ...study.record_types import AboutGrid
from ...study.rows import Row, grouped
from ..statuses import estimators_without_solves, failure, has_an_answer, on_estimator_solves
from ..wording import joined, sentence, written

_MOST_VALUES = 40
_PACKAGES = {
    "margin-models": "margin-models",
    "python": "Python",
    "cvxpy": "CVXPY",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "scikit-learn": "scikit-learn",
}
_OUTCOMES = {
    Status.NOT_SEPARABLE: "proved that no hyperplane separates the classes",
    Status.NO_MINIMIZER: "proved that the objective has no minimiser",
    Status.INACCURATE: "ended with a wider gap",
    Status.LIMIT: "reached a limit on time or iterations",
    Status.UNCERTIFIED: "had no proven bound",
    Status.FAILED: "failed",
}


class _Pairing(NamedTuple):
    model: str
    solver: str


def on_the_solving(study: StudyRecord) -> Iterator[str]:
    rows = [row for row in study.rows if not row.estimator and row.status != Status.UNSUPPORTED]
    if rows:
        yield from _solvers(rows)
        yield from _settings(study, rows)
        yield from _timing(study, rows)
        yield from _certificate(rows, study.about["grids"])
        yield from _certified_folds(study)
    if failure(study.rows):
        yield "No fit gave a model."
    elif of_solves := on_estimator_solves(study.rows):
        if names := estimators_without_solves(study.rows):
            yield f"Estimators ({joined(names)}) were fitted by their own methods, and have no certificate."
        yield from of_solves
    elif estimators_without_solves(study.rows):
        yield "Estimators were fitted by their own methods, and have no certificate."
    yield _versions(study, rows)


def has_penalised_intercept(row: Row) -> bool:
    """Whether its solver penalised b, which its model does not."""
    backend = BACKENDS.get(row.solver)
    return bool(row.intercept and backend and backend.penalises_intercept(row.solver_options or {}))


def _solvers(rows: list[Row]) -> Iterator[str]:
    names = list(dict.fromkeys(row.solver for row in rows))
    if names == [AUTO]:
        yield "The solver was chosen automatically."
    else:
        titles = [f"{AUTO} (an automatic choice)" if name == AUTO else name for name in names]
        subject = "The solver was" if len(names) == 1 else "The solvers were"
        yield f"{subject} {joined(titles, most=len(titles))}."
    # A fit's account of its algorithms may have several parts, so a list of them would not read.
    algorithms = Counter(row.algorithm for row in rows if row.solver == AUTO and has_an_answer(row))
    if len(algorithms) == 1:
        yield f"That choice was '{next(iter(algorithms))}'."
    elif algorithms:
        ((commonest, count),) = algorithms.most_common(1)
        yield (
            f"That choice was '{commonest}' in {count:,} of {algorithms.total():,} fits, "
            "and the results record it for each."
        )


def _settings(study: StudyRecord, rows: list[Row]) -> Iterator[str]:
    """Each is said once, with the solvers or the models that it holds for."""
    runs = grouped(rows, lambda row: _Pairing(row.model, row.solver))
    grids = study.about["grids"]
    # Where all share one, the count of optimal fits gives it.
    with_tolerance = len({row.tol for row in rows}) > 1 or all(row.status != Status.OPTIMAL for row in rows)
    said = [
        (run, clause)
        for run, its_rows in runs.items()
        for clause in (*_limits(its_rows, with_tolerance), *_procedure(its_rows, grids[run.model]))
    ]
    for clause, pairs in grouped(said, lambda pair: pair[1]).items():
        yield sentence(_scope([run for run, _ in pairs], list(runs)) + clause)


def _scope(some: list[_Pairing], runs: list[_Pairing]) -> str:
    if some == runs:
        return ""
    solvers = [run.solver for run in some]
    if some == [run for run in runs if run.solver in solvers]:
        return f"with {joined(solvers, most=len(some))}, "
    models = [run.model for run in some]
    if some == [run for run in runs if run.model in models]:
        return f"for {joined(models, most=len(some))}, "
    return f"for {joined((f'{run.model} with {run.solver}' for run in some), most=len(some))}, "


def _either(values: Iterable[object]) -> str:
    return joined(map(written, values), "or", _MOST_VALUES)


def _limits(rows: list[Row], with_tolerance: bool) -> Iterator[str]:
    bounded = [row for row in rows if row.formulation != "separability"]
    if bounded and with_tolerance:
        yield f"the tolerance on the relative gap was {_either(row.tol for row in bounded)}"
    for field, unit in (("max_iter", "iteration"), ("time_limit", "second")):
        if limits := [row[field] for row in rows if row[field]]:
            yield f"a solve was limited to {_either(limits)} {unit}{'' if set(limits) == {1} else 's'}"
    pairs = (pair for row in rows for pair in (row.solver_options or {}).items())
    for key, of_key in grouped(pairs, lambda pair: pair[0]).items():
        yield f"the option {key} was {_either(value for _, value in of_key)}"


def _procedure(rows: list[Row], grid: AboutGrid) -> Iterator[str]:
    if grid["abs_tol"]:
        yield f"the tolerance on the absolute gap was {written(grid['abs_tol'])}"
    if raw := sum(row.condition is False for row in rows):
        how = "without" if raw == len(rows) else "both with and without"
        yield f"each problem was solved {how} the conditioning that rescales it for a general solver"
    if any(row.warm_start is False for row in rows):
        yield "each value of the grid was solved from nothing, with no warm start"
    if any(map(has_penalised_intercept, rows)):
        yield (
            "the solver also penalised the intercept, as LIBLINEAR does, so it solved a variant of the "
            "stated problem, and its answers were judged on the stated one"
        )
    if grid["polish"] and rows[0].solver not in (AUTO, "native") and not all(row.formula for row in rows):
        yield (
            f"each answer was polished by up to {POLISH_ITERATIONS} steps of the native solver, "
            "if the model is one that it solves"
        )
    if repeats := grid["repeats"]:
        yield f"each time is the median of {counted(repeats, 'run')}, after a warm-up"


def _timing(study: StudyRecord, rows: list[Row]) -> Iterator[str]:
    if len({row.solver for row in rows}) > 1:
        machine = study.about["hardware"]
        yield (
            f"Times leave out the certificate's checks; the processor was {machine['processor']}, "
            f"with {counted(machine['cores'] or 1, 'core')}."
        )


def _certificate(rows: list[Row], grids: dict[str, AboutGrid]) -> Iterator[str]:
    yield (
        "Each answer was checked against the training data by a certificate that relies on no solver's word, "
        "and bounds the optimum from above and below."
    )
    statuses = Counter(row.status for row in rows)
    outcomes = []
    optimal = [row for row in rows if row.status == Status.OPTIMAL]
    if bounded := [row for row in optimal if row.formulation != "separability"]:
        tolerances = _either(row.tol for row in bounded)
        if absolute := [grids[row.model]["abs_tol"] for row in bounded if grids[row.model]["abs_tol"]]:
            tolerances += f", or an absolute gap of at most {_either(absolute)}"
        were = "was" if len(bounded) == 1 else "were"
        count = "all" if len(bounded) == len(rows) > 1 else f"{len(bounded):,}"
        outcomes.append(f"{count} {were} proven optimal to a relative gap of at most {tolerances}")
    if separators := len(optimal) - len(bounded):
        outcomes.append(f"{separators:,} gave a proven separator")
    outcomes += [f"{statuses[status]:,} {words}" for status, words in _OUTCOMES.items() if statuses[status]]
    yield f"Of {counted(len(rows), 'fit')} to all the training rows, {joined(outcomes)}."


def _certified_folds(study: StudyRecord) -> Iterator[str]:
    estimators = {row.model for row in study.rows if row.estimator}
    records = [record for record in study.comparison if record.name not in estimators]
    doubtful = [record.name for record in records if not record.certified]
    if doubtful:
        yield f"For {joined(doubtful)}, not every fit behind the cross-validated scores was certified."
    elif records:
        yield "Every fit behind these models' cross-validated scores was certified optimal."


def _versions(study: StudyRecord, rows: list[Row]) -> str:
    solvers = {row.solver for row in rows}
    by_auto = {package for row in rows for package in row.auto_packages or ()}
    names = dict(_PACKAGES)
    for name, backend in BACKENDS.items():
        if backend.module and (name in solvers or backend.module in by_auto):
            names.setdefault(backend.module, backend.module)
    versions = study.about["versions"]
    packages = [f"{title} {versions[name]}" for name, title in names.items() if name in versions]
    return f"The software was {joined(packages, most=len(packages))}."
