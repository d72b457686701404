"""The comparison of models, as cells and as sentences."""

import itertools
from typing import Any, NamedTuple

from ..errors import listing
from ..results.pipeline import can_be_saved
from ..study.rows import grouped
from ..study.scoring.comparison import FEWEST_FOLDS, LEVEL, enough_data_sets
from ..study.scoring.metrics import title_of
from ..study.study import Study, is_best, mean_and_sd


class Cell(NamedTuple):
    text: str
    best: bool = False


class Grid(NamedTuple):
    """A small table. Its first row and first column are headings."""

    title: str
    cells: list[list[Cell]]
    note: str = ""


def comparison_grids(study: Study) -> list[Grid]:
    """Data sets × models, for each metric."""
    grids = []
    for metric, records in grouped(study.comparison, lambda record: record.metric).items():
        names = list(dict.fromkeys(record.name for record in records))
        cells = [list(map(Cell, ["data", *names]))]
        by_data = grouped(records, lambda record: record.data)
        for data, rivals in by_data.items():
            by_name = {record.name: Cell(mean_and_sd(record), is_best(record, rivals)) for record in rivals}
            cells.append([Cell(data), *(by_name.get(name, Cell("")) for name in names)])
        for test in study.tests:
            if test["metric"] == metric and len(by_data) > 1:
                ranks = [f"{test['ranks'][name]:.2f}" if name in test["ranks"] else "" for name in names]
                cells.append([Cell("mean rank"), *map(Cell, ranks)])
        grids.append(Grid(f"{title_of(metric)}: mean ± sd over the outer folds", cells))
    return grids


def weight_grids(study: Study, most: int = 25) -> list[Grid]:
    """Each linear model at its best setting. Those weights come first that move the score the most."""
    grids = []
    for data, models in study.best.items():
        for name, result in models.items():
            if result.w is None or result.w.ndim > 1 or not can_be_saved(result):
                continue
            frame = result.summary()
            largest = abs(result.w).argsort()[::-1][:most]
            shown = frame.iloc[[*largest, -1]]  # The last row is the intercept's.
            cells = [list(map(Cell, ["feature", *(column.replace("_", " ") for column in frame)]))]
            cells += [
                [Cell(feature), *(Cell(f"{value:.4g}") for value in values)]
                for feature, *values in shown.itertuples()
            ]
            note = f"In the data's own units. {frame.attrs['note']}"
            if len(shown) < len(frame):
                note += f" Shown: the {most} largest of {len(frame) - 1:,}."
            grids.append(Grid(f"{data}: {name}", cells, note))
    return grids


def verdicts(study: Study) -> list[str]:
    return [_verdict(test, test.get("data_sets", len(study.about["data"]))) for test in study.tests]


def _verdict(test: dict[str, Any], sets: int) -> str:
    ranks = test["ranks"]
    across_data_sets = test["test"] == "wilcoxon"
    leader, *tied = (name for name in ranks if ranks[name] == min(ranks.values()))
    title = title_of(test["metric"])
    measure = "mean rank" if across_data_sets else "mean"
    verb = "share" if tied else "has"
    lead = f"By {title}, {' and '.join([leader, *tied])} {verb} the best {measure}"
    if test.get("condition"):
        lead = f"With {test['condition']}: b{lead[1:]}"
    if test["test"] == "none":
        return f"{lead}. Pooled predictions leave no folds' scores to test that with."
    friedman = f" Friedman's test gives p = {test['friedman_p']:.2g}." if "friedman_p" in test else ""
    if not test["enough"]:
        if across_data_sets:
            few = f"{sets} data sets are too few"
            needed = next(
                count for count in itertools.count(2) if enough_data_sets(count, len(test["pairs"]))
            )
        else:
            few = "the outer folds are too few"
            needed = FEWEST_FOLDS
        return f"{lead}, but {few} to tell whether that is real: the test needs {needed}.{friedman}"
    method = "Wilcoxon's test" if across_data_sets else "Nadeau and Bengio's corrected t-test"
    if len(ranks) > 2:
        method += " with Holm's correction"
    said = []
    for differ, words in ((True, "better than"), (False, "not shown to differ from")):
        rivals = [
            f"{next(name for name in pair['names'] if name != leader)} (p = {pair['p_holm']:.2g})"
            for pair in test["pairs"]
            if leader in pair["names"] and pair["differ"] == differ
        ]
        if rivals:
            said.append(f"{words} {listing(rivals)}")
    return f"{lead}. At the {LEVEL:.0%} level, by {method}, {leader} is {', and '.join(said)}.{friedman}"
