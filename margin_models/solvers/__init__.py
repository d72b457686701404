"""Everything that proposes answers. None of it has a say in the verdict."""

from .auto import SolverLike, backend_of, choose
from .backend import Claim, Settings
from .registry import AUTO, BACKENDS, able_backends

__all__ = ["AUTO", "BACKENDS", "Claim", "Settings", "SolverLike", "able_backends", "backend_of", "choose"]
