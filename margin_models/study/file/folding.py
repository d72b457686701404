"""What cross-validation needs of the data and the metrics."""

import math

import numpy as np

from ...data import Dataset
from ..scoring.folds import LOO
from ..scoring.metrics import metric_named
from .schema import ProblemFile
from .source import Source


def require_foldable(source: Source, file: ProblemFile, data: Dataset) -> None:
    labels, counts = np.unique(data.y, return_counts=True)
    fewest = int(counts.min())
    rarest = labels.tolist()[counts.argmin()]
    groups = math.inf if data.groups is None else len(np.unique(data.groups))
    within = ""
    for key, loop in (("evaluate", file.evaluate), ("select", file.select)):
        if loop is None:
            continue
        needed = 2 if loop.folds == "loo" else loop.folds
        if fewest < needed:
            raise source.error(
                (key, "folds"),
                f"the class {rarest!r} of {data.name} has {fewest} rows{within}, too few for "
                f"{loop.folds} folds. Use fewer, or leave it out with `classes`.",
            )
        if groups < needed:
            message = f"{data.name} has {groups} groups{within}, too few for {loop.folds} folds. Use fewer."
            raise source.error((key, "folds"), message)
        holds_out_one_row = loop.folds == LOO and data.groups is None
        for place, name in file.metrics:
            if place[0] == key and holds_out_one_row and not metric_named(name).by_row:
                message = (
                    f"{name} is not defined on the one row that loo holds out. Use accuracy, or fewer folds."
                )
                raise source.error(place, message)
        # The folds of `select` divide what an outer fold leaves.
        within = " in an outer training set"
        folds = loop.per_draw(data)
        fewest -= math.ceil(fewest / folds)
        if data.groups is not None:
            groups -= math.ceil(groups / folds)
