"""The report's figures. Each function gives None where it has nothing to show."""

from collections.abc import Callable
from functools import partial

from ...study.record import StudyRecord
from ...utils.plotting import Plot, house_style
from .boundaries import boundaries
from .calibration import calibration
from .confusion import confusion
from .convergence import convergence
from .declared import declared
from .paths import coefficients, distances, margins
from .ranks import critical_difference
from .roc import precision_recall, roc
from .selection import selection
from .solver_times import profile, solvers

FIGURES = (
    critical_difference, roc, precision_recall, confusion, calibration, selection, distances, convergence,
    solvers, profile, boundaries, margins, coefficients,
)  # fmt: skip


def figures_of(study: StudyRecord) -> dict[str, Callable[[StudyRecord], Plot | None]]:
    """What draws each, by its name. Those that the study declares come first, and replace their namesakes."""
    asked = {name: partial(declared, curves) for name, curves in study._curves.items()}
    taken = {name.casefold() for name in asked}
    return asked | {draw.__name__: draw for draw in FIGURES if draw.__name__ not in taken}


def plots_of(study: StudyRecord) -> dict[str, Plot]:
    with house_style():
        return {name: plot for name, draw in figures_of(study).items() if (plot := draw(study))}
