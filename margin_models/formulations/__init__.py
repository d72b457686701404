"""The formulations. `builtin` holds their mathematics, and `factories` makes models of them."""

from .builtin_model import BuiltIn
from .design import Formulation
from .factories import FACTORIES
from .model import Model
from .single_model import SingleModel

__all__ = ["FACTORIES", "BuiltIn", "Formulation", "Model", "SingleModel"]
