"""The comparison of models, as cells and as sentences."""

from typing import Any, NamedTuple

from ..errors import listing
from ..study.rows import grouped
from ..study.scoring.comparison import LEVEL
from ..study.scoring.metrics import metric_named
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
        for data, own in grouped(records, lambda record: record.data).items():
            found = {record.name: Cell(mean_and_sd(record), is_best(record, own)) for record in own}
            cells.append([Cell(data), *(found.get(name, Cell("")) for name in names)])
        for ranks in (test["ranks"] for test in study.tests if test["metric"] == metric and len(cells) > 2):
            cells.append(
                [Cell("mean rank"), *(Cell(f"{ranks[name]:.2f}" if name in ranks else "") for name in names)]
            )
        grids.append(Grid(f"{metric_named(metric).title}: mean ± sd over the outer folds", cells))
    return grids


def weight_grids(study: Study, most: int = 25) -> list[Grid]:
    """Each linear model at its best setting. Those weights come first that move the score the most."""
    grids = []
    for data, models in study.best.items():
        for name, result in models.items():
            if result.w is None or result.w.ndim > 1:
                continue
            frame = result.summary()
            shown = frame.iloc[[*abs(result.w).argsort()[::-1][:most], -1]]
            cells = [list(map(Cell, ["feature", *(column.replace("_", " ") for column in frame)]))]
            cells += [
                [Cell(feature), *(Cell(f"{value:.4g}") for value in values)]
                for feature, *values in shown.itertuples()
            ]
            cut = f" Shown: the {most} largest of {len(frame) - 1:,}." * (len(shown) < len(frame))
            grids.append(
                Grid(f"{data}: {name}", cells, f"In the data's own units. {frame.attrs['note']}{cut}")
            )
    return grids


def verdicts(study: Study) -> list[str]:
    return [_verdict(test, len(study.about["data"])) for test in study.tests]


def _verdict(test: dict[str, Any], sets: int) -> str:
    ranks, several = test["ranks"], test["test"] == "wilcoxon"
    leader, *tied = (name for name in ranks if ranks[name] == min(ranks.values()))
    title, measure = metric_named(test["metric"]).title, "mean rank" if several else "mean"
    lead = f"By {title}, {' and '.join([leader, *tied])} {'share' if tied else 'has'} the best {measure}"
    friedman = f" Friedman's test gives p = {test['friedman_p']:.2g}." if "friedman_p" in test else ""
    if not test["enough"]:
        needed = next(n for n in range(2, 99) if len(test["pairs"]) * 2.0 ** (1 - n) < LEVEL)
        few = f"{sets} data sets are too few" if several else "the outer folds are too few"
        needed = needed if several else 5
        return f"{lead}, but {few} to tell whether that is real: the test needs {needed}.{friedman}"
    method = "Wilcoxon's test" if several else "Nadeau and Bengio's corrected t-test"
    method += " with Holm's correction" * (len(ranks) > 2)
    said = []
    for differ, words in ((True, "better than"), (False, "not shown to differ from")):
        rivals = [
            f"{next(name for name in pair['names'] if name != leader)} (p = {pair['p_holm']:.2g})"
            for pair in test["pairs"]
            if leader in pair["names"] and pair["differ"] == differ
        ]
        said += [f"{words} {listing(rivals)}"] * bool(rivals)
    return f"{lead}. At the {LEVEL:.0%} level, by {method}, {leader} is {', and '.join(said)}.{friedman}"
