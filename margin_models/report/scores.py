"""Every held-out score of a study, by case, measure and model, averaged over the seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..study.averages import mean_over_seeds
from ..study.record import StudyRecord
from ..study.rows import grouped
from ..study.scoring.baseline import BEST_CONSTANT
from ..study.scoring.metrics import sign_of, title_of
from .cases import Case, cases_by_variant, cases_of, models_of, select_metric

# The rows that a score comes from, by the key of a problem file that holds them out.
SELECT = "select"
EVALUATE = "evaluate"
TEST = "test"
BY_WORTH = (EVALUATE, TEST, SELECT)


class Measure(NamedTuple):
    metric: str
    on: str

    @property
    def title(self) -> str:
        return title_of(self.metric)


class Score(NamedTuple):
    value: float | None
    plus_minus: float | None = None
    interval: tuple[float, float] | None = None
    pooled: bool = False
    seeds: int = 1  # of which it is the mean


def shown(value: float) -> str:
    return f"{value:z.3f}" if abs(value) < 100 else f"{value:,.0f}"


def guess_of(study: StudyRecord) -> str:
    """What the baseline predicts for every row."""
    is_best = any(record.guess == BEST_CONSTANT for record in study.baselines)
    return "the best constant" if is_best else "the commonest class"


def _mean_score(scores: list[Score]) -> Score:
    """One seed's score keeps its own spread. That of several has their standard deviation."""
    if len(scores) == 1:
        return scores[0]
    mean = mean_over_seeds(score.value for score in scores)
    if mean.value is None:
        return Score(None)
    return Score(mean.value, mean.deviation, pooled=any(score.pooled for score in scores), seeds=mean.seeds)


@dataclass(frozen=True)
class Scoreboard:
    cases: list[Case]  # those that have a score
    models: list[str]
    measures: list[Measure]  # with those of one metric together
    scores: dict[tuple[Case, Measure], dict[str, Score]]
    guesses: dict[tuple[Case, Measure], float]
    guess: str  # in words

    def of(self, case: Case, measure: Measure) -> dict[str, Score]:
        return self.scores.get((case, measure), {})

    def leaders(self, case: Case, measure: Measure) -> list[str]:
        """The best, of those that have a score with every seed."""
        merits = {
            name: round(sign_of(measure.metric) * score.value, 12)
            for name, score in self.of(case, measure).items()
            if score.value is not None and score.seeds == case.seeds
        }
        return [name for name, merit in merits.items() if merit == max(merits.values())]


def scoreboard(study: StudyRecord) -> Scoreboard:
    case_of = cases_by_variant(study)
    counted = (entry for entry in _scores(study) if entry.data in case_of[entry.data].distinct)
    entries = grouped(counted, lambda entry: (case_of[entry.data], entry.measure))
    scores = {
        contest: {
            name: _mean_score([entry.score for entry in seeds])
            for name, seeds in grouped(rivals, lambda entry: entry.model).items()
        }
        for contest, rivals in entries.items()
        if any(entry.score.value is not None for entry in rivals)
    }
    baselines = grouped(
        study.baselines, lambda record: (case_of[record.data], Measure(record.metric, record.on))
    )
    guesses = {
        contest: guess
        for contest, seeds in baselines.items()
        if (guess := mean_over_seeds(record.score for record in seeds).value) is not None
    }

    scored = dict.fromkeys(name for rivals in scores.values() for name in rivals)
    in_order = dict.fromkeys([*models_of(study), *scored])
    by_metric = grouped(dict.fromkeys(measure for _, measure in scores), lambda measure: measure.metric)
    scored_cases = {case for case, _ in scores}
    return Scoreboard(
        cases=[case for case in cases_of(study) if case in scored_cases],
        models=[name for name in in_order if name in scored],
        measures=[measure for measures in by_metric.values() for measure in measures],
        scores=scores,
        guesses=guesses,
        guess=guess_of(study),
    )


class _Entry(NamedTuple):
    data: str
    model: str
    measure: Measure
    score: Score


def _scores(study: StudyRecord) -> Iterator[_Entry]:
    for record in study.comparison:
        score = Score(record.mean, record.sd, pooled=record.pooled)
        yield _Entry(record.data, record.name, Measure(record.metric, EVALUATE), score)
    if not study.comparison:  # A selection's own score is optimistic, so the outer folds speak in its place.
        yield from _scores_of_selection(study)
    for tested in study.holdout:
        interval = None if tested.low is None or tested.high is None else (tested.low, tested.high)
        score = Score(tested.score, interval=interval)
        yield _Entry(tested.data, tested.name, Measure(tested.metric, TEST), score)


def _scores_of_selection(study: StudyRecord) -> Iterator[_Entry]:
    pooled = {data["name"] for data in study.about["data"] if data["select_pools"]}
    for row in study.rows:
        if row.best or row.selected:
            measure = Measure(select_metric(study), SELECT)
            score = Score(row.cv_score, row.cv_se, pooled=row.data in pooled)
            yield _Entry(row.data, row.model, measure, score)
