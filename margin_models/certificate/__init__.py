"""What an answer is worth, decided from the data alone. Nothing here imports a solver."""

from .assessment import Assessment, Candidate
from .bounds import assess
from .referee import OutOfBudget, Referee
from .separation import Separation, decide_separation, receding_direction

__all__ = [
    "Assessment",
    "Candidate",
    "OutOfBudget",
    "Referee",
    "Separation",
    "assess",
    "decide_separation",
    "receding_direction",
]
