"""A user's formulation as an estimator."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import pandas as pd

from ..errors import InputError
from ..formulations import Model
from ..formulations.custom.custom_model import UserFormulation, custom
from ..linalg.arrays import Array
from ..problem.kernels import KernelLike
from ..problem.training_set import ClassWeight
from ..solvers import SolverLike
from ..utils.data_frames import in_pandas
from .base import Estimator, paired


@dataclass(eq=False, repr=False)
class CustomClassifier(Estimator):
    """Your own formulation as a scikit-learn classifier.

    Parameters
    ----------
    function : str, mapping or callable
        A formulation, as `custom` takes it. To be pickled, a function must stand at the top of a module.
    C, lam : float, optional
        One of the two, where λ = 2C. The default is the function's own, or else λ = 1.
    params : mapping, optional
        The formulation's other names. A search may vary them together, or one as `params__NAME`.
    kernel : str, Kernel or callable, default "linear"
        As for `custom`.
    gamma, degree, coef0 : optional
        The parameters of a kernel that is given by name, as in SVC.
    fit_intercept : bool, default True
        False fixes b = 0. A function of X and y needs the argument `intercept` for that.
    class_weight : mapping or "balanced", optional
        It needs a formulation that names `weights`.
    multiclass : {"ovo", "ovr", "joint"}, optional
        How to take many classes. The default is "ovo".
    probabilities : bool, default False
        True says that the scores are log odds, and gives the estimator `predict_proba`.
    solver, tol, abs_tol, time_limit, max_iter
        As for `solve`.

    Attributes
    ----------
    result_ : Result
        The certified answer.
    classes_, class_weight_
        As in SVC.
    n_iter_ : ndarray
        The solver's iterations, for each problem that was solved.

    Examples
    --------
    >>> import margin_models as mm
    >>> iris = mm.load(builtin="iris")
    >>> classifier = mm.CustomClassifier("norm1(w) + C * sum(pos(1 - margins))", C=1).fit(iris.X, iris.y)
    >>> print(classifier.result_.status, classifier.predict(iris.X[[0, 50, 100]]))
    optimal [0 1 2]
    """

    function: UserFormulation
    _: KW_ONLY
    C: float | None = None
    lam: float | None = None
    params: Mapping[str, Any] | None = None
    kernel: KernelLike = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    fit_intercept: bool = True
    class_weight: ClassWeight = None
    multiclass: str | None = None
    probabilities: bool = False
    solver: SolverLike = "auto"
    tol: float = 1e-6
    abs_tol: float = field(default=0.0, kw_only=True)
    time_limit: float | None = None
    max_iter: int | None = None

    @property
    def _gives_probabilities(self) -> bool:
        return self.probabilities

    def fit(self, X: Any, y: Any, sample_weight: Any = None, columns: Any = None, **named: Any) -> Self:
        """Solve the formulation on these rows.

        Parameters
        ----------
        X, y : array_like
            The rows and their labels.
        sample_weight : array_like, optional
            It needs a formulation that names `weights`.
        columns : DataFrame or mapping, optional
            The function's arguments that have an entry for each row. In cross-validation, scikit-learn
            divides a data frame among the folds, but not a mapping.
        **named : array_like
            More such arguments, as in `fit(X, y, z=sex)`. scikit-learn divides these too.

        Returns
        -------
        self
            With its certified answer in `result_`.
        """
        columns = in_pandas(columns)
        if not isinstance(columns, Mapping | pd.DataFrame | None):
            raise InputError("`columns` is a data frame, or maps names of arguments to their values.")
        passed = {} if columns is None else dict(columns.items())
        if twice := sorted(passed.keys() & named.keys()):
            raise InputError(f"'{twice[0]}' is given both in `columns` and as a keyword.")
        passed = {name: in_pandas(values) for name, values in (passed | named).items()}
        X, y, sample_weight = paired(X, y, sample_weight, passed)
        # Their order is checked, and the model gets X without its index.
        by_position = {
            name: values.to_numpy() if isinstance(values, pd.Series | pd.DataFrame) else values
            for name, values in passed.items()
        }

        def build(X: Any, y: Array, **options: Any) -> Model:
            if isinstance(columns, Mapping):
                _require_divided(columns, len(y))
            arguments: Any = {"C": self.C, "params": self.params, "columns": by_position}
            return custom(
                self.function, X, y, self.lam, probabilities=self.probabilities, **arguments, **options
            )

        self._fit(build, X, y, sample_weight)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, each entry of `params` is there as `params__NAME` too."""
        entries = self.params if deep and isinstance(self.params, Mapping) else {}
        return super().get_params(deep) | {f"params__{name}": value for name, value in entries.items()}

    def set_params(self, **parameters: Any) -> Self:
        """`params__NAME` sets one entry of `params`, and leaves the mapping that was given as it is."""
        nested = [key for key in parameters if key.startswith("params__")]
        entries = {key.removeprefix("params__"): parameters.pop(key) for key in nested}
        super().set_params(**parameters)
        if entries:
            self.params = {**(self.params or {}), **entries}
        return self


def _require_divided(columns: Mapping[str, Any], rows: int) -> None:
    for name, values in columns.items():
        if hasattr(values, "__len__") and len(values) > rows:
            raise InputError(
                f"the column '{name}' has {len(values):,} entries, for {rows:,} rows. scikit-learn does not "
                f"divide a mapping among folds: write fit(X, y, {name}=values), or give a data frame."
            )
