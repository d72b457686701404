"""Which model is best, whether that is real, and which was selected: in two or three sentences."""

from collections import Counter

from ..errors import counted
from ..study.averages import mean_over_seeds
from ..study.record import StudyRecord
from ..study.rows import Row, grouped
from .cases import Case, cases_of, select_metric
from .chosen_settings import setting_of
from .scores import (
    BY_WORTH,
    EVALUATE,
    SELECT,
    TEST,
    Measure,
    Score,
    Scoreboard,
    scoreboard,
    shown,
)
from .significance import verdict, verdict_on_conditions
from .wording import joined

_MOST_NAMED_CASES = 6
_MOST_TRENDS = 4


def answer_on_models(study: StudyRecord) -> list[str]:
    """The sentences that open a report. There are none where no model has a held-out score."""
    board = scoreboard(study)
    if not board.scores:
        return []
    measure = _deciding_measure(study, board)
    selected = [row for row in study.rows if row.selected]
    if len(study.about["data"]) == 1 and selected and measure.on != EVALUATE:
        return _selection_alone(study, board, selected[0])
    if len(cases_of(study)) == 1:
        sentences = [_best_in_one_case(study, board, measure), _verdict(study, measure)]
    else:
        sentences = [
            _best_in_each_case(study, board, measure),
            _verdict(study, measure) or _trend(board, measure),
        ]
    sentences.append(_selection(study, board, selected) or _tested_leader(study, board, measure))
    return list(filter(None, sentences))


def _deciding_measure(study: StudyRecord, board: Scoreboard) -> Measure:
    """The metric of `select` if it is measured, on the rows that tell the most."""
    selecting = select_metric(study) if study.about["select"] else None
    return min(board.measures, key=lambda measure: (BY_WORTH.index(measure.on), measure.metric != selecting))


def _described(study: StudyRecord, measure: Measure) -> str:
    if measure.on == TEST:
        return f"test {measure.title}"
    if measure.on == EVALUATE and study.about["select"]:
        return f"{measure.title} in nested cross-validation"
    return f"cross-validated {measure.title}"


def _value(score: Score) -> str:
    assert score.value is not None
    if score.interval:
        return f"{shown(score.value)} (95% interval {' to '.join(map(shown, score.interval))})"
    return f"{shown(score.value)} (pooled over the folds)" if score.pooled else shown(score.value)


def _beside_guessing(board: Scoreboard, case: Case, measure: Measure) -> str:
    guess = board.guesses.get((case, measure))
    return "" if guess is None else f", against {shown(guess)} for always guessing {board.guess}"


def _best_in_one_case(study: StudyRecord, board: Scoreboard, measure: Measure) -> str:
    (case,) = board.cases
    leaders = board.leaders(case, measure)
    described = _described(study, measure)
    if not leaders:
        return f"No model has a {described} with every seed."
    score = _value(board.of(case, measure)[leaders[0]]) + _beside_guessing(board, case, measure)
    if case.seeds > 1:
        described += f", averaged over {case.seeds} seeds"
    if len(board.models) == 1:
        return f"By {described}, {leaders[0]} scores {score}."
    return f"By {described}, {_are_best(tuple(leaders))}, with {score}."


def _best_in_each_case(study: StudyRecord, board: Scoreboard, measure: Measure) -> str:
    described = _described(study, measure)
    cases = [case for case in board.cases if board.leaders(case, measure)]
    if not cases:
        return f"No model has a {described} with every seed."
    has_conditions = any(case.condition for case in cases)
    noun = "condition" if has_conditions else "data set"
    whole = counted(len(cases), noun)
    on = "in" if has_conditions else "on"
    seeds = sorted({case.seeds for case in cases})
    if seeds != [1]:
        described += f", averaged over {joined(seeds, 'or')} seeds"
    if len(board.models) == 1:
        (name,) = board.models
        values = sorted(board.of(case, measure)[name].value or 0 for case in cases)
        ends = joined(map(shown, (values[0], values[-1])), "to")
        return f"By {described}, {name} scores {ends} {on} the {whole}."

    wins = grouped(cases, lambda case: tuple(board.leaders(case, measure)))
    if len(wins) == 1 < len(cases):
        (leaders,) = wins
        found = f"{_are_best(leaders)} {on} {_all(len(cases), noun)}"
    elif len(cases) <= _MOST_NAMED_CASES:
        found = "; ".join(f"{_are_best(names)} {_where(study, won)}" for names, won in wins.items())
    else:
        counts = Counter(name for names, won in wins.items() for name in names for _ in won)
        (first, most), *others = counts.most_common()
        parts = [f"{first} is best {on} {most} of the {whole}", *(f"{name} {on} {n}" for name, n in others)]
        found = joined(parts) + (", counting ties" if counts.total() > len(cases) else "")
    return f"By {described}, {found}."


def _where(study: StudyRecord, cases: list[Case]) -> str:
    """As in "on iris and wine", or "with label_noise=0 and 0.1"."""
    if len({case.source for case in cases_of(study)}) > 1:
        return f"on {joined(case.title for case in cases)}"
    first, *others = (_bracketed(case.condition) for case in cases)
    key = "" if first.startswith("(") else f"{first.partition('=')[0]}="
    return f"with {joined([first, *(condition.removeprefix(key) for condition in others)])}"


def _are_best(names: tuple[str, ...]) -> str:
    return f"{names[0]} is best" if len(names) == 1 else f"{joined(names)} tie"


def _all(count: int, noun: str) -> str:
    return f"both {noun}s" if count == 2 else f"all {counted(count, noun)}"


def _bracketed(condition: str) -> str:
    return f"({condition})" if ", " in condition else condition


def _trend(board: Scoreboard, measure: Measure) -> str:
    """How the scores move from one data set's first condition to its last."""
    first = board.cases[0]
    last = board.cases[-1]
    if first == last or len({case.source for case in board.cases}) > 1 or len(board.models) > _MOST_TRENDS:
        return ""
    moves: list[str] = []
    for name in board.models:
        start, end = (board.of(case, measure).get(name, Score(None)).value for case in (first, last))
        if start is not None and end is not None:
            moves.append(f"{name} {'' if moves else 'goes '}from {shown(start)} to {shown(end)}")
    return (
        f"From {_bracketed(first.condition)} to {_bracketed(last.condition)}, {joined(moves)}."
        if moves
        else ""
    )


def _verdict(study: StudyRecord, measure: Measure) -> str:
    tests = [test for test in study.tests if Measure(test["metric"], EVALUATE) == measure]
    if len(tests) > 1:
        return verdict_on_conditions(tests)
    return verdict(tests[0]) if tests else ""


def _with_setting(study: StudyRecord, chosen: list[Row]) -> str:
    """Of a model that is a choice among formulations, the chosen one is named, if no other model has it."""
    name, formulation = chosen[0].model, chosen[0].formulation
    rivals = [row for row in study.rows if row.model == name]
    alike = [row for row in study.rows if row.formulation == formulation]
    is_one_of_several = any(row.formulation != formulation for row in rivals)
    is_unambiguous = all(row.model == name and row.formulation == formulation for row in (*chosen, *alike))
    if formulation and is_one_of_several and is_unambiguous:
        name, rivals = formulation, alike
    setting = setting_of(study, chosen, rivals)
    return f"{name} with {setting}" if setting else name


def _selects(study: StudyRecord) -> str:
    select = study.about["select"]
    by_rule = select is not None and select["rule"] == "one_se"
    chooser = "the one-standard-error rule" if by_rule else "cross-validation"
    # The outer folds have their own choices, and their best model need not be the selected one.
    if study.comparison:
        return f"On all the training rows, {chooser} selects"
    return f"{chooser.capitalize()} selects"


def _on_test_rows(study: StudyRecord, board: Scoreboard, name: str, metric: str) -> str:
    """The clause on a model's test score in a study of one case, or nothing if it has none."""
    score = board.of(board.cases[0], Measure(metric, TEST)).get(name)
    if score is None or score.value is None:
        return ""
    count = study.about["data"][0]["test_rows"]
    rows = "the test rows" if count is None or score.seeds > 1 else f"the {counted(count, 'test row')}"
    return f"{Measure(metric, TEST).title} on {rows} is {_value(score)}"


def _selection_alone(study: StudyRecord, board: Scoreboard, row: Row) -> list[str]:
    (case,) = board.cases
    name = row.model
    on_folds = Measure(select_metric(study), SELECT)
    chosen = f"{_selects(study)} {_with_setting(study, [row])}"
    if name not in board.of(case, on_folds):  # The outer folds took its place, and have no score.
        return [_selection(study, board, [row])]
    scored = f"{chosen}, whose {on_folds.title} on the folds is {_value(board.of(case, on_folds)[name])}"
    if tested := _on_test_rows(study, board, name, on_folds.metric):
        return [f"{scored}.", f"Its {tested}{_beside_guessing(board, case, on_folds._replace(on=TEST))}."]
    return [
        f"{scored}{_beside_guessing(board, case, on_folds)}.",
        "That score is optimistic, since the same folds made the choice.",
    ]


def _selection(study: StudyRecord, board: Scoreboard, selected: list[Row]) -> str:
    if not selected:
        return ""
    metric = select_metric(study)
    by_model = grouped(selected, lambda row: row.model)
    total = len(study.about["data"])
    if total == 1:
        tested = _on_test_rows(study, board, selected[0].model, metric)
        return f"{_selects(study)} {_with_setting(study, selected)}{f', whose {tested}' if tested else ''}."

    cases = cases_of(study)
    noun = "training set"
    if len(cases) == 1:
        noun = "seed"
    elif total == len({case.source for case in cases}):
        noun = "data set"
    if len(by_model) == 1 and len(selected) == total:
        chosen = f"{_with_setting(study, selected)} for {_all(total, noun)}"
    else:
        (first, most), *others = Counter(row.model for row in selected).most_common()
        parts = [f"{first} for {most:,} of the {counted(total, noun)}"]
        chosen = joined(parts + [f"{name} for {count:,}" for name, count in others])
    mean = mean_over_seeds(row.test_score for row in selected).value
    if len(cases) > 1 or mean is None:
        return f"{_selects(study)} {chosen}."
    title = Measure(metric, TEST).title
    return f"{_selects(study)} {chosen}, and the mean test {title} of its choices is {shown(mean)}."


def _tested_leader(study: StudyRecord, board: Scoreboard, measure: Measure) -> str:
    """Without `select`, the test score of the model that did best on the folds."""
    leaders = board.leaders(board.cases[0], measure)
    if measure.on != EVALUATE or len(cases_of(study)) > 1 or not leaders:
        return ""
    tested = _on_test_rows(study, board, leaders[0], measure.metric)
    return f"For {leaders[0]}, the {tested}." if tested else ""
