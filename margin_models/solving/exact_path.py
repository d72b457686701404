"""`exact_path`: the hinge's answer at every C."""

import bisect
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..certificate.assessment import Candidate
from ..errors import InputError
from ..formulations import BuiltIn, Model, SingleModel
from ..linalg.arrays import Array, dense
from ..linalg.threads import own_threads
from ..problem.features import Features
from ..problem.regularisation import Regularisation, regularisation_of
from ..results.result import Result
from ..results.solver_status import SolverStatus
from ..solvers import Claim, Settings, choose
from ..solvers.backend import Backend, Solver
from ..solvers.monitor import Monitor
from ..solvers.native.homotopy import Homotopy, Piece
from ..utils.limits import require_dense_fits
from .solve import checked_model, results_along
from .solve_count import counted_as_solves


@dataclass(frozen=True, eq=False, repr=False)
class ExactPath:
    """The SVM at every C, as `exact_path` returns it.

    Attributes
    ----------
    breakpoints : ndarray
        The values of C at which a row enters or leaves the margin, in ascending order. Between two of them,
        the multipliers are linear in C.

    Examples
    --------
    >>> import margin_models as mm
    >>> path = mm.exact_path(mm.soft_margin([[0.0], [4.0]], [-1, 1]))
    >>> path.breakpoints.round(3)  # From here on, the soft margin is the hard one.
    array([0.125])
    """

    breakpoints: Array
    _model: BuiltIn = field(kw_only=True)
    _features: Features = field(kw_only=True)
    _pieces: list[Piece] = field(kw_only=True)

    @counted_as_solves
    def at(self, lam: float | None = None, *, C: float | None = None, tol: float = 1e-6) -> Result:
        """Read one answer off the path, and certify it.

        If rounding has spoilt the interpolated answer, the native solver finishes it.

        Parameters
        ----------
        lam, C : float
            Give exactly one, where λ = 2C.
        tol : float, default 1e-6
            The relative gap up to which the answer is `optimal`.

        Returns
        -------
        Result
            The same as `solve` would give.

        Examples
        --------
        >>> import margin_models as mm
        >>> path = mm.exact_path(mm.soft_margin([[0.0], [4.0]], [-1, 1]))
        >>> path.at(C=0.1).w.round(3)
        array([0.4])
        """
        if (lam is None) == (C is None):
            raise InputError("give one of lam and C.")
        regularisation = regularisation_of(False, lam=lam, C=C)
        backend = _Interpolated(self._alpha(regularisation.C))
        path = results_along(self._model, [regularisation], backend, Settings(tol), self._features)
        return next(path).result

    def _alpha(self, C: float) -> Array:
        piece = self._pieces[bisect.bisect(self._pieces, C, key=lambda piece: piece.C) - 1]
        return np.maximum(piece.alpha + (C - piece.C) * piece.slope, 0)

    def plot(self, *, ax: Any = None) -> Any:
        """Draw each row's α / C against C, with a tick at each breakpoint.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import margin_models as mm
        >>> path = mm.exact_path(mm.soft_margin([[0.0], [4.0]], [-1, 1]))
        >>> path.plot().figure.savefig("path.png")
        """
        from matplotlib import pyplot

        from ..utils.plotting import COLOURS

        axes = ax or pyplot.subplots(layout="constrained")[1]
        knots = self.breakpoints
        ends = (knots[0] / 2, 2 * knots[-1]) if len(knots) else (0.1, 10)
        grid = np.union1d(knots, np.geomspace(ends[0], ends[1], 200))
        shares = np.array([self._alpha(C) / C for C in grid])
        for sign, colour, label in zip((-1, 1), COLOURS, self._model.data.labels, strict=False):
            lines = axes.plot(
                grid, shares[:, self._model.data.y == sign], color=colour, linewidth=0.6, alpha=0.7
            )
            lines[0].set_label(f"class {label}")
        axes.plot(knots, np.full(len(knots), -0.03), "|", color="0.3", markersize=5, label="breakpoints")
        axes.set(xscale="log", xlabel="C", ylabel=r"$\alpha_i / C$")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
        return axes

    def __repr__(self) -> str:
        return f"<the exact path of {self._model!r}, with {len(self.breakpoints):,} breakpoints>"


@dataclass
class _Interpolated(Backend):
    alpha: Array

    name = "exact_path"

    def objection(self, model: SingleModel) -> None:
        return None

    def prepare(self, model: SingleModel, features: Features, settings: Settings) -> Solver:
        def solve(regularisation: Regularisation, monitor: Monitor) -> Claim:
            if monitor.offer(Candidate(features.combine(self.alpha * model.data.y), 0.0, self.alpha)):
                return Claim(SolverStatus.CONVERGED, "interpolation on the exact path")
            solver = choose(model, "auto", settings).prepare(model, features, settings)
            claim = solver(regularisation, monitor)
            return replace(claim, algorithm=f"interpolation, then {claim.algorithm}")

        return solve


def exact_path(model: Model) -> ExactPath:
    """Follow the SVM through every value of C at once.

    The path holds the kernel matrix, so it suits up to a few thousand rows.

    Parameters
    ----------
    model : Model
        A built-in model of two classes, with the hinge and the plain L2 penalty. It may have a kernel.

    Returns
    -------
    ExactPath
        Its `breakpoints` are where the support vectors change, and `at` gives the answer at any C.

    Examples
    --------
    >>> import margin_models as mm
    >>> path = mm.exact_path(mm.kernel_dual(mm.load(generate="moons"), kernel=mm.RBF(1.0)))
    >>> print(path.at(C=0.3).status)
    optimal
    """
    model = checked_model(model).along_a_path()
    if not isinstance(model, BuiltIn) or model.loss.name != "hinge" or not model.penalty.is_ridge:
        raise InputError(
            "exact_path takes a built-in model of two classes with the hinge and the L2 penalty, "
            "and no penalty_factor, such as soft_margin(X, y) or kernel_dual(X, y, kernel='rbf')."
        )
    data = model.data
    n = len(data.y)
    require_dense_fits("the exact path of these rows", n, n, "Use solve_path on a grid.", copies=10)
    features: Any = model.linear_features if model.linear else model.kernel_features().held()
    K = dense(features.X @ features.X.T) if model.linear else features.K

    def restart(C: float) -> tuple[Array, float]:
        grid = [regularisation_of(False, C=C)]
        best = next(results_along(model, grid, "native", Settings(tol=1e-12), features)).best
        assert best is not None and best.alpha is not None  # noqa: PT018
        return best.alpha, features.offset(best.u, best.b, 1)

    pieces: list[Piece] = []
    with own_threads():
        homotopy = Homotopy(K * np.outer(data.y, data.y), data.y, data.weights, data.intercept, restart)
        traced = list(homotopy.pieces())
    for piece in traced:
        if pieces and piece.C <= pieces[-1].C * (1 + 1e-10):
            pieces.pop()
        # Where no multiplier is free, b wanders by itself, and its turns are no breakpoints.
        if not pieces or np.abs(piece.slope - pieces[-1].slope).max() > 1e-9 * data.weights.max():
            pieces.append(piece)
    breakpoints = np.array([piece.C for piece in pieces[1:]])
    return ExactPath(breakpoints, _model=model, _features=features, _pieces=pieces)
