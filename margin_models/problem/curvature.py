"""The risk's Hessian at some margins, and the linear algebra of a Newton step with it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse

from ..linalg.arrays import Array, scale_rows
from ..linalg.kinks import Kinks
from ..linalg.newton_systems import System, scatter
from .features import Features, LinearFeatures, Poll

if TYPE_CHECKING:
    from ..linalg import lasso

# Beside the greatest curvature, this share of it is lost in rounding.
_NEGLIGIBLE = 1e-18
_LARGEST_DENSE_HESSIAN = 1000
_LARGEST_FOR_DENSE_ROWS = 4000
_LEAST_ACCURACY = 1e-3


@dataclass(frozen=True, eq=False)
class WorkingSet:
    """The weights that a proximal Newton step may move, block by block."""

    places: Array  # in the flattened w
    kinks: Kinks
    start: Array
    slope: Array  # minus the gradient of all but the kinks
    ridge: Array  # what is added to the diagonal of the risk's Hessian


class Curvature(ABC):
    is_truncated: ClassVar[bool]  # Newton steps cost more as they get more accurate, and so start rough
    fewest_entering: ClassVar[int]  # weights that may join the working set in one step

    @property
    @abstractmethod
    def greatest(self) -> float: ...

    @property
    @abstractmethod
    def typical(self) -> float: ...

    @abstractmethod
    def bend(self, change: Array) -> Array:
        """How much the multipliers fall with this change of the margins."""

    @abstractmethod
    def newton_system(self, features: Features, intercept: bool, accuracy: float, poll: Poll) -> System:
        """The inverse Hessian of ½‖w‖² plus the risk."""

    @abstractmethod
    def lasso_step(
        self,
        features: LinearFeatures,
        chosen: WorkingSet,
        imbalance: Any,
        *,
        intercept: bool,
        damping: float,
        accuracy: float,
        poll: Poll,
    ) -> tuple[Array, Any]:
        """The change of the chosen weights, and of b, that minimises the quadratic model plus the kinks."""


@dataclass(frozen=True, eq=False)
class RowCurvature(Curvature):
    """One number for each row, as with two classes."""

    values: Array
    is_truncated: ClassVar[bool] = False
    fewest_entering: ClassVar[int] = 60

    @property
    def greatest(self) -> float:
        return float(self.values.max())

    @property
    def typical(self) -> float:
        return float(self.values.mean())

    @property
    def _rows(self) -> Array:
        return np.flatnonzero(self.values > _NEGLIGIBLE * self.greatest)

    def bend(self, change: Array) -> Array:
        return self.values * change

    def newton_system(self, features: Features, intercept: bool, accuracy: float, poll: Poll) -> System:
        rows = self._rows
        return features.newton_system(rows, self.values[rows], intercept, poll)

    def lasso_step(
        self,
        features: LinearFeatures,
        chosen: WorkingSet,
        imbalance: float,
        *,
        intercept: bool,
        damping: float,
        accuracy: float,
        poll: Poll,
    ) -> tuple[Array, float]:
        from ..linalg import lasso

        total = float(self.values.sum()) + damping * features.n
        if len(chosen.places) == 0:
            return np.zeros(0), imbalance / total
        H, mean = self._centred_hessian(features, chosen, intercept / total)
        accuracy = min(accuracy, _LEAST_ACCURACY)
        if isinstance(H, lasso.WideHessian):
            accuracy = max(100 * accuracy, 1e-4)
        slope = chosen.slope - mean * imbalance
        step = lasso.minimise(H, chosen.start, slope, chosen.kinks, accuracy, poll) - chosen.start
        return step, imbalance / total - float(mean @ step)

    def _centred_hessian(
        self, features: LinearFeatures, chosen: WorkingSet, inverse_total: float
    ) -> tuple["lasso.Hessian", Array]:
        """Eliminating the intercept centres the rows on their weighted mean, which is returned too."""
        from ..linalg import lasso

        is_whole = np.array_equal(chosen.places, np.arange(features.size))
        X = features.X if is_whole else features.columns(chosen.places)
        rows = self._rows
        widest = 0 if sparse.issparse(X) else min(len(rows), _LARGEST_FOR_DENSE_ROWS)
        if X.shape[1] > max(_LARGEST_DENSE_HESSIAN, widest):
            sums = X.T @ self.values
            weighted = scale_rows(np.sqrt(self.values[rows]), X[rows])
            return lasso.WideHessian(
                weighted, sums * np.sqrt(inverse_total), chosen.ridge
            ), sums * inverse_total
        upper, sums = scatter(sparse.csr_array(X) if sparse.issparse(X) else X, rows, self.values[rows])
        mean = sums * inverse_total
        H = np.where(np.tri(len(upper), dtype=bool), upper.T, upper) if sparse.issparse(X) else upper
        H -= np.outer(sums, mean)
        H.flat[:: len(H) + 1] += chosen.ridge
        return lasso.DenseHessian(H), mean
