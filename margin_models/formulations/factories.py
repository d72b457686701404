"""One factory for each formulation."""

from typing import Any, Unpack

from ..errors import InputError, look_up
from ..problem.kernels import KernelLike, Linear, as_kernel
from ..problem.losses import LOSSES, Loss
from ..problem.penalties import checked_l1_ratio
from ..problem.regularisation import NO_LAMBDA, regularisation_of
from ..problem.training_set import RowOptions
from ..utils import clock
from ..utils.data_frames import in_pandas
from . import builtin
from .binary_reduction import BinaryReduction
from .builtin_model import BuiltIn, Factory
from .design import Variables
from .factory_inputs import checked_inputs, unknown_argument
from .joint import Joint, MultinomialModel
from .model import Model
from .penalty_options import Columns, PenaltyFactor, PenaltyGroups, penalty_from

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
    return loss.has_quadratic_dual


FACTORIES = {
    "separability": Factory(builtin.separability, Variables.W, "hard", any_separator=True),
    "max_margin": Factory(builtin.max_margin, Variables.W, "hard", unit_norm=True),
    "hard_margin": Factory(builtin.svm, Variables.W, "hard"),
    "soft_margin": Factory(
        builtin.svm, Variables.W, "hinge", ("lam", *_PENALTY_ARGUMENTS), _soft, multiclass=_WITH_JOINT
    ),
    "kernel_dual": Factory(builtin.svm_dual, Variables.ALPHA, "hinge", ("lam", "kernel"), _quadratic_dual),
    "representer": Factory(builtin.svm, Variables.COEFFICIENTS, "hinge", ("lam", "kernel"), _any_svm),
    "logistic": Factory(
        builtin.likelihood,
        Variables.W,
        "logistic",
        ("lam", "kernel", *_PENALTY_ARGUMENTS),
        weighs_penalty=True,
        multiclass=("joint", "ovr", "ovo"),
    ),
}


def separability(X: Any, y: Any = None, **rows: Unpack[RowOptions]) -> Model:
    """Ask whether a hyperplane separates the classes.

    The problem is a linear program: find w and b with y(w·x + b) ≥ 1 on every row. Its result is `optimal`
    with a separator, or `not_separable` with a `witness` that proves there is none.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr"}, default "ovo"
        With more than two classes: one model for each pair, or for each class against the rest.

    Examples
    --------
    >>> import margin_models as mm
    >>> result = mm.solve(mm.separability([[0.0], [1.0], [2.0]], ["no", "yes", "no"]))
    >>> print(result.status)
    not_separable
    >>> result.witness.round(2)  # The middle row is the mean of the other two.
    array([0.5, 1. , 0.5])
    """
    return build("separability", X, y, rows)


def max_margin(X: Any, y: Any = None, **rows: Unpack[RowOptions]) -> Model:
    """The widest margin, written as geometry.

    maximise t  subject to  y(w·x + b) ≥ t and ‖w‖ ≤ 1.

    It gives the hyperplane of `hard_margin`, with ‖w‖ = 1. The result's `margin` is t. Its `objective` is
    1/t², so that the two models report the same number.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr"}, default "ovo"
        With more than two classes: one model for each pair, or for each class against the rest.

    Examples
    --------
    >>> import margin_models as mm
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> round(mm.solve(mm.max_margin(X, y)).margin, 3)
    2.0
    """
    return build("max_margin", X, y, rows)


def hard_margin(X: Any, y: Any = None, **rows: Unpack[RowOptions]) -> Model:
    """The hard-margin SVM, for classes that a hyperplane separates.

    minimise ‖w‖²  subject to  y(w·x + b) ≥ 1.

    If no hyperplane does, the result is `not_separable`. For a kernel, use `kernel_dual`.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr"}, default "ovo"
        With more than two classes: one model for each pair, or for each class against the rest.

    Examples
    --------
    >>> import margin_models as mm
    >>> X, y = [[0.0], [1.0], [5.0]], ["no", "no", "yes"]
    >>> result = mm.solve(mm.hard_margin(X, y))
    >>> print(result.w.round(3), round(result.b, 3), result.support)
    [0.5] -1.5 [1 2]
    """
    return build("hard_margin", X, y, rows)


def soft_margin(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    loss: str = "hinge", l1_ratio: float = 0.0, penalty_factor: PenaltyFactor = None,
    penalty_groups: PenaltyGroups = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """The linear soft-margin SVM.

    minimise ‖w‖² + λ Σ ξ  subject to  y(w·x + b) ≥ 1 − ξ and ξ ≥ 0.

    For a kernel, use `kernel_dual`.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    lam, C : float, optional
        The price of slack, as λ or as C = λ/2. Give at most one. The default is λ = 1.
    loss : {"hinge", "squared_hinge"}, default "hinge"
        The squared hinge has Σ ξ² in place of Σ ξ.
    l1_ratio : float, default 0
        The share r of the L1 penalty: ‖w‖² becomes (1 − r)‖w‖² + 2r‖w‖₁. So 1 is the lasso.
    penalty_factor : array_like or mapping, optional
        What each feature's penalty is multiplied by: 1 by default, and 0 to leave it unpenalised. A mapping
        or a Series goes by names or positions. A text column's name stands for all its levels.
    penalty_groups : list of lists, or "categorical", optional
        Features, by name or position, that the L1 part keeps or drops together. "categorical" makes a
        group of the levels of each text column of a `Dataset`.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr", "joint"}, default "ovo"
        With more than two classes: one model for each pair, one for each class against the rest, or
        Crammer and Singer's single model.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(builtin="iris", classes=[1, 2])
    >>> result = mm.solve(mm.soft_margin(data.X, data.y, C=1))
    >>> print(result.status, round(result.objective, 2))
    optimal 31.52
    """
    return build(
        "soft_margin", X, y, rows, loss, l1_ratio=l1_ratio, penalty_factor=penalty_factor,
        penalty_groups=penalty_groups, lam=lam, C=C,
    )  # fmt: skip


def kernel_dual(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    kernel: KernelLike = None, loss: str | None = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """The SVM with a kernel, written as its dual.

    maximise 2 Σ α − (αy)ᵀK(αy)  subject to  Σ αy = 0 and 0 ≤ α ≤ C.

    That is for the hinge. The hard margin has no upper limit on α. Nor has the squared hinge, which
    subtracts Σ α²/λ from the objective.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    lam, C : float, optional
        The price of slack, as λ or as C = λ/2. Give at most one.
    kernel : str, kernel or callable, default "linear"
        "linear", "rbf", "polynomial" or "precomputed"; a kernel such as `RBF(gamma=0.1)`; or a function
        of two matrices of rows that returns their kernel matrix.
    loss : {"hard", "hinge", "squared_hinge"}, optional
        The default is the hinge if λ or C is given, here or by `solve_path`, and otherwise the hard margin.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr"}, default "ovo"
        With more than two classes: one model for each pair, or for each class against the rest.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(generate="circles")
    >>> result = mm.solve(mm.kernel_dual(data, C=10, kernel=mm.RBF(gamma=1)))
    >>> result.predict([[0, 0], [1, 1]])  # inside the inner circle, and outside the outer
    array([ 1, -1])
    """
    return build("kernel_dual", X, y, rows, loss, kernel, lam=lam, C=C)


def representer(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    kernel: KernelLike = None, loss: str | None = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """The SVM with a kernel, written as a primal problem in its coefficients.

    minimise cᵀKc + λ Σ loss,  where the scores are Kc + b.

    It gives the same classifier as `kernel_dual`, but hands a cvxpy solver another problem.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    lam, C : float, optional
        The price of slack, as λ or as C = λ/2. Give at most one.
    kernel : str, kernel or callable, default "linear"
        "linear", "rbf", "polynomial" or "precomputed"; a kernel such as `RBF(gamma=0.1)`; or a function
        of two matrices of rows that returns their kernel matrix.
    loss : {"hard", "hinge", "squared_hinge"}, optional
        The default is the hinge if λ or C is given, here or by `solve_path`, and otherwise the hard margin.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"ovo", "ovr"}, default "ovo"
        With more than two classes: one model for each pair, or for each class against the rest.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(generate="moons")
    >>> primal = mm.solve(mm.representer(data, C=1, kernel="rbf"))
    >>> dual = mm.solve(mm.kernel_dual(data, C=1, kernel="rbf"))
    >>> abs(primal.objective - dual.objective) < 1e-4
    True
    """
    return build("representer", X, y, rows, loss, kernel, lam=lam, C=C)


def logistic(
    X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    log10_lam: float | None = None, kernel: KernelLike = None, l1_ratio: float = 0.0,
    penalty_factor: PenaltyFactor = None, penalty_groups: PenaltyGroups = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """Logistic regression, linear or with a kernel.

    minimise Σ log(1 + exp(−y f(x))) + λ‖w‖².

    At λ = 0 on separable data there is no best answer, and the result is `no_minimizer`. A kernel needs
    λ > 0, and takes no `l1_ratio`, `penalty_factor` or `penalty_groups`.

    Parameters
    ----------
    X : array_like, sparse matrix, DataFrame or Dataset
        One row for each sample. A `Dataset` brings its own labels, positive label and weights.
    y : array_like, optional
        The label of each row, of any type. Leave it out if X is a `Dataset`.
    lam, C, log10_lam : float, optional
        The strength of the penalty, as λ ≥ 0, as C = 1/(2λ), or as log10 λ, which reaches below the
        smallest double. Give at most one. The default is λ = 1.
    kernel : str, kernel or callable, default "linear"
        "linear", "rbf", "polynomial" or "precomputed"; a kernel such as `RBF(gamma=0.1)`; or a function
        of two matrices of rows that returns their kernel matrix.
    l1_ratio : float, default 0
        The share r of the L1 penalty: ‖w‖² becomes (1 − r)‖w‖² + 2r‖w‖₁. So 1 is the lasso.
    penalty_factor : array_like or mapping, optional
        What each feature's penalty is multiplied by: 1 by default, and 0 to leave it unpenalised. A mapping
        or a Series goes by names or positions. A text column's name stands for all its levels.
    penalty_groups : list of lists, or "categorical", optional
        Features, by name or position, that the L1 part keeps or drops together. "categorical" makes a
        group of the levels of each text column of a `Dataset`.
    **rows
        Any of the five keywords under Other Parameters.

    Returns
    -------
    Model
        The problem with its data, ready for `solve`.

    Other Parameters
    ----------------
    sample_weight : array_like, optional
        A weight for each row, which multiplies its loss. A row of weight 0 is left out.
    class_weight : mapping or "balanced", optional
        A further weight for each label. "balanced" gives every class the same total weight.
    intercept : bool, default True
        False fixes b = 0.
    positive : label, optional
        The label that counts as +1. By default it is the later of the two in sorted order.
    multiclass : {"joint", "ovr", "ovo"}, default "joint"
        With more than two classes: the multinomial, one model for each class against the rest, or one
        for each pair.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(builtin="breast_cancer", scale="standard")
    >>> lasso = mm.solve(mm.logistic(data, C=0.01, l1_ratio=1))
    >>> [name for name, weight in zip(data.feature_names, lasso.w) if weight]
    ['worst radius', 'worst concave points']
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
    start = clock.now()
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
    X = in_pandas(X)
    data, fitted, defect, multiclass = checked_inputs(name, X, y, kernel, rows, factory.multiclass)
    penalty = penalty_from(l1_ratio, penalty_factor, penalty_groups, Columns.of(X, data.X.shape[1]))
    shared: dict[str, Any] = {
        "kernel": fitted,
        "defect": defect,
        "loss": chosen,
        "penalty": penalty,
        "build_seconds": clock.now() - start,
    }
    if multiclass == "joint":
        kind = MultinomialModel if chosen.is_likelihood else Joint
        return kind(name, data, regularisation, multiclass=multiclass, **shared)
    model = BuiltIn(name, data, regularisation, factory, hard_by_default, **shared)
    return model if multiclass is None else BinaryReduction.of(model, data, multiclass)
