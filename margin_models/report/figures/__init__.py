"""The report's figures. Each function gives None where it has nothing to show."""

from collections.abc import Callable
from functools import partial

from ...plumbing.canvas import Plot, house_style
from ...study.study import Study
from ..labels import Labels
from .boundaries import boundaries
from .convergence import convergence
from .declared import declared
from .held_out import calibration, confusion, roc
from .paths import coefficients, distances, margins, selection
from .ranks import critical_difference
from .solvers import profile, solvers

FIGURES = (
    critical_difference, selection, roc, confusion, calibration, distances, convergence, solvers, profile,
    boundaries, margins, coefficients,
)  # fmt: skip


def figures_of(study: Study) -> dict[str, Callable[[Study, Labels], Plot | None]]:
    """What draws each, by its name. Those that the study declares come first, and replace their namesakes."""
    asked = {name: partial(declared, curves) for name, curves in study._curves.items()}
    taken = {name.casefold() for name in asked}
    return asked | {draw.__name__: draw for draw in FIGURES if draw.__name__ not in taken}


def plots_of(study: Study) -> dict[str, Plot]:
    labels = Labels(study.rows)
    with house_style():
        return {name: plot for name, draw in figures_of(study).items() if (plot := draw(study, labels))}
