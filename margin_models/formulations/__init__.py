"""The formulations. `builtin` holds their mathematics, and `factories` makes models of them."""

from .design import Formulation
from .factories import FACTORIES
from .model import BuiltIn, Model

__all__ = ["FACTORIES", "BuiltIn", "Formulation", "Model"]
