"""One factory for each formulation.

All take X (an array, a sparse matrix or a data frame), y (any labels), and these keywords. A Dataset
stands for both, and brings its positive label:

sample_weight: multiplies each row's loss. A row of weight 0 is left out.
class_weight: "balanced", or a mapping from label to weight.
intercept: False fixes b = 0.
positive: the label that counts as +1. By default it is the later one in sorted order.
multiclass: for more than two classes, "ovo", "ovr" or "joint". The default is "joint" for logistic
    regression, and otherwise "ovo".
"""

import time
from typing import Any, Unpack

from ..errors import InputError, look_up
from ..problem.kernels import KernelLike, Linear, as_kernel
from ..problem.losses import LOSSES, Loss
from ..problem.penalties import checked_l1_ratio
from ..problem.regularisation import NO_LAMBDA, regularisation_of
from ..problem.training import RowOptions
from . import text
from .design import Variables
from .joint import Joint, MultinomialModel
from .model import BuiltIn, Factory, Model
from .parts import InParts
from .penalty_options import Columns, PenaltyFactor, PenaltyGroups, penalty_from
from .rows import prepared, unknown_argument

L1_NEEDS_LINEAR = "l1_ratio above 0 needs the linear kernel: with another, w has no entries to set to zero."
NEEDS_LINEAR = "{} needs the linear kernel: with another, w has no entry for each feature."
AUTO_IS_A_GRID = "C='auto' is a grid, and one fit takes one number. Use solve_path(model, C='auto')."
_PENALTY_ARGUMENTS = ("l1_ratio", "penalty_factor", "penalty_groups")
_WITH_JOINT = ("ovo", "ovr", "joint")


def _any_svm(loss: Loss) -> bool:
    return not loss.is_likelihood


def _soft(loss: Loss) -> bool:
    return _any_svm(loss) and not loss.is_constraint


def _quadratic_dual(loss: Loss) -> bool:
    return loss.dual_curvature is not None


FACTORIES = {
    "separability": Factory(text.separability, Variables.W, "hard", any_separator=True),
    "max_margin": Factory(text.max_margin, Variables.W, "hard", unit_norm=True),
    "hard_margin": Factory(text.svm, Variables.W, "hard"),
    "soft_margin": Factory(
        text.svm, Variables.W, "hinge", ("lam", *_PENALTY_ARGUMENTS), _soft, multiclass=_WITH_JOINT
    ),
    "kernel_dual": Factory(text.svm_dual, Variables.ALPHA, "hinge", ("lam", "kernel"), _quadratic_dual),
    "representer": Factory(text.svm, Variables.COEFFICIENTS, "hinge", ("lam", "kernel"), _any_svm),
    "logistic": Factory(
        text.likelihood,
        Variables.W,
        "logistic",
        ("lam", "kernel", *_PENALTY_ARGUMENTS),
        weighs_penalty=True,
        multiclass=("joint", "ovr", "ovo"),
    ),
}


def separability(X: Any, y: Any = None, **rows: Unpack[RowOptions]) -> Model:
    """Is there a hyperplane with y(w·x + b) ≥ 1 on every row? A linear program."""
    return build("separability", X, y, rows)


def max_margin(X: Any, y: Any = None, **rows: Unpack[RowOptions]) -> Model:
    """maximise t  subject to  y(w·x + b) ≥ t, ‖w‖ ≤ 1. Its reported objective is 1/t²."""
    return build("max_margin", X, y, rows)


def hard_margin(X: Any, y: Any = None, **rows: Unpack[RowOptions]) -> Model:
    """minimise ‖w‖²  subject to  y(w·x + b) ≥ 1."""
    return build("hard_margin", X, y, rows)


def soft_margin(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    loss: str = "hinge", l1_ratio: float = 0.0, penalty_factor: PenaltyFactor = None,
    penalty_groups: PenaltyGroups = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """minimise ‖w‖² + λ Σ ξ (or λ Σ ξ²)  subject to  y(w·x + b) ≥ 1 − ξ, ξ ≥ 0.

    Parameters
    ----------
    X, y : array-like
        The rows and their labels. A `Dataset` stands for both.
    lam, C : float, optional
        One of the two, where C = λ/2. The default is λ = 1.
    loss : {"hinge", "squared_hinge"}
    l1_ratio : float, default 0
        With `l1_ratio` = r, ‖w‖² becomes (1 − r)‖w‖² + 2r‖w‖₁.
    penalty_factor : array-like or mapping, optional
        What each feature's penalty is multiplied by: 1 by default, and 0 to leave it unpenalised. A mapping
        or a Series goes by names or positions. A text column's name stands for all its levels.
    penalty_groups : list of lists, or "categorical", optional
        Features, by name or position, that the L1 part keeps or drops together: their share of ‖w‖₁ becomes
        √size × their Euclidean norm. "categorical" ties the levels of each text column of a `Dataset`.
    **rows
        `sample_weight`, `class_weight`, `intercept`, `positive` and `multiclass`, as for every factory.

    Returns
    -------
    Model
        For `solve` or `solve_path`.

    Examples
    --------
    >>> model = soft_margin(X, y, C=1, l1_ratio=1, penalty_groups=[[0, 1, 2], [3, 4]])
    """
    return build(
        "soft_margin", X, y, rows, loss, l1_ratio=l1_ratio, penalty_factor=penalty_factor,
        penalty_groups=penalty_groups, lam=lam, C=C,
    )  # fmt: skip


def kernel_dual(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    kernel: KernelLike = None, loss: str | None = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """maximise 2 Σ α − (αy)ᵀK(αy)  subject to  Σ αy = 0, 0 ≤ α ≤ C = λ/2.

    `loss` is "hard", "hinge" or "squared_hinge". By default it is the hinge if λ or C is given, here or
    by a path, and otherwise the hard margin.
    """
    return build("kernel_dual", X, y, rows, loss, kernel, lam=lam, C=C)


def representer(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    kernel: KernelLike = None, loss: str | None = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """minimise cᵀKc (+ λ Σ loss), where f = Kc + b: the hard or soft margin, in coefficients.

    `loss` and its default are as in `kernel_dual`.
    """
    return build("representer", X, y, rows, loss, kernel, lam=lam, C=C)


def logistic(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    log10_lam: float | None = None, kernel: KernelLike = None, l1_ratio: float = 0.0,
    penalty_factor: PenaltyFactor = None, penalty_groups: PenaltyGroups = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """minimise Σ log(1 + exp(−y f(x))) + λ‖w‖², linear or with a kernel.

    Parameters
    ----------
    X, y : array-like
        The rows and their labels. A `Dataset` stands for both.
    lam, C, log10_lam : float, optional
        One of: λ ≥ 0 (1 by default), C = 1/(2λ), or `log10_lam` for a λ below the smallest double.
    kernel : str, Kernel or callable, optional
        The default is linear.
    l1_ratio, penalty_factor, penalty_groups : optional
        As in `soft_margin`. They need the linear kernel.
    **rows
        `sample_weight`, `class_weight`, `intercept`, `positive` and `multiclass`, as for every factory.

    Returns
    -------
    Model
        For `solve` or `solve_path`.

    Examples
    --------
    >>> model = logistic(frame, y, C=0.1, l1_ratio=1, penalty_factor={"age": 0})
    """
    return build(
        "logistic", X, y, rows, kernel=kernel, l1_ratio=l1_ratio, penalty_factor=penalty_factor,
        penalty_groups=penalty_groups, lam=lam, C=C, log10_lam=log10_lam,
    )  # fmt: skip


def losses_of(name: str) -> dict[str, Loss]:
    """The losses that a formulation lets its user choose from."""
    takes_loss = FACTORIES[name].takes_loss if name in FACTORIES else None
    if takes_loss is None:
        return {}
    return {key: loss for key, loss in LOSSES.items() if takes_loss(loss)}


def build(
    name: str, X: Any, y: Any, rows: RowOptions, loss: str | None = None, kernel: KernelLike = None,
    l1_ratio: float = 0.0, *, penalty_factor: PenaltyFactor = None, penalty_groups: PenaltyGroups = None,
    **lam_or_C: float | None,
) -> Model:  # fmt: skip
    start = time.perf_counter()
    factory = FACTORIES[name]
    choices = losses_of(name)
    has_lambda = any(value is not None for value in lam_or_C.values())
    hard_by_default = "hard" in choices and not (loss or has_lambda)
    default = LOSSES["hard" if hard_by_default else factory.default_loss]
    chosen = look_up(f"loss for {name}", loss, choices) if loss else default
    if chosen.is_constraint and has_lambda:
        raise InputError("the hard margin has no λ or C. Drop it, or choose loss='hinge'.")
    if isinstance(C := lam_or_C.get("C"), str) and C == "auto":
        raise InputError(AUTO_IS_A_GRID)
    regularisation = (
        NO_LAMBDA if chosen.is_constraint else regularisation_of(factory.weighs_penalty, **lam_or_C)
    )
    l1_ratio = checked_l1_ratio(l1_ratio)
    is_linear = isinstance(as_kernel(kernel), Linear)
    if l1_ratio and not is_linear:
        raise InputError(L1_NEEDS_LINEAR)
    for option, value in (("penalty_factor", penalty_factor), ("penalty_groups", penalty_groups)):
        if value is not None and option not in factory.arguments:
            raise unknown_argument(name, option)
        if value is not None and not is_linear:
            raise InputError(NEEDS_LINEAR.format(option))
    data, fitted, defect, multiclass = prepared(name, X, y, kernel, rows, factory.multiclass)
    penalty = penalty_from(l1_ratio, penalty_factor, penalty_groups, Columns.of(X, data.X.shape[1]))
    shared: dict[str, Any] = {
        "kernel": fitted,
        "defect": defect,
        "loss": chosen,
        "penalty": penalty,
        "build_seconds": time.perf_counter() - start,
    }
    if multiclass == "joint":
        kind = MultinomialModel if chosen.is_likelihood else Joint
        return kind(name, data, regularisation, multiclass=multiclass, **shared)
    model = BuiltIn(name, data, regularisation, factory, hard_by_default, **shared)
    return model if multiclass is None else InParts.of(model, data, multiclass)
