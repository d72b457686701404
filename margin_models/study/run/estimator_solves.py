"""The solves that estimators make while they are fitted, gathered for their rows."""

from collections import defaultdict

from ...results.solver_status import SolverStatus
from ...solving.solve_count import SolveCount
from ...utils.json_formats import digest
from ..outcome import Outcome
from ..tasks import Fold, Task
from .keys import key_of

Split = tuple[Fold | None, Fold | None]  # the outer fold and the inner one that a fit holds out
_ALL_ROWS: Split = (None, None)


def solve_fields(count: SolveCount, prefix: str = "") -> dict[str, int]:
    if not count.solves:
        return {}
    return {f"{prefix}solves": count.solves, f"{prefix}solves_certified": count.certified}


def _setting_of(task: Task) -> str:
    return digest([task.data, task.scale, key_of(task.model)])


class EstimatorSolves:
    def __init__(self) -> None:
        self._counts: dict[str, dict[Split, SolveCount]] = defaultdict(dict)  # by setting
        self._solving: set[str] = set()  # the settings that were seen to solve

    def add(self, task: Task, outcome: Outcome) -> None:
        """A fit may be made again, for its model or its scores. The worst of its runs stands for it."""
        setting = _setting_of(task)
        count = SolveCount(outcome.row.get("solves", 0), outcome.row.get("solves_certified", 0))
        if count.solves:
            self._solving.add(setting)
        if outcome.row.get("solver_status") == SolverStatus.CRASHED:
            # Its count is lost, and must not pass for a proof.
            count = SolveCount(solves=1, certified=0)
        counts = self._counts[setting]
        split = task.outer and task.outer.unscored, task.fold and task.fold.unscored
        if split not in counts or count.uncertified > counts[split].uncertified:
            counts[split] = count

    def fields_of(self, task: Task) -> dict[str, int]:
        """Those of the row that `task` fits."""
        setting = _setting_of(task)
        if setting not in self._solving:
            return {}
        counts = self._counts[setting]
        in_folds = sum((count for split, count in counts.items() if split != _ALL_ROWS), SolveCount())
        return solve_fields(counts[_ALL_ROWS]) | solve_fields(in_folds, prefix="fold_")
