"""Everything that proposes answers. None of it has a say in the verdict."""

from .automatic import prepare
from .base import Claim, Prepared, Settings
from .registry import AUTO, BACKENDS, able_backends, solver_name

__all__ = ["AUTO", "BACKENDS", "Claim", "Prepared", "Settings", "able_backends", "prepare", "solver_name"]
