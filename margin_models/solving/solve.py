"""The ways in: one solve, a path, and what both go through."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from ..backends import Settings, SolverLike, backend_of
from ..errors import InputError
from ..formulations import Model
from ..formulations.parts import InParts
from ..problem.features import Features
from ..problem.regularisation import Regularisation, regularisation_of
from ..results.result import Result
from .along import OUR_SOLVERS, along
from .along import Solved as Solved
from .auto_grid import AUTO, auto_grid
from .in_parts import along_in_parts

Values = float | Iterable[float] | None


def solve(
    model: Model,
    solver: SolverLike = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    max_iter: int | None = None,
    condition: bool = True,
    polish: bool = False,
    options: Mapping[str, Any] | None = None,
    memory_mb: float = 1000.0,
    trace: bool = False,
) -> Result:
    """Solve a model and certify the answer. Trouble while solving is a status, not an exception.

    Parameters
    ----------
    model : Model
        From a factory such as `soft_margin`, or from `custom`.
    solver : str or callable, default "auto"
        The name of a backend or of any installed cvxpy solver, or a function of your own. "auto" may use
        several, and `algorithm` says which it did.
    tol : float, default 1e-6
        The relative gap up to which an answer is `optimal`.
    time_limit : float, optional
        In seconds. It holds for solvers that have no such limit too, and for all the parts of many classes
        together.
    max_iter : int, optional
        Counted in the solver's own iterations.
    condition : bool, default True
        False hands a cvxpy solver the problem exactly as written.
    polish : bool, default False
        Finish a named solver's answer with a few exact steps of our own.
    options : mapping, optional
        The solver's own, passed through untouched.
    memory_mb : float, default 1000
        The most that the native backend keeps of a kernel matrix.
    trace : bool, default False
        Record objective and gap against time in `Result.trace`.

    Returns
    -------
    Result
        The classifier, its certificate and our verdict.

    Examples
    --------
    >>> solve(soft_margin([[0], [1], [3]], [0, 0, 1], C=1)).status
    'optimal'
    """
    settings = Settings(tol, time_limit, max_iter, condition, polish, dict(options or {}), memory_mb, trace)
    return next(results_along(checked_model(model), [model.regularisation], solver, settings)).result


def solve_path(
    model: Model,
    lam: Values = None,
    *,
    C: Values | Literal["auto"] = None,
    log10_lam: Values = None,
    solver: SolverLike = "auto",
    **settings: Any,
) -> list[Result]:
    """One result for each value of λ, C or log10 λ, in the order given.

    C="auto" is 20 ascending values that suit the data. With an L1 part and a smooth loss, the first is the
    greatest C at which every penalised weight is zero.

    The solves share their compiled problem and warm-start one another. The other keywords are those of
    `solve`, and its limits apply to each value.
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
    results = {
        solved.place: solved.result
        for solved in results_along(model, regularisations, solver, Settings(**settings))
    }
    return [results[index] for index in range(len(regularisations))]


def checked_model(model: Model) -> Model:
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
    if isinstance(model, InParts):
        return along_in_parts(model, regularisations, solver, settings)

    def make_features() -> Features:
        compiled = _repays_the_compiler(model, solver, settings)
        return features or model.features(settings.memory, for_a_path=is_a_path, compiled=compiled)

    return along(model, regularisations, solver, settings, make_features, aim)


def _repays_the_compiler(model: Model, solver: SolverLike, settings: Settings) -> bool:
    """Our solver loads Numba for a run of kernel SVMs in any case. It stops the clock for that; we do not."""
    is_an_svm = model.loss is not None and model.loss.dual_curvature is not None and not model.is_conic
    is_ours = backend_of(solver).name in OUR_SOLVERS
    return is_an_svm and is_ours and settings.one_of_many and settings.time_limit is None
