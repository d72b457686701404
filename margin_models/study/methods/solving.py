"""The solvers, what the certificate proved, and the versions."""

from collections import Counter
from collections.abc import Iterator

from ...backends import AUTO, BACKENDS
from ...errors import counted
from ...results.result import Status
from ..overview.cases import Finished
from ..overview.fits import failure, has_an_answer
from ..overview.wording import joined, number, written
from ..rows import Row, grouped

_MOST_SOLVERS = 40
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


def on_the_solving(study: Finished) -> Iterator[str]:
    rows = [row for row in study.rows if not row.estimator and row.status != Status.UNSUPPORTED]
    if rows:
        yield from _solvers(study, rows)
        yield from _certificate(rows)
        yield from _certified_folds(study)
    if failure(study.rows):
        yield "No fit gave a model."
    elif any(row.estimator and has_an_answer(row) for row in study.rows):
        yield "Estimators were fitted by their own methods, and have no certificate."
    yield _versions(study, rows)


def _solvers(study: Finished, rows: list[Row]) -> Iterator[str]:
    by_solver = grouped(rows, lambda row: row.solver)
    described = [_solver(name, its_rows) for name, its_rows in by_solver.items()]
    subject = "The solver was" if len(described) == 1 else "The solvers were"
    yield f"{subject} {joined(described, most=_MOST_SOLVERS)}."
    for field, unit in (("max_iter", "iterations"), ("time_limit", "seconds")):
        if limits := [row[field] for row in rows if row[field]]:
            which = "A solve was" if len(limits) == len(rows) else "Some solves were"
            yield f"{which} limited to {joined(map(written, limits), 'or')} {unit}."
    if len(by_solver) > 1:
        machine = study.about["hardware"]
        repeats = {grid["repeats"] for grid in study.about.get("grids", {}).values()}
        medians = f", and are medians of {joined(repeats, 'or')} runs" if repeats and all(repeats) else ""
        yield (
            f"Times leave out the certificate's checks{medians}; the processor was {machine['processor']}, "
            f"with {counted(machine['cores'], 'core')}."
        )


def _solver(name: str, rows: list[Row]) -> str:
    if name == AUTO:
        algorithms = [row.algorithm for row in rows if row.algorithm]
        return (
            f"chosen automatically ({joined(algorithms, 'or', _MOST_SOLVERS)})"
            if algorithms
            else "chosen automatically"
        )
    pairs = (pair for row in rows for pair in (row.solver_options or {}).items())
    options = [
        f"{key} = {joined((written(value) for _, value in of_key), 'or', _MOST_SOLVERS)}"
        for key, of_key in grouped(pairs, lambda pair: pair[0]).items()
    ]
    return f"{name} ({'; '.join(options)})" if options else name


def _certificate(rows: list[Row]) -> Iterator[str]:
    yield (
        "Each answer was checked against the training data by a certificate that relies on no solver's word, "
        "and bounds the optimum from above and below."
    )
    statuses = Counter(row.status for row in rows)
    outcomes = []
    optimal = [row for row in rows if row.status == Status.OPTIMAL]
    if bounded := [row for row in optimal if row.formulation != "separability"]:
        tolerances = joined((number(row.tol, digits=3) for row in bounded), "or")
        were = "was" if len(bounded) == 1 else "were"
        count = "all" if len(bounded) == len(rows) > 1 else f"{len(bounded):,}"
        outcomes.append(f"{count} {were} proven optimal to a relative gap of at most {tolerances}")
    if separators := len(optimal) - len(bounded):
        outcomes.append(f"{separators:,} gave a proven separator")
    outcomes += [f"{statuses[status]:,} {words}" for status, words in _OUTCOMES.items() if statuses[status]]
    yield f"Of {counted(len(rows), 'fit')} to all the training rows, {joined(outcomes)}."


def _certified_folds(study: Finished) -> Iterator[str]:
    estimators = {row.model for row in study.rows if row.estimator}
    records = [record for record in study.comparison if record.name not in estimators]
    doubtful = [record.name for record in records if not record.certified]
    if doubtful:
        yield f"For {joined(doubtful)}, not every fit behind the cross-validated scores was certified."
    elif records:
        yield "Every fit behind these models' cross-validated scores was certified optimal."


def _versions(study: Finished, rows: list[Row]) -> str:
    used = " ".join({f"{row.solver} {row.algorithm}".lower() for row in rows})
    names = dict(_PACKAGES)
    for name, backend in BACKENDS.items():
        if backend.module and name in used:
            names.setdefault(backend.module, backend.module)
    versions = study.about["versions"]
    packages = [f"{title} {versions[name]}" for name, title in names.items() if name in versions]
    return f"The software was {joined(packages, most=len(packages))}."
