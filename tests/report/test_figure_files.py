"""A figure's files are made with less work than `savefig` would do, and show the same."""

import io

import matplotlib as mpl
import pytest
from fontTools import subset
from matplotlib.layout_engine import ConstrainedLayoutEngine

from margin_models.utils.plotting import Plot, add_legend, house_style, panels, space_log_ticks


@pytest.fixture(autouse=True)
def _in_house_style():
    with house_style():
        yield


def plot():
    figure, (left, right) = panels(2)
    (line,) = left.semilogx([0.1, 1, 100], [3, 1, 2])
    right.set(title="Average office", xlabel="λ")
    add_legend(figure, {"a line": line})
    return Plot(figure, "")


def test_an_svg_file_is_the_one_that_matplotlib_would_write():
    theirs = io.BytesIO()
    plot().figure.savefig(theirs, format="svg", metadata={"Date": None})
    assert plot().rendered("svg") == theirs.getvalue()


def test_a_title_makes_way_for_what_stands_above_the_axes():
    figure, (plain, with_an_offset, with_ticks_on_top) = panels(3)
    with_an_offset.plot([0, 1], [1e-9, 3e-9])
    with_ticks_on_top.xaxis.tick_top()
    for axes in figure.axes:
        axes.set_title("a title that is as wide as the axes are, or even wider")
    Plot(figure, "").rendered("svg")
    assert plain.title.get_position()[1] == 1
    assert with_an_offset.title.get_position()[1] > 1
    assert with_ticks_on_top.title.get_position()[1] > 1


@pytest.mark.parametrize(("least", "label"), [(1e-3, "10⁻²<"), (1e-300, "10⁻²")])
def test_a_logarithmic_axis_is_labelled_in_plain_characters(least, label):
    figure, (axes,) = panels(1)
    axes.semilogy([least, 10])
    space_log_ticks(axes.yaxis)
    assert f">{label}" in Plot(figure, "").rendered("svg").decode()


def test_superscripts_that_the_users_font_lacks_come_from_matplotlibs():
    with mpl.rc_context({"font.family": "cmss10"}), house_style():
        figure, (axes,) = panels(1)
        axes.set_title("10⁻⁴")
        assert b"DejaVuSans" in Plot(figure, "").rendered("pdf")


def test_a_figure_is_laid_out_once_for_all_its_files(monkeypatch):
    layouts = []
    execute = ConstrainedLayoutEngine.execute
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", lambda *given: layouts.append(execute(*given)))
    drawn = plot()
    drawn.rendered("svg")
    drawn.rendered("pdf")
    assert len(layouts) == 1


def test_a_pdf_embeds_truetype_without_the_tables_for_typesetting(monkeypatch):
    tables = set()
    cut_down = subset.Subsetter.subset
    load = subset.load_font

    def noting_tables(self, font):
        tables.update(font.keys())
        cut_down(self, font)

    monkeypatch.setattr(subset.Subsetter, "subset", noting_tables)
    assert b"/CIDFontType2" in plot().rendered("pdf")
    assert "glyf" in tables
    assert not tables & {"GSUB", "GPOS", "post"}
    assert subset.load_font is load
