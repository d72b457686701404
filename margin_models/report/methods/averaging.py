"""How the declared figures summarise their seeds."""

from collections.abc import Iterator

from ...study.record import StudyRecord
from ...study.rows import grouped
from ..wording import joined

_SUMMARIES = {"mean": "the mean and one standard deviation", "median": "the median and the quartiles"}


def on_the_averaging(study: StudyRecord) -> Iterator[str]:
    for average, figures in grouped(study.about.get("figures", ()), lambda figure: figure["average"]).items():
        names = joined((figure["name"] for figure in figures), most=len(figures))
        noun = "figure" if len(figures) == 1 else "figures"
        yield f"In the {noun} {names}, a point with several seeds shows {_SUMMARIES[average]}."
