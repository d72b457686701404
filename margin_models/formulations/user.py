"""A user's own formulation."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import cvxpy as cp

from ..errors import InputError, listing, suggestion
from ..problem.kernels import KernelLike
from ..problem.regularisation import NO_LAMBDA, regularisation_of
from ..problem.training import RowOptions
from .design import Formulation
from .intercept import intercepts_of
from .model import Model
from .parts import InParts
from .reading import AsWeights, OnTheFactor
from .rows import prepared

UserFunction = Callable[..., Formulation | cp.Problem]


def lambda_argument(arguments: Sequence[str], params: Collection[str]) -> str | None:
    """Which of a function's arguments is for λ: the one named lam, or else the third if nothing else fills
    it.
    """
    name = "lam" if "lam" in arguments[2:] else next(iter(arguments[2:]), None)
    return None if name in (*params, "weights", "intercept") else name


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Model):
    function: UserFunction
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def _arguments(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters

    @property
    def lambda_argument(self) -> str | None:
        names = [name for name, own in self._arguments.items() if own.kind is not own.VAR_KEYWORD]
        starred = any(own.kind is own.VAR_POSITIONAL for own in self._arguments.values())
        name = "*" if starred else lambda_argument(names, self.params)
        argument = self._arguments.get(name or "")
        keyword_only = argument is not None and argument.kind is argument.KEYWORD_ONLY
        return None if keyword_only and name != "lam" else name

    def along_a_path(self) -> "Custom":
        if self.lambda_argument is None:
            raise InputError(f"{self.name} has no argument lam, so it has no λ, no C and no path.")
        return replace(self, regularisation=regularisation_of(False))

    def _reading(self) -> AsWeights:
        return AsWeights() if self.linear else OnTheFactor(*self.kernel_and_factor)

    def write(self) -> Formulation:
        # Copies, so that a function which changes its arguments changes nothing else.
        X, y = (self.data.X if self.linear else self.kernel_and_factor[1]).copy(), self.data.y.copy()
        written = self._call(X, y)
        written = Formulation(written) if isinstance(written, cp.Problem) else written
        if not isinstance(written, Formulation):
            raise InputError(f"{self.name} must return a cvxpy.Problem or a Formulation, not {written!r}.")
        named = written.problem.var_dict
        w, b = (
            named.get(name) if part is None else part for name, part in (("w", written.w), ("b", written.b))
        )
        if not isinstance(w, cp.Expression) or w.size != X.shape[1]:
            raise InputError(
                f"{self.name} must give w, with one entry for each of the {X.shape[1]} features: "
                "return Formulation(problem, w, b), or name the variables 'w' and 'b'."
            )
        found = [b] if b is not None else intercepts_of(written.problem, w, X)
        found = [part if isinstance(part, cp.Expression) else cp.Constant(part) for part in found]
        if len(found) > 1 or any(part.size != 1 for part in found):
            raise InputError(
                f"{self.name} must have one scalar intercept: return Formulation(problem, w, b)."
            )
        if written.lower_bound and not written.primal:
            raise InputError(f"{self.name} gives a lower_bound without a primal; a certified gap needs both.")
        return replace(written, w=w, b=next(iter(found), None))

    def _call(self, X: Any, y: Any) -> object:
        data, accepted = self.data, self._arguments
        given: dict[str, Any] = {}
        for name, value, needed in (
            ("weights", data.weights.copy(), (data.weights != 1).any()),
            ("intercept", data.intercept, not data.intercept),
        ):
            if needed and name not in accepted:
                raise InputError(f"{self.name} has no argument '{name}', so it would ignore that setting.")
            given |= {name: value} if name in accepted else {}
        takes_any = any(own.kind is own.VAR_KEYWORD for own in accepted.values())
        if strays := [name for name in self.params if name not in list(accepted)[2:] and not takes_any]:
            raise InputError(
                f"{self.name} has no argument '{strays[0]}'. {suggestion(strays[0], list(accepted)[2:])}"
            )
        lam = [] if self.regularisation.absent else [cp.Parameter(nonneg=True, name="lam")]
        if (
            lam
            and self.lambda_argument == "lam"
            and accepted["lam"].kind is not inspect.Parameter.POSITIONAL_ONLY
        ):
            given["lam"] = lam.pop()
        try:
            bound = inspect.signature(self.function).bind(X, y, *lam, **given | dict(self.params))
        except TypeError as error:
            raise InputError(
                f"{self.name}({listing(accepted)}): {error}. Give its own arguments in `params`."
            ) from None
        return self.function(*bound.args, **bound.kwargs)


def user_model(
    function: UserFunction,
    X: Any,
    y: Any,
    params: Mapping[str, Any] | None,
    kernel: KernelLike,
    rows: RowOptions,
) -> Custom:
    """With λ = 1 if the function needs one. Nothing is checked that needs the function to run."""
    if not callable(function) or not isinstance(params or {}, Mapping):
        raise InputError(
            "a formulation is a function of (X, y), and `params` maps its further arguments to values."
        )
    name = getattr(function, "__name__", "custom")
    data, fitted, defect, multiclass = prepared(name, X, y, kernel, rows, ("ovo", "ovr"))
    model = Custom(
        name,
        data,
        NO_LAMBDA,
        function,
        dict(params or {}),
        kernel=fitted,
        defect=defect,
        multiclass=multiclass,
    )
    argument = model._arguments.get(model.lambda_argument or "")
    has_own_default = (
        argument is not None and argument.name != "lam" and argument.default is not argument.empty
    )
    return model if model.lambda_argument is None or has_own_default else model.along_a_path()


def custom(
    function: UserFunction, X: Any, y: Any = None, lam: float | None = None, *, C: float | None = None,
    params: Mapping[str, Any] | None = None, kernel: KernelLike = None, **rows: Unpack[RowOptions],
) -> Model:  # fmt: skip
    """A model of your own formulation.

    `function(X, y)` gets y as ±1, and returns a `Formulation`, or a cvxpy problem with variables named w and
    b. If it has arguments `lam` (a cvxpy Parameter), `weights` or `intercept`, it gets those too, and
    `params` gives its others. C is another way to give λ = 2C. With a kernel, its X is a factor F of K = FFᵀ.
    """
    model = user_model(function, X, y, params, kernel, rows)
    if lam is not None or C is not None:
        model = replace(model.along_a_path(), regularisation=regularisation_of(False, lam, C))
    whole = model.multiclass and InParts.of(replace(model, multiclass=None), model.data, model.multiclass)
    if not (whole.part(0) if whole else model).problem.is_dcp():
        raise InputError(f"{model.name} does not follow cvxpy's rules for convex problems (DCP).")
    return whole or model
