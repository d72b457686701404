"""The critical-difference diagram."""

from ...study.record import StudyRecord
from ...study.record_types import SignificanceTest
from ...study.scoring.metrics import title_of
from ...utils.plotting import MOST_PANELS, Plot, cut_short, panels, plain
from .palette import model_looks


def cliques(test: SignificanceTest) -> list[tuple[int, int]]:
    """The longest runs of models, in order of rank, of which no two are shown to differ."""
    order = sorted(test["ranks"], key=test["ranks"].__getitem__)
    apart = [set(pair["names"]) for pair in test["pairs"] if pair["differ"]]
    runs: list[tuple[int, int]] = []
    for first in range(len(order)):
        last = max(
            k for k in range(first, len(order)) if not any(pair <= {*order[first : k + 1]} for pair in apart)
        )
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def critical_difference(study: StudyRecord) -> Plot | None:
    every_test = [test for test in study.tests if test["test"] == "wilcoxon"]
    tests = every_test[:MOST_PANELS]
    if not tests:
        return None
    styles = model_looks(study)
    most_models = max(len(test["ranks"]) for test in tests)
    figure, grid = panels(len(tests), height=0.9 + 0.25 * most_models, per_row=1)
    for axes, test in zip(grid, tests, strict=True):
        names, ranks = zip(*sorted(test["ranks"].items(), key=lambda item: item[1]), strict=True)
        runs = cliques(test)
        count = len(names)
        below_the_bars = 0.5 * len(runs) + 1
        for place, (name, rank) in enumerate(zip(names, ranks, strict=True)):
            left = place < count / 2
            depth = below_the_bars + (place if left else count - 1 - place)
            edge = 0.9 if left else count + 0.1
            axes.plot([rank, rank, edge], [0, depth, depth], color=styles[name]["color"], clip_on=False)
            axes.text(
                edge,
                depth,
                f" {plain(name, width=22)} ({rank:.2f}) ",
                ha="right" if left else "left",
                va="center",
            )
        for place, (first, last) in enumerate(runs, 1):
            ends = [ranks[first] - 0.03, ranks[last] + 0.03]
            axes.plot(ends, [0.5 * place] * 2, color="0.25", linewidth=3, clip_on=False)
        axes.set(xlim=(1, count), ylim=(below_the_bars + count / 2, 0), xticks=range(1, count + 1), yticks=[])
        condition = f" ({test['condition']})" if test["condition"] else ""
        axes.set_title(plain(f"mean rank by {title_of(test['metric'])}{condition}", width=60))
        axes.xaxis.tick_top()
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.grid(False)
    caption = "A bar joins models that Wilcoxon's tests, with Holm's correction, do not tell apart."
    return Plot(figure, caption + cut_short(len(tests), len(every_test)))
