"""One factory for each formulation.

All take X (an array, a sparse matrix or a data frame), y (any two labels), and these keywords:

sample_weight: multiplies each row's loss. A row of weight 0 is left out.
class_weight: "balanced", or a mapping from label to weight.
intercept: False fixes b = 0.
positive: the label that counts as +1. By default it is the later one in sorted order.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from ..errors import InputError, look_up
from ..kernels import KernelLike, Linear, as_kernel
from ..losses import MARGIN_LOSSES, Hard, Hinge, Logistic, Loss
from ..strength import HARD, Strength, strength_of
from ..structure import structure_of
from ..training import RowOptions, training_set
from . import text
from .model import BuiltIn, Model
from .program import Text, Unknown


def separability(X: Any, y: Any, **rows: Unpack[RowOptions]) -> Model:
    """Is there a hyperplane with y(w·x + b) ≥ 1 on every row? A linear program."""
    model = _model("separability", text.SEPARABILITY, Unknown.W, Hard, HARD, X, y, None, rows)
    return replace(model, known=replace(model.known, any_separator=True))


def max_margin(X: Any, y: Any, **rows: Unpack[RowOptions]) -> Model:
    """maximise t  subject to  y(w·x + b) ≥ t, ‖w‖ ≤ 1. Its reported objective is 1/t²."""
    model = _model("max_margin", text.MAX_MARGIN, Unknown.W, Hard, HARD, X, y, None, rows)
    return replace(model, known=replace(model.known, unit_norm=True))


def hard_margin(X: Any, y: Any, **rows: Unpack[RowOptions]) -> Model:
    """minimise ‖w‖²  subject to  y(w·x + b) ≥ 1."""
    return _model("hard_margin", text.HARD_MARGIN, Unknown.W, Hard, HARD, X, y, None, rows)


def soft_margin(
    X: Any,
    y: Any,
    lam: float | None = None,
    *,
    C: float | None = None,
    loss: str = "hinge",
    **rows: Unpack[RowOptions],
) -> Model:
    """minimise ‖w‖² + λ Σ ξ (or λ Σ ξ²)  subject to  y(w·x + b) ≥ 1 − ξ, ξ ≥ 0.

    Give λ (1 by default) or C = λ/2. `loss` is "hinge" or "squared_hinge".
    """
    kind = look_up(
        "loss for soft_margin", loss, {n: kind for n, kind in MARGIN_LOSSES.items() if kind is not Hard}
    )
    return _model(
        "soft_margin", text.SOFT_MARGIN, Unknown.W, kind, strength_of(False, lam, C), X, y, None, rows
    )


def kernel_dual(
    X: Any,
    y: Any,
    lam: float | None = None,
    *,
    C: float | None = None,
    kernel: KernelLike = None,
    loss: str | None = None,
    **rows: Unpack[RowOptions],
) -> Model:
    """maximise 2 Σ α − (αy)ᵀK(αy)  subject to  Σ αy = 0, 0 ≤ α ≤ C = λ/2.

    `loss` is "hard", "hinge" or "squared_hinge". By default it is the hinge if λ or C is given, here or
    by a path, and otherwise the hard margin.
    """
    kind, strength = _loss_and_strength(loss, lam, C)
    model = _model("kernel_dual", text.DUAL, Unknown.ALPHA, kind, strength, X, y, kernel, rows)
    return (
        model if loss or kind is not Hard else replace(model, given_lambda=partial(_hinged, model, text.DUAL))
    )


def representer(
    X: Any,
    y: Any,
    lam: float | None = None,
    *,
    C: float | None = None,
    kernel: KernelLike = None,
    loss: str | None = None,
    **rows: Unpack[RowOptions],
) -> Model:
    """minimise cᵀKc (+ λ Σ loss), where f = Kc + b: the hard or soft margin, in coefficients.

    `loss` and its default are as in `kernel_dual`.
    """
    kind, strength = _loss_and_strength(loss, lam, C)
    primal = text.HARD_MARGIN if kind is Hard else text.SOFT_MARGIN
    model = _model("representer", primal, Unknown.COEFFICIENTS, kind, strength, X, y, kernel, rows)
    if loss or kind is not Hard:
        return model
    return replace(model, given_lambda=partial(_hinged, model, text.SOFT_MARGIN))


def logistic(
    X: Any,
    y: Any,
    lam: float | None = None,
    *,
    C: float | None = None,
    log10_lam: float | None = None,
    kernel: KernelLike = None,
    **rows: Unpack[RowOptions],
) -> Model:
    """minimise Σ log(1 + exp(−y f(x))) + λ‖w‖², linear or with a kernel.

    Give λ ≥ 0 (1 by default), C = 1/(2λ), or `log10_lam` for a λ below the smallest double.
    """
    unknown = Unknown.W if isinstance(as_kernel(kernel), Linear) else Unknown.COEFFICIENTS
    return _model(
        "logistic", text.LOGISTIC, unknown, Logistic, strength_of(True, lam, C, log10_lam), X, y, kernel, rows
    )


def _loss_and_strength(loss: str | None, lam: float | None, C: float | None) -> tuple[type[Loss], Strength]:
    given = lam is not None or C is not None
    kind = look_up("loss", loss or ("hinge" if given else "hard"), MARGIN_LOSSES)
    if kind is Hard and given:
        raise InputError("the hard margin has no λ or C. Drop it, or choose loss='hinge'.")
    return kind, HARD if kind is Hard else strength_of(False, lam, C)


def _hinged(model: BuiltIn, soft: Text) -> BuiltIn:
    return replace(model, known=replace(model.known, loss=Hinge), text=soft, strength=strength_of(False))


def _model(
    name: str,
    formulation: Text,
    unknown: Unknown,
    loss: type[Loss],
    strength: Strength,
    X: Any,
    y: Any,
    kernel: KernelLike,
    rows: RowOptions,
) -> BuiltIn:
    start = time.perf_counter()
    if unexpected := sorted(set(rows) - set(RowOptions.__annotations__)):
        advice = " The kernel forms are kernel_dual and representer." if "kernel" in unexpected else ""
        raise TypeError(f"{name}() takes no argument '{unexpected[0]}'.{advice}")
    data = training_set(X, y, **rows)
    structure = structure_of(data, loss, as_kernel(kernel))
    return BuiltIn(
        name, data, strength, structure, formulation, unknown, build_seconds=time.perf_counter() - start
    )


FACTORIES: dict[str, Callable[..., Model]] = {
    factory.__name__: factory
    for factory in (separability, max_margin, hard_margin, soft_margin, kernel_dual, representer, logistic)
}
