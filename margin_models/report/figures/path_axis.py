"""What the figures along C or λ share: their axis, and their curves' names."""

import math
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...study.record import StudyRecord
from ...study.rows import Row, grouped
from ...utils.plotting import decade_label, power_of_ten_label
from ..cases import is_given_in_C
from ..seeds import most_seeds
from ..wording import number

# Past this many decades, the exponent of λ needs a logarithmic axis itself.
_DEEP = 40


def position(study: StudyRecord, row: Row) -> float:
    return row.log10_C if is_given_in_C(study) else row.log10_lambda


def axis_name(study: StudyRecord) -> str:
    return "C" if is_given_in_C(study) else "λ"


def label_axis(axes: Axes, study: StudyRecord, rows: list[Row]) -> None:
    """The data's x is log10 λ, or log10 C."""
    name = axis_name(study)
    positions = [position(study, row) for row in rows]
    if max(map(abs, positions)) > _DEEP:
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xticks(_few_powers_of_ten(min(positions), max(positions)))
        axes.xaxis.set_major_formatter(lambda x, _: decade_label(x))
        axes.set_xlabel(f"log₁₀ {name}")
        return
    if max(positions) - min(positions) < 2:  # Too few powers of ten would fall within it.
        ticks = sorted(set(positions))
        ticks = [ticks[0], ticks[-1]] if len(ticks) < 3 else [ticks[0], (ticks[0] + ticks[-1]) / 2, ticks[-1]]
        axes.set_xticks(ticks, [number(10**tick, digits=3) for tick in ticks])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        axes.xaxis.set_major_formatter(lambda x, _: power_of_ten_label(x))
    axes.set_xlabel(name)


def _few_powers_of_ten(low: float, high: float) -> list[float]:
    """With their negatives and 0. Labels at every power would touch."""
    decades = int(math.log10(max(-low, high)))
    powers = [10.0**exponent for exponent in range(decades, 0, -math.ceil(decades / 3))]
    return [tick for tick in sorted([0, *powers, *(-power for power in powers)]) if low <= tick <= high]


def with_short_names(rows: list[Row], name_of: Callable[[Row], str]) -> Callable[[Row], str]:
    """A model that has but one curve gives it its name, if that is the shorter."""
    has_one_curve = {
        model: len(set(map(name_of, its_rows))) == 1
        for model, its_rows in grouped(rows, lambda row: row.model).items()
    }
    return lambda row: min(row.model, name_of(row), key=len) if has_one_curve[row.model] else name_of(row)


def seeds_caption(study: StudyRecord) -> str:
    return " A point is the mean over the seeds." if most_seeds(study) > 1 else ""
