"""The ways in: one solve, a path, and what both go through."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import cvxpy as cp

from ..errors import InputError
from ..formulations import Model, SingleModel
from ..formulations.binary_reduction import BinaryReduction
from ..formulations.kernel_memory import features_of
from ..problem.features import Features
from ..problem.regularisation import Regularisation, regularisation_of
from ..results.result import Result
from ..solvers import Settings, SolverLike, backend_of
from ..utils.polling import insisting_on_ctrl_c
from .any_problem import solve_problem
from .auto_grid import AUTO, auto_grid
from .multiclass import solve_parts_along_path
from .path import OUR_SOLVERS, solve_along_path
from .path import Solved as Solved
from .solve_count import counted_as_solves

Values = float | Iterable[float] | None


@counted_as_solves
def solve(
    model: Model | cp.Problem,
    solver: SolverLike = "auto",
    *,
    tol: float = 1e-6,
    abs_tol: float = 0.0,
    time_limit: float | None = None,
    max_iter: int | None = None,
    condition: bool = True,
    polish: bool = False,
    options: Mapping[str, Any] | None = None,
    memory_mb: float = 1000.0,
    trace: bool = False,
) -> Result:
    """Solve a model, and certify the answer from the data.

    Trouble while solving does not raise an exception. It is reported in the result's `status` and `message`.

    Parameters
    ----------
    model : Model or cvxpy.Problem
        From a factory such as `soft_margin`, or from `custom`. Or any convex cvxpy problem, whose values,
        dual values and status are then set as by `problem.solve()`. Its result has no classifier.
    solver : str or callable, default "auto"
        "native", "clarabel", "libsvm" or another that `margin-models solvers` lists; any installed cvxpy
        solver; or a function of your own. "auto" may try several, and `Result.algorithm` says which.
    tol : float, default 1e-6
        The relative gap up to which an answer is `optimal`.
    abs_tol : float, default 0
        An answer is also `optimal` if its bounds are no further apart than this. An optimum of 0 needs it.
    time_limit : float, optional
        In seconds. It holds even for a solver that has no such limit. With many classes, it is for all the
        parts together.
    max_iter : int, optional
        Counted in the solver's own iterations.
    condition : bool, default True
        Rescale the problem to help a cvxpy solver. False hands it the problem exactly as written.
    polish : bool, default False
        Finish a named solver's answer with a few steps of the native solver.
    options : mapping, optional
        The solver's own options, which are passed on untouched.
    memory_mb : float, default 1000
        The most memory that "native" or "libsvm" uses to keep a kernel matrix.
    trace : bool, default False
        Record the objective and the gap against time in `Result.trace`. A solver that cannot report its
        iterates is run again and again, with a growing limit.

    Returns
    -------
    Result
        The classifier, its certificate and our verdict.

    Raises
    ------
    UnsupportedError
        If the solver cannot take this model.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(builtin="breast_cancer", scale="standard")
    >>> result = mm.solve(mm.soft_margin(data, C=1), solver="clarabel")
    >>> print(result.status, result.gap <= 1e-6)
    optimal True
    """
    settings = Settings(
        tol, time_limit, max_iter, condition, polish, dict(options or {}), memory_mb, trace, abs_tol
    )
    return _results(model, None, solver, settings)[0]


@counted_as_solves
def solve_path(
    model: Model,
    lam: Values = None,
    *,
    C: Values | Literal["auto"] = None,
    log10_lam: Values = None,
    solver: SolverLike = "auto",
    **settings: Any,
) -> list[Result]:
    """Solve a model at several strengths of regularisation.

    This is faster than calling `solve` for each, since the problem is compiled once and each solve starts
    from the one before. Give exactly one of `lam`, `C` and `log10_lam`.

    Parameters
    ----------
    model : Model
        Its own λ or C is ignored.
    lam : iterable of float, optional
        The values of λ.
    C : iterable of float, or "auto", optional
        The values of C. "auto" is 20 ascending values that suit the data. With an L1 part and a smooth
        loss, the first is the greatest C at which every penalised weight is zero.
    log10_lam : iterable of float, optional
        The values of log10 λ, which reach below the smallest double.
    solver : str or callable, default "auto"
        As for `solve`.
    **settings
        `tol`, `abs_tol`, `time_limit`, `max_iter`, `condition`, `polish`, `options`, `memory_mb` and `trace`,
        as for `solve`. The limits apply to each value.

    Returns
    -------
    list of Result
        One for each value, in the order given.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(builtin="breast_cancer", scale="standard")
    >>> path = mm.solve_path(mm.logistic(data, l1_ratio=1), C=[0.001, 0.01, 0.1])
    >>> [int((result.w != 0).sum()) for result in path]
    [0, 2, 8]
    """
    grids = {
        name: grid for name, grid in (("lam", lam), ("C", C), ("log10_lam", log10_lam)) if grid is not None
    }
    if len(grids) != 1:
        raise InputError("a path takes exactly one of lam, C and log10_lam, and never both λ and C.")
    ((name, grid),) = grids.items()
    if isinstance(grid, str):
        if (name, grid) != ("C", AUTO):
            raise InputError(f"a path takes numbers, or C='{AUTO}', not {name}={grid!r}.")
        grid = auto_grid(checked_model(model))
    values = list(grid) if isinstance(grid, Iterable) else [grid]
    if not values:
        raise InputError(f"the grid of {name} is empty.")
    model = checked_model(model).along_a_path()
    regularisations = [
        regularisation_of(model.regularisation.weighs_penalty, **{name: value}) for value in values
    ]
    settings["options"] = dict(settings.get("options") or {})
    return _results(model, regularisations, solver, Settings(**settings))


@insisting_on_ctrl_c()
def _results(
    model: Model | cp.Problem,
    regularisations: Sequence[Regularisation] | None,
    solver: SolverLike,
    settings: Settings,
) -> list[Result]:
    """All that `solve` and `solve_path` return comes from here. None stands for the model's own λ."""
    if isinstance(model, cp.Problem):
        results = [solve_problem(model, solver, settings)]
    else:
        model = checked_model(model)
        path = results_along(model, regularisations or [model.regularisation], solver, settings)
        results = [solved.result for solved in sorted(path, key=lambda solved: solved.place)]
    return results


def checked_model(model: Model) -> Model:
    if isinstance(model, cp.Problem):
        raise InputError(
            "a plain cvxpy problem has no λ and no classifier, so only solve and certify take one. "
            "For a path, set its parameter and call solve for each value."
        )
    if not isinstance(model, Model):
        raise InputError(
            f"expected a model from a factory such as soft_margin(X, y), not {type(model).__name__}."
        )
    return model


def results_along(
    model: Model,
    regularisations: Sequence[Regularisation],
    solver: SolverLike,
    settings: Settings,
    features: Features | None = None,
    aim: float | None = None,
) -> Iterator[Solved]:
    """Each result with its place in `regularisations`.

    The most regularised comes first, to start the next. `aim` is a gap below `tol` for a model of two classes
    to work towards; its verdict still goes by `tol`.
    """
    if not model.linear and any(regularisation.unpenalised for regularisation in regularisations):
        raise InputError("logistic regression with a kernel needs λ > 0.")
    has_tiny_lambda = any(-math.inf < regularisation.log10_lam < -100 for regularisation in regularisations)
    if model.multiclass == "joint" and has_tiny_lambda:
        raise InputError(
            "a joint model of many classes takes λ = 0, or λ from 1e-100. Below that, use multiclass='ovr'."
        )
    is_a_path = len(regularisations) > 1
    if is_a_path:
        settings = replace(settings, one_of_many=True)
    if isinstance(model, BinaryReduction):
        return solve_parts_along_path(model, regularisations, solver, settings)
    assert isinstance(model, SingleModel)

    def make_features() -> Features:
        compiled = _repays_the_compiler(model, solver, settings)
        return features or features_of(model, settings.memory, for_a_path=is_a_path, compiled=compiled)

    return solve_along_path(model, regularisations, solver, settings, make_features, aim)


def _repays_the_compiler(model: Model, solver: SolverLike, settings: Settings) -> bool:
    """Our solver loads Numba for a run of kernel SVMs in any case."""
    is_an_svm = model.loss is not None and model.loss.has_quadratic_dual and not model.is_conic
    is_ours = backend_of(solver).name in OUR_SOLVERS
    return is_an_svm and is_ours and settings.one_of_many
