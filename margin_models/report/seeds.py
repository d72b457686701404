"""A study's fits without the repetition that its seeds bring."""

from collections import Counter

from ..results.result import TRUSTED
from ..study.averages import mean_over_seeds, median_over_seeds
from ..study.record import StudyRecord
from ..study.rows import Row, grouped, is_a_seed
from .cases import cases_by_variant, cases_of

_AVERAGED = ("cv_score", "margin", "angle", "distance")
_FITTED_TO_DATA = ("log10_C", "log10_lambda")


def most_seeds(study: StudyRecord) -> int:
    return max(case.seeds for case in cases_of(study))


def of_the_first_seed(study: StudyRecord) -> list[Row]:
    """The fits with the first of the data's seeds, and the first of each solver's own."""
    first = {case.variants[0] for case in cases_of(study)}
    solver_seeds: dict[tuple[str, str], object] = {}

    def has_first_solver_seed(row: Row) -> bool:
        seeds = [value for key, value in (row.solver_options or {}).items() if is_a_seed(key)]
        return not seeds or solver_seeds.setdefault((row.model, row.solver), seeds) == seeds

    return [row for row in study.rows if row.data in first and has_first_solver_seed(row)]


def repeats(study: StudyRecord) -> list[list[Row]]:
    """The fits that differ only in their data's seed. Each seed has the same plan, so their places agree."""
    case_of = cases_by_variant(study)
    met: Counter[tuple[str, str]] = Counter()

    def place(row: Row) -> object:
        met[row.data, row.model] += 1
        return case_of[row.data], row.model, met[row.data, row.model]

    return list(grouped(study.rows, place).values())


def typical_rows(study: StudyRecord) -> list[Row]:
    """One for each of `repeats`, with its case's title as `data`. `cv_se` is then the seeds' deviation."""
    case_of = cases_by_variant(study)
    return [Row(_typical(rows) | {"data": case_of[rows[0].data].title}) for rows in repeats(study)]


def _typical(rows: list[Row]) -> Row:
    if len(rows) == 1:
        return rows[0]
    typical = Row(rows[0])
    typical["status"] = next((row.status for row in rows if row.status not in TRUSTED), typical.status)
    for fields, average in ((_AVERAGED, mean_over_seeds), (_FITTED_TO_DATA, median_over_seeds)):
        for field in fields:
            typical[field] = average(row[field] for row in rows).value
    typical["cv_se"] = mean_over_seeds(row.cv_score for row in rows).deviation or 0.0
    typical["selected"] = 2 * sum(bool(row.selected) for row in rows) > len(rows)
    return typical
