"""The report's figures. Each function gives None where it has nothing to show."""

from ...plumbing.canvas import Plot, house_style
from ...study.study import Study
from ..labels import Labels
from .boundaries import boundaries
from .convergence import convergence
from .held_out import calibration, confusion, roc
from .paths import coefficients, distances, margins, selection
from .ranks import critical_difference
from .solvers import profile, solvers

FIGURES = (
    critical_difference, selection, roc, confusion, calibration, distances, convergence, solvers, profile,
    boundaries, margins, coefficients,
)  # fmt: skip


def plots_of(study: Study) -> dict[str, Plot]:
    labels = Labels(study.rows)
    with house_style():
        return {draw.__name__: plot for draw in FIGURES if (plot := draw(study, labels))}
