"""Whether a solve will be refused for its size, told before any model is built."""

from collections.abc import Sequence

from ..formulations import FACTORIES
from ..formulations.binary_reduction import count_parts, weights_excess
from ..formulations.design import Variables
from ..formulations.single_model import cvxpy_kernel_excess
from ..problem.kernels import Kernel, Linear
from .auto import SolverLike, backend_of
from .backend import Settings
from .cvxpy import CvxpySolver


def size_refusal(
    class_sizes: Sequence[int],
    features: int,
    formulation: str | None,
    kernel: Kernel,
    multiclass: str | None,
    solver: SolverLike,
    settings: Settings,
    takes_the_kernel_matrix: bool = False,
) -> str | None:
    """The sentence with which a factory or a solve would refuse a matrix that is too large; None if all fit.

    `class_sizes` counts the rows of positive weight. `formulation` is None for a user's function, of which
    `takes_the_kernel_matrix` says whether it has the argument K. Too many parts raise, as in `count_parts`.
    """
    rows = sum(class_sizes)
    parts = count_parts(len(class_sizes), multiclass)
    if excess := weights_excess(parts, rows, features, kernel):
        return excess
    largest_part = sum(sorted(class_sizes)[-2:]) if multiclass == "ovo" else rows
    backend = backend_of(solver)
    if formulation is None:
        matrix_is_written = takes_the_kernel_matrix or not isinstance(kernel, Linear)
    else:
        solved_as_written = isinstance(backend, CvxpySolver) and not settings.condition
        matrix_is_written = solved_as_written and FACTORIES[formulation].variables is Variables.COEFFICIENTS
    if matrix_is_written:
        return cvxpy_kernel_excess(largest_part)
    return backend.kernel_excess(largest_part, kernel)
