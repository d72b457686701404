"""Weka's ARFF."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..tables.rows import Table
from .damage import reading


def read_arff(source: str, text: str) -> Table:
    import arff

    with reading(source, "ARFF"):
        content = arff.loads(text)
    names, kinds = zip(*content["attributes"], strict=True)
    frame = pd.DataFrame(content["data"], columns=list(names))
    nominal = {name: "category" for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)}
    filled = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "%")]
    lines = np.array(filled[len(filled) - len(frame) :])
    return replace(Table.of_frame(source, frame.astype(nominal)), lines=lines, unit="line")
