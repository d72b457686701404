"""How the fits went. A fit is one line of the results: a model with one setting, by one solver."""

from collections import Counter

from ..errors import counted
from ..results.result import CERTIFIED, Status
from ..solving.solve_count import SolveCount
from ..study.rows import Row, grouped, solves_of
from .wording import joined

_MOST_REASONS = 3


def has_an_answer(row: Row) -> bool:
    """A classifier, or a proof that there is none."""
    return row.train_accuracy is not None or row.status in CERTIFIED


def passes_strict(row: Row) -> bool:
    """An estimator passes by its solves, if it makes any. A fit that did not run is not held to a proof."""
    if row.estimator and has_an_answer(row):
        return bool(row.solves) and not solves_of([row]).uncertified
    return row.status in (*CERTIFIED, Status.UNSUPPORTED)


def reasons(rows: list[Row]) -> list[str]:
    """Why fits have no answer. Each reason stands once, after the models or solvers that it concerns."""
    silent = (row for row in rows if row.message and not row.estimator and row.objective is None)
    failed = (row for row in rows if row.message and row.status in (Status.UNSUPPORTED, Status.FAILED))
    has_several_solvers = len({row.solver for row in rows if not row.estimator}) > 1

    def name_of(row: Row) -> str:
        return row.solver if has_several_solvers and not row.estimator else row.model

    by_message = grouped([*failed, *silent], lambda row: row.message)
    return [f"{joined(map(name_of, group))}: {text.rstrip('.')}." for text, group in by_message.items()]


def failure(rows: list[Row]) -> list[str]:
    """Empty unless everything failed."""
    if any(map(has_an_answer, rows)):
        return []
    statuses = joined((row.status for row in rows), "or")
    subject = (
        "The only fit gave no model" if len(rows) == 1 else f"None of the {len(rows):,} fits gave a model"
    )
    causes = reasons(rows)
    sentences = [f"{subject} (status: {statuses}).", *causes[:_MOST_REASONS]]
    if len(causes) > _MOST_REASONS:
        sentences.append(f"Each fit's `message` has its cause; there are {len(causes)} in all.")
    return sentences


def tally(rows: list[Row]) -> str:
    estimators = [row for row in rows if row.estimator]
    ran = [row for row in rows if not row.estimator and row.status != Status.UNSUPPORTED]
    fitted = list(filter(has_an_answer, estimators))
    sentences = []
    if names := estimators_without_solves(rows):
        sentences.append(f"Estimators ({joined(names)}) have no certificate.")
    sentences += on_estimator_solves(rows)
    if failed := len(estimators) - len(fitted):
        sentences.append(f"Of {counted(len(estimators), 'fit')} of estimators, {failed:,} failed.")
    if ran:
        sentences.append(_certified(ran, "other fit" if estimators else "fit"))
    if unsupported := len(rows) - len(estimators) - len(ran):
        sentences.append(f"Another {unsupported:,} did not run, since the solver cannot take the model.")
    return " ".join(sentences)


def estimators_without_solves(rows: list[Row]) -> list[str]:
    """The names of those that gave a model."""
    by_model = grouped((row for row in rows if row.estimator), lambda row: row.model)
    return [
        name for name, own in by_model.items() if any(map(has_an_answer, own)) and not solves_of(own).solves
    ]


def on_estimator_solves(rows: list[Row]) -> list[str]:
    by_model = grouped(rows, lambda row: row.model)
    counts = {name: count for name, own in by_model.items() if (count := solves_of(own)).solves}
    sentences = []
    for falls_short, names in grouped(counts, lambda name: counts[name].uncertified > 0).items():
        total = sum((counts[name] for name in names), SolveCount())
        if total.solves == 1:
            verdict = "and their only solve lacks one" if falls_short else "but their only solve has one"
        elif falls_short:
            lack = "lacks" if total.uncertified == 1 else "lack"
            verdict = f"and {total.uncertified:,} of their {total.solves:,} solves {lack} one"
        else:
            verdict = f"but each of their {total.solves:,} solves has one"
        sentences.append(f"Estimators ({joined(names)}) have no certificate as a whole, {verdict}.")
    if sentences:
        sentences.append("Only solves by margin-models in an estimator's own process are counted.")
    return sentences


def _counts(statuses: Counter[str]) -> str:
    return joined(f"{count:,} {status}" for status, count in statuses.most_common())


def _certified(rows: list[Row], noun: str) -> str:
    statuses = Counter(row.status for row in rows)
    certified = sum(count for status, count in statuses.items() if status in CERTIFIED)
    fits = counted(len(rows), noun)
    if len(statuses) > 1:
        if certified == len(rows):
            return f"All {fits} are certified: {_counts(statuses)}."
        others = _counts(Counter(row.status for row in rows if row.status not in CERTIFIED))
        if not certified:
            return f"None of the {fits} is certified: {others}."
        share = "1 is" if certified == 1 else f"{certified:,} are"
        return f"Of {fits}, {share} certified. The rest: {others}."
    (status,) = statuses
    if certified:
        return (
            f"The {noun} is certified {status}." if len(rows) == 1 else f"All {fits} are certified {status}."
        )
    subject = f"The {noun} is not" if len(rows) == 1 else f"None of the {fits} is"
    return f"{subject} certified (status: {status})."
