"""Whether the differences between models are real, in words and as a table."""

import itertools

from ..errors import counted
from ..study.record import StudyRecord
from ..study.record_types import PairTest, SignificanceTest
from ..study.scoring.comparison import FEWEST_FOLDS, LEVEL, enough_data_sets
from ..study.scoring.metrics import title_of
from .cases import models_of
from .table import Cell, Heading, Line, TextTable
from .wording import joined, number


def leader_of(test: SignificanceTest) -> str:
    return min(test["ranks"], key=test["ranks"].__getitem__)


def against_the_leader(test: SignificanceTest) -> dict[str, PairTest]:
    """Each other model's test against the best ranked."""
    leader = leader_of(test)
    return {
        name: pair
        for pair in test["pairs"]
        for name in pair["names"]
        if leader in pair["names"] and name != leader
    }


def method_of(test: SignificanceTest) -> str:
    method = (
        "Wilcoxon's signed-rank test"
        if test["test"] == "wilcoxon"
        else "Nadeau and Bengio's corrected t-test"
    )
    return f"{method} with Holm's correction" if len(test["ranks"]) > 2 else method


def _p(value: float) -> str:
    return f"p = {number(value, digits=2)}"


def verdict(test: SignificanceTest) -> str:
    if test["test"] == "none":
        return "The predictions are pooled, which leaves no folds' scores to test the differences with."
    if not test["enough"]:
        return _too_few(test)
    rivals = against_the_leader(test)
    findings = []
    for differ, words in ((True, "better than"), (False, "not shown to differ from")):
        named = [
            f"{name} ({_p(pair['p_holm'])})" for name, pair in rivals.items() if pair["differ"] == differ
        ]
        if named:
            findings.append(f"{words} {joined(named, 'and' if differ else 'or')}")
    leader = leader_of(test)
    if test["test"] == "wilcoxon":
        leader += ", first by mean rank,"
    friedman = f"; Friedman's test gives {_p(test['friedman_p'])}" if "friedman_p" in test else ""
    return f"At the {LEVEL:.0%} level, by {method_of(test)}, {leader} is {', and '.join(findings)}{friedman}."


def _too_few(test: SignificanceTest) -> str:
    if test["test"] == "wilcoxon":
        what = "data sets"
        needed = next(count for count in itertools.count(2) if enough_data_sets(count, len(test["pairs"])))
    else:
        what = "outer folds"
        needed = FEWEST_FOLDS
    return f"There are too few {what} to tell whether the differences are real: the test needs {needed}."


def verdict_on_conditions(tests: list[SignificanceTest]) -> str:
    """The verdict on one metric that has a test for each sample size and level of noise."""
    made = [test for test in tests if test["enough"]]
    if not made:
        return verdict(tests[0])
    clear = sum(all(pair["differ"] for pair in against_the_leader(test).values()) for test in made)
    return (
        f"At the {LEVEL:.0%} level, the best model is shown to be better than every other "
        f"in {clear or 'none'} of the {counted(len(made), 'condition')} tested."
    )


def significance_table(study: StudyRecord) -> TextTable | None:
    """None where there is but one test, whose verdict is part of the answer."""
    tests = [test for test in study.tests if test["enough"]]
    if not tests or tests == study.tests[:1] == study.tests:
        return None
    tested = dict.fromkeys(name for test in tests for name in test["ranks"])
    names = [name for name in dict.fromkeys([*models_of(study), *tested]) if name in tested]
    has_conditions = len({test["condition"] for test in tests}) > 1
    has_friedman = any("friedman_p" in test for test in tests)
    lines = []
    for test in tests:
        rivals = against_the_leader(test)
        cells = {name: Cell(_p(pair["p_holm"]), marked=pair["differ"]) for name, pair in rivals.items()}
        cells[leader_of(test)] = Cell("best")
        in_order = [cells.get(name, Cell()) for name in names]
        if has_friedman:
            in_order.append(Cell(_p(test["friedman_p"]) if "friedman_p" in test else ""))
        metric = title_of(test["metric"])
        if has_conditions:
            lines.append(Line(test["condition"] or "unchanged", in_order, section=metric))
        else:
            lines.append(Line(metric, in_order))
    headings = list(map(Heading, [*names, "Friedman's test"] if has_friedman else names))
    notes = [f"By {joined(map(method_of, tests), 'or')}."]
    mark = f"a model that is worse at the {LEVEL:.0%} level"
    return TextTable("Each model against the best", "metric", headings, lines, notes, mark)
