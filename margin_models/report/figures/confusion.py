"""Which classes are taken for which."""

import numpy as np
from matplotlib.axes import Axes

from ...study.record import StudyRecord
from ...study.scoring.predictions import Predictions
from ...utils.plotting import Plot, cut_short, ink_on, one_line, panels, plain, shades_of
from .held_out import every_prediction, has_seeds, held_out_caption, held_out_panels, one_for_each_case
from .palette import model_looks

_MOST_NAMED_CLASSES = 12
_MOST_MATRICES = 9


def confusion(study: StudyRecord) -> Plot | None:
    found = held_out_panels(study)
    if sum(len(panel.by_model) for panel in found) > _MOST_MATRICES:
        found = one_for_each_case(found)
    matrices = [(panel, name) for panel in found for name in panel.by_model]
    shown = matrices[:_MOST_MATRICES]
    if not shown:
        return None
    has_many_classes = any(len(predictions.labels) > 5 for predictions in every_prediction(found))
    per_row = 2 if has_many_classes or len(found[0].by_model) in (2, 4) or len(shown) in (2, 4) else 3
    figure, grid = panels(len(shown), height=3.6 if has_many_classes else 2.4, per_row=per_row)
    styles = model_looks(study)
    for axes, (panel, name) in zip(grid, shown, strict=True):
        _matrix(axes, panel.by_model[name], styles[name]["color"])
        axes.set_title(f"{plain(name, width=30)}\n{plain(panel.title, width=34)}", fontsize=8)
    caption = "Confusion matrices, shaded by the share of each true class."
    if has_seeds(found):
        caption += " The counts are sums over the seeds."
    sources = held_out_caption(study, [panel for panel, _ in shown])
    return Plot(figure, caption + sources + cut_short(len(shown), len(matrices)))


def _matrix(axes: Axes, seeds: list[Predictions], colour: str) -> None:
    counts = np.sum([predictions.confusion for predictions in seeds], axis=0)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    shades = shades_of(colour)
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="true")
    axes.grid(False)
    if len(counts) > _MOST_NAMED_CLASSES:
        axes.set(xticks=[], yticks=[])
        return
    for (true, predicted), count in np.ndenumerate(counts):
        ink = ink_on(shades(shares[true, predicted]))
        text = f"{count:.0f}" if count >= 100 else f"{count:.3g}"
        axes.text(
            predicted, true, text, ha="center", va="center", color=ink, fontsize=8 if len(counts) < 6 else 6
        )
    names = [one_line(label, width=16) for label in seeds[0].labels]
    is_crowded = len(names) * max(map(len, names)) > 20
    axes.set_xticks(range(len(names)), names, fontsize=7, rotation=90 if is_crowded else 0)
    axes.set_yticks(range(len(names)), names, fontsize=7)
