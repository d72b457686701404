"""What all figures share: their style, their panels and their files."""

import io
import itertools
import math
import textwrap
import threading
from collections.abc import Iterable, Iterator
from colorsys import hsv_to_rgb
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from ..errors import printable
from .library_warnings import recorded_warnings

MOST_PANELS = 6
_MOST_NAMED = 30
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vP"
FAINT: dict[str, Any] = {"color": "0.55", "linewidth": 0.8, "linestyle": "--"}  # for a line of reference
# Of a font: the tables for typesetting, and that of the glyphs' names.
_UNUSED_TABLES = {"GSUB", "GPOS", "GDEF", "MATH", "kern", "post"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_one_pdf_at_a_time = threading.Lock()
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "figure.constrained_layout.hspace": 0.06,
    "lines.markersize": 4,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "margin_models",
    "text.usetex": False,
}


@dataclass(frozen=True)
class Plot:
    figure: Figure
    caption: str

    def rendered(self, kind: str) -> bytes:
        self._lay_out()
        content = io.BytesIO()
        # Without a date, the same figure always makes the same file.
        date_key = "Date" if kind == "svg" else "CreationDate"
        with _without_unused_tables() if kind == "pdf" else nullcontext():
            self.figure.savefig(content, format=kind, metadata={date_key: None})
        return content.getvalue()

    def _lay_out(self) -> None:
        """Once for all files. Left to itself, `savefig` lays out and draws twice for each."""
        figure = self.figure
        if (engine := figure.get_layout_engine()) is None:
            return
        for axes in figure.axes:
            _pin_the_title(axes)
        canvas = figure.canvas
        dpi = figure.dpi
        FigureCanvasSVG(figure)  # Text is measured as a vector file will set it, in points.
        figure.dpi = 72
        engine.execute(figure)
        figure.dpi = dpi
        figure.set_canvas(canvas)
        with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)


def _pin_the_title(axes: Axes) -> None:
    """Unless something above the axes may be in its way. Each pass would measure the ticks to find out."""
    formatter = axes.yaxis.get_major_formatter()
    formatter.set_locs(list(axes.yaxis.get_majorticklocs()))
    if axes.xaxis.get_ticks_position() == "bottom" and not formatter.get_offset():
        axes.set_title(axes.get_title(), y=1, fontproperties=axes.title.get_fontproperties().copy())


@contextmanager
def _without_unused_tables() -> Iterator[None]:
    """A PDF places each glyph itself, yet most of its time would go on cutting these tables down.

    Matplotlib has no setting for that, so they are left out as it loads the font.
    """
    from fontTools import subset

    def load_without_them(*given: Any, **named: Any) -> Any:
        font = load(*given, **named)
        for table in _UNUSED_TABLES & set(font.keys()):
            del font[table]
        if "glyf" in font:  # A font of another kind holds the names among its outlines.
            font.setGlyphOrder([".notdef", *map(str, range(1, font["maxp"].numGlyphs))])
        return font

    with _one_pdf_at_a_time:
        load = subset.load_font
        subset.load_font = load_without_them
        try:
            yield
        finally:
            subset.load_font = load


@contextmanager
def house_style() -> Iterator[None]:
    families = mpl.rcParams["font.family"]
    if "DejaVuSans" not in findfont(FontProperties()):  # The user's own font may have no superscripts.
        families = [*families, "DejaVu Sans"]
    # Matplotlib warns of missing glyphs, but SVG keeps text as text, and a browser finds a font for it.
    with mpl.rc_context(_STYLE | {"font.family": families}), recorded_warnings():
        yield


def plain(text: object, width: int = 44) -> str:
    """A user's words, which Matplotlib must not take for mathematics."""
    return textwrap.fill(printable(str(text)), width, max_lines=3, placeholder=" …").replace("$", r"\$")


def one_line(text: object, width: int) -> str:
    """The same, cut short."""
    words = printable(str(text))
    return plain(words if len(words) <= width else f"{words[: width - 1]}…", width)


def panels(count: int, height: float = 2.9, per_row: int = 2) -> tuple[Figure, list[Axes]]:
    columns = min(count, per_row)
    rows = math.ceil(count / columns)
    width = 5.2 if columns == 1 else 7.4
    figure = Figure(figsize=(width, rows * height + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def looks(names: Iterable[str], skip: int = 0) -> dict[str, dict[str, Any]]:
    """A colour of its own for each. Past the first seven, the hues go round by the golden angle."""
    more = (
        to_hex(hsv_to_rgb((0.76 + 0.382 * step) % 1, 0.75, 0.55 + 0.15 * (step % 3)))
        for step in itertools.count()
    )
    colours = itertools.islice(itertools.chain(COLOURS, more), skip, None)
    cycles = zip(dict.fromkeys(names), colours, itertools.cycle(MARKERS))
    return {name: {"color": colour, "marker": marker} for name, colour, marker in cycles}


def shades_of(colour: str) -> Colormap:
    return LinearSegmentedColormap.from_list(colour, ["#f7f7f7", colour])


def ink_on(background: Any) -> str:
    """The colour of text that can be read on this one, which is red, green, blue and opacity."""
    red, green, blue, _ = background
    return "white" if 0.3 * red + 0.6 * green + 0.1 * blue < 0.5 else "black"


def power_of_ten_label(exponent: float) -> str:
    """In plain characters. Matplotlib's mathematics is slow to parse, and parsed again for each file."""
    return "10" + str(round(exponent)).translate(_SUPERSCRIPTS)


def decade_label(tick: float) -> str:
    """For a power of ten or its negative. A tick beyond the view may have underflowed or overflowed."""
    if not 0 < abs(tick) < math.inf:
        return f"{tick:g}"
    return ("−" if tick < 0 else "") + power_of_ten_label(math.log10(abs(tick)))


def space_log_ticks(axis: Axis) -> None:
    """For an axis that has its data. Over a short range, Matplotlib's own labels run into each other."""
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    axis.set_minor_formatter(NullFormatter())
    if decades > 2:
        axis.set_major_locator(LogLocator(numticks=6))
        axis.set_major_formatter(lambda x, _: decade_label(x))
        return
    axis.set_major_locator(LogLocator(subs=(1, 3)) if decades > 1 else MaxNLocator(3, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:g}")


def add_legend(figure: Figure, handles: dict[str, Any]) -> None:
    texts = [plain(name, width=56) for name in handles][:_MOST_NAMED]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    # About 14 characters fit in an inch, and an entry's marker and gap take the room of 7.
    columns = max(int(14 * figure.get_figwidth()) // (longest + 7), 1)
    further_rows = math.ceil(len(texts) / columns) - 1
    figure.set_figheight(figure.get_figheight() + 0.18 * further_rows)
    title = cut_short(len(texts), len(handles)).strip() or None
    shown = list(handles.values())[:_MOST_NAMED]
    figure.legend(shown, texts, loc="outside lower center", ncols=min(columns, len(texts)), title=title)


def cut_short(shown: int, total: int) -> str:
    return f" Shown: {shown} of {total}." if total > shown else ""
