"""What `load` did to its rows, so that a model which is trained on them can do it to raw ones."""

from dataclasses import dataclass, replace

from ..errors import InputError
from ..linalg.arrays import Array, Matrix
from ..utils.json_formats import Floats
from .imputation import filled
from .layout import Layout
from .scaling import Scaling, composed


@dataclass(frozen=True, eq=False)
class Preparation:
    """Gaps are filled in, and then the features are scaled."""

    fill: Floats | None = None
    scaling: Scaling | None = None
    is_known: bool = True  # False for scaled rows that the user went on to change

    def apply(self, X: Matrix) -> Matrix:
        self.require_known()
        X = filled(X, self.fill)
        return X if self.scaling is None else self.scaling.apply(X)

    def followed_by(self, fill: Array | None, scaling: Scaling | None) -> "Preparation":
        if fill is not None and self.scaling is not None:
            fill = self.scaling.undo(fill)
        first_fill = fill if self.fill is None else self.fill
        return replace(self, fill=first_fill, scaling=composed(self.scaling, scaling))

    def require_known(self) -> None:
        if not self.is_known:
            raise InputError(
                "this model was trained on rows that `load` scaled and that were changed afterwards, so it "
                "cannot prepare the raw rows of a file or a data frame. Give it an array that was scaled and "
                "changed in the same way, or train it on a Dataset: `ignore` leaves out columns."
            )


@dataclass(frozen=True, eq=False)
class Origin:
    """How a model's training rows were made from raw ones."""

    layout: Layout | None = None
    preparation: Preparation | None = None
