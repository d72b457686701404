"""minimise  penalty(w) + Σ Cᵢ loss(yᵢ(w·xᵢ + b)),  where Cᵢ is C times the row's weight.

Its dual is to maximise −Σ Cᵢ loss*(−αᵢ/Cᵢ) − penalty*(Σ αᵢ yᵢ xᵢ), with Σ αᵢ yᵢ = 0. With many classes, w
has a column for each, and the labelling takes the place of the products with y.
"""

from dataclasses import dataclass
from functools import cached_property

from ..linalg.arrays import EPS, Array, Intercept
from .features import Features, LinearFeatures, Poll
from .labelling import Labelling, ManyClasses, TwoClasses
from .losses import Loss
from .penalty_sum import PenaltySum
from .proximal_step import RiskModel
from .regularisation import Regularisation
from .risk import Risk
from .training_set import TrainingSet

_NEWTON_ACCURACY = 1e-6


@dataclass(frozen=True, eq=False)
class Problem:
    features: Features
    loss: Loss
    penalty: PenaltySum
    data: TrainingSet
    regularisation: Regularisation

    @cached_property
    def risk(self) -> Risk:
        return Risk(*self.loss.scaled(self.regularisation), self.data.weights)

    @cached_property
    def labelling(self) -> Labelling:
        classes = len(self.data.labels)
        return ManyClasses(self.data.y, classes) if classes > 2 else TwoClasses(self.data.y)

    @property
    def margin_shape(self) -> tuple[int, ...]:
        rivals = len(self.data.labels) - 1
        return (self.features.n, rivals) if rivals > 1 else (self.features.n,)

    def predicted_multipliers(self, u: Array, margins: Array, poll: Poll) -> Array | None:
        """Those that one Newton step from this classifier foresees. None if the risk has no curvature."""
        alpha, second_derivatives = self.risk.multipliers(margins)
        if not second_derivatives.max() > 1e-200:
            return None
        features = self.features
        intercept = self.data.intercept
        curvature = self.labelling.curvature(second_derivatives)
        negative_gradient, imbalance = negative_gradient_of(alpha, features, self.labelling, intercept)
        if self.penalty.is_ridge:
            system = curvature.newton_system(features, intercept, _NEWTON_ACCURACY, poll)
            step, step_b = system(negative_gradient - u, imbalance)
        else:
            assert isinstance(features, LinearFeatures)
            model = RiskModel(
                features, intercept, negative_gradient, imbalance, curvature, EPS * curvature.typical
            )
            step, step_b, _ = model.proximal_step(self.penalty, u, accuracy=_NEWTON_ACCURACY, poll=poll)
        return alpha - curvature.bend(self.labelling.margins(features.scores_of(step) + step_b))


def negative_gradient_of(
    alpha: Array, features: Features, labelling: Labelling, intercept: bool
) -> tuple[Array, Intercept]:
    """Minus the risk's gradient in w and in b: Σ α y x, and Σ α y."""
    coefficients = labelling.coefficients(alpha)
    return features.combine(coefficients), coefficients.sum(axis=0) * intercept
