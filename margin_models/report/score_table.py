"""The table of scores: models by metrics, or with several data sets or conditions, those by models."""

from ..errors import counted
from ..study.record import StudyRecord
from ..study.rows import grouped
from .cases import Case, cases_of, models_of, short_titles
from .scores import BY_WORTH, EVALUATE, SELECT, TEST, Measure, Score, Scoreboard, scoreboard, shown
from .table import Cell, Heading, Line, TextTable
from .wording import joined

_GUESSING = "guessing"
_SELECTED = "†"


def score_table(study: StudyRecord) -> TextTable | None:
    board = scoreboard(study)
    if not board.scores:
        return None
    selected = _selected_models(study) if len(board.models) > 1 else {}
    notes = _notes(study, board)
    if selected:
        notes.append(f"{_SELECTED} marks the selected model.")
    if len(cases_of(study)) == 1:
        return _models_by_measures(study, board, selected, notes)
    return _cases_by_models(study, board, selected, notes)


def _models_by_measures(
    study: StudyRecord, board: Scoreboard, selected: dict[Case, str], notes: list[str]
) -> TextTable:
    (case,) = board.cases
    headings = [Heading(rows_of(study, measure.on), above=measure.title) for measure in board.measures]
    lines = []
    for name in board.models:
        cells = [_cell(board, case, measure, name) for measure in board.measures]
        lines.append(Line(f"{name} {_SELECTED}" if selected.get(case) == name else name, cells))
    if _has_guesses(board):
        lines.append(Line(_GUESSING, [_guess(board, case, measure) for measure in board.measures]))
    return TextTable(f"Scores on {case.title}", "model", headings, lines, notes)


def _cases_by_models(
    study: StudyRecord, board: Scoreboard, selected: dict[Case, str], notes: list[str]
) -> TextTable:
    guessing = [_GUESSING] if _has_guesses(board) else []
    titles = short_titles(cases_of(study))
    lines = []
    for measure in sorted(board.measures, key=lambda measure: BY_WORTH.index(measure.on)):
        section = f"{measure.title}, {rows_of(study, measure.on)}"
        for case in board.cases:
            if not board.of(case, measure):
                continue
            cells = []
            for name in board.models:
                cell = _cell(board, case, measure, name)
                if selected.get(case) == name and cell.text:
                    cell = cell._replace(spread=f"{cell.spread} {_SELECTED}".strip())
                cells.append(cell)
            cells += [_guess(board, case, measure) for _ in guessing]
            lines.append(Line(titles[case], cells, section))
        for name, ranks in _mean_ranks(study, measure).items():
            cells = [Cell(f"{ranks[model]:.2f}" if model in ranks else "") for model in board.models]
            lines.append(Line(name, cells + [Cell() for _ in guessing], section))
    sources = dict.fromkeys(case.source for case in board.cases)
    title = f"Scores on {joined(sources) if len(sources) == 1 else counted(len(sources), 'data set')}"
    return TextTable(title, "data", list(map(Heading, [*board.models, *guessing])), lines, notes)


def rows_of(study: StudyRecord, on: str) -> str:
    """What a heading calls the rows that a score comes from."""
    if on == TEST:
        return "test"
    return "nested CV" if on == EVALUATE and study.about["select"] else "CV"


def _selected_models(study: StudyRecord) -> dict[Case, str]:
    """Where every seed selects the same."""
    by_data = {row.data: row.model for row in study.rows if row.selected}
    choices = {case: {by_data.get(variant) for variant in case.variants} for case in cases_of(study)}
    return {case: name for case, names in choices.items() if len(names) == 1 and (name := names.pop())}


def _has_guesses(board: Scoreboard) -> bool:
    return bool(board.guesses.keys() & board.scores.keys())


def _cell(board: Scoreboard, case: Case, measure: Measure, name: str) -> Cell:
    rivals = board.of(case, measure)
    if name not in rivals:
        return Cell()
    score = rivals[name]
    if score.value is None:
        return Cell("undefined")
    leaders = board.leaders(case, measure)
    return Cell(shown(score.value), _spread(score, case), name in leaders and len(leaders) < len(rivals))


def _spread(score: Score, case: Case) -> str:
    parts = []
    if score.plus_minus is not None:
        parts.append(f"± {shown(score.plus_minus)}")
    if score.interval:
        parts.append(f"({', '.join(map(shown, score.interval))})")
    if score.pooled:
        parts.append("pooled")
    if score.seeds < case.seeds:
        parts.append(f"({score.seeds} of {case.seeds} seeds)")
    return " ".join(parts)


def _guess(board: Scoreboard, case: Case, measure: Measure) -> Cell:
    value = board.guesses.get((case, measure))
    return Cell() if value is None else Cell(shown(value))


def _mean_ranks(study: StudyRecord, measure: Measure) -> dict[str, dict[str, float]]:
    """By the name of their line."""
    return {
        ", ".join(filter(None, ["mean rank", test["condition"]])): test["ranks"]
        for test in study.tests
        if Measure(test["metric"], EVALUATE) == measure and test["test"] == "wilcoxon"
    }


def _notes(study: StudyRecord, board: Scoreboard) -> list[str]:
    seeds = sorted({case.seeds for case in board.cases})
    notes = [
        _meaning(study, board, on, seeds[0] == 1) for on in dict.fromkeys(on for _, on in board.measures)
    ]
    if seeds[-1] > 1:
        repeated = f"{joined((count for count in seeds if count > 1), 'or')} seeds"
        where = "Where there are several seeds, a" if seeds[0] == 1 else "Each"
        notes.append(f"{where} score is the mean ± standard deviation over {repeated}.")
    if any(score.pooled for rivals in board.scores.values() for score in rivals.values()):
        notes.append("pooled: one score of all the folds' predictions together.")
    if _has_guesses(board):
        notes.append(f"{_GUESSING}: one prediction for all rows, {board.guess} on the training rows.")
    return [note for note in notes if note] + _absent_models(study, board)


def _meaning(study: StudyRecord, board: Scoreboard, on: str, has_single_runs: bool) -> str:
    """Of a column. With several seeds, its spread is theirs."""
    scores = [
        score
        for (_, measure), rivals in board.scores.items()
        if measure.on == on
        for score in rivals.values()
    ]
    name = rows_of(study, on)
    if on == TEST:
        has_intervals = any(score.interval for score in scores)
        return f"{name}: on the test rows, with a 95% interval." if has_intervals else ""
    has_spread = has_single_runs and any(score.plus_minus is not None for score in scores)
    if on == SELECT:
        mean = "mean ± standard error over" if has_spread else "on"
        return f"{name}: {mean} the folds that chose the setting, which flatter it."
    folds = "outer folds, which have no part in choosing the setting" if study.about["select"] else "folds"
    return f"{name}: {'mean ± standard deviation over' if has_spread else 'on'} the {folds}."


def _absent_models(study: StudyRecord, board: Scoreboard) -> list[str]:
    named = grouped((row for row in study.rows if row.model), lambda row: row.model)
    absent = [name for name in models_of(study) if name in named and name not in board.models]
    untuned = [
        name
        for name in absent
        if not study.about["select"] and any(row.test_accuracy is not None for row in named[name])
    ]
    unscored = [name for name in absent if name not in untuned]
    notes = []
    if untuned:
        notes.append(f"Left out, with several settings and no `select` to choose one: {joined(untuned)}.")
    if unscored:
        notes.append(f"Left out, with no score: {joined(unscored)}.")
    return notes
