"""A figure's files are made with less work than `savefig` would do, and show the same."""

import io

import pytest
from fontTools import subset
from matplotlib.layout_engine import ConstrainedLayoutEngine

from margin_models.utils.plotting import Plot, add_legend, house_style, panels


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
    assert not tables & {"GSUB", "GPOS"}
    assert subset.load_font is load
