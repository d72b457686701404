"""What cross-validation needs of the data."""

import math

import numpy as np

from ...data import Dataset
from ...errors import InputError, counted
from ..scoring.folds import LOO, CrossValidation, outer_fold
from .schema import ProblemFile
from .source import Source

_WITHIN = " in an outer training set"
_MOST_FOLDS_TRIED = 20


def require_foldable(source: Source, file: ProblemFile, data: Dataset) -> None:
    if file.evaluate:
        _require_enough(source, "evaluate", file.evaluate, data._clean)
    if file.select:
        _require_enough(source, "select", file.select, data)
    if file.evaluate and data._origin:  # Only the draws themselves can tell what a sample and noise leave.
        for outer in file.evaluate.on(data._clean, []).each[:_MOST_FOLDS_TRIED]:
            try:
                training = outer_fold(data, outer)
            except InputError as error:
                raise source.error(("evaluate",), f"{str(error).rstrip('.')}{_WITHIN}.") from None
            if file.select:
                _require_enough(source, "select", file.select, training, _WITHIN)
    elif file.evaluate and file.select:
        _require_enough(source, "select", file.select, data, _WITHIN, file.evaluate.per_draw(data))


def _require_enough(
    source: Source,
    key: str,
    loop: CrossValidation,
    data: Dataset,
    within: str = "",
    outer_folds: int | None = None,
) -> None:
    """With `outer_folds`, of what is left when one of those is held out."""

    def left_of(count: int) -> int:
        return count - math.ceil(count / outer_folds) if outer_folds else count

    labels, counts = np.unique(data.y, return_counts=True)
    rarest = labels.tolist()[counts.argmin()]
    needed = 2 if isinstance(loop.folds, str) else loop.folds
    folds = "leave-one-out" if loop.folds == LOO else f"{loop.folds} folds"
    if (fewest := left_of(int(counts.min()))) < needed:
        remedies = [f"use {fewest} folds"] if fewest >= 2 else []
        remedies.append("leave it out or join it to another with `classes`" if len(labels) > 2 else "")
        advice = ", or ".join(filter(None, remedies)) or "no cross-validation can do with fewer than 2"
        message = f"the class {rarest!r} of {data.name} has {counted(fewest, 'row')}{within}"
        raise source.error((key, "folds"), f"{message}, too few for {folds}: {advice}.")
    if data.groups is not None and (groups := left_of(len(np.unique(data.groups)))) < needed:
        advice = f"use {groups} folds" if groups >= 2 else "no cross-validation can do with fewer than 2"
        message = f"{data.name} has {counted(groups, 'group')}{within}"
        raise source.error((key, "folds"), f"{message}, too few for {folds}: {advice}.")
