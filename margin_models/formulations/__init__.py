"""The formulations. `text` holds their mathematics, and `factories` makes models of them."""

from .factories import (
    FACTORIES,
    hard_margin,
    kernel_dual,
    logistic,
    max_margin,
    representer,
    separability,
    soft_margin,
)
from .model import Model
from .program import Formulation
from .user import custom

__all__ = [
    "FACTORIES",
    "Formulation",
    "Model",
    "custom",
    "hard_margin",
    "kernel_dual",
    "logistic",
    "max_margin",
    "representer",
    "separability",
    "soft_margin",
]
