"""Whether a user's code still answers as it did in an unfinished run. Only running it again can tell."""

from typing import Any, NamedTuple

import numpy as np

from ..code import Code
from ..outcome import Outcome
from ..row_fields import TIMES
from ..tasks import Task
from .keys import users_code_in
from .store import Stored

_SAME = 1e-6  # Another number of threads rounds differently.
_NOT_ANSWERS = (*TIMES, "timing", "message", "gap", "lower_bound", "upper_bound")


class Trust(NamedTuple):
    """What one solve that agrees can vouch for."""

    code: Code
    run: str  # Each unfinished run may have met other files.
    has_classifier: bool  # Without one, no metric was called.


def trusts_needed(task: Task, stored: Stored) -> set[Trust]:
    return {Trust(code, stored.run, stored.outcome.first_scores is not None) for code in users_code_in(task)}


def agree(then: Outcome, now: Outcome) -> bool:
    def answers(outcome: Outcome) -> dict[str, Any]:
        row = {field: value for field, value in outcome.row.items() if field not in _NOT_ANSWERS}
        return {"row": row, "scores": outcome.scores, "first_scores": outcome.first_scores}

    return _same(answers(then), answers(now))


def _same(then: Any, now: Any) -> bool:
    if isinstance(then, dict) and isinstance(now, dict):
        return then.keys() == now.keys() and all(_same(then[key], now[key]) for key in then)
    if not (isinstance(then, float | list) and isinstance(now, float | list)):
        return then == now
    size = np.abs(np.nan_to_num(then, posinf=0, neginf=0)).max(initial=0)
    return np.shape(then) == np.shape(now) and np.allclose(then, now, 0, _SAME * size, equal_nan=True)
