"""A study's methods as a paragraph for a paper, from what its results record and nothing else."""

from ...study.record import StudyRecord
from .data import on_the_data
from .models import on_the_models
from .solvers_and_versions import on_the_solving
from .validation_protocol import on_the_averaging, on_the_scoring


def methods_of(study: StudyRecord) -> str:
    parts = (on_the_data, on_the_models, on_the_scoring, on_the_averaging, on_the_solving)
    return " ".join(sentence for part in parts for sentence in part(study) if sentence)
