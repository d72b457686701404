"""A kernel SVM's folds of a few hundred rows, on which one solve at a time would be mostly Python.

The whole path is solved in one compiled call, certified in one step, and scored by one product.
"""

from collections.abc import Sequence

import numpy as np

from ...certificate.path_bounds import path_bounds
from ...data import Dataset
from ...formulations import BuiltIn, Model
from ...formulations.kernel_memory import holds_its_kernel
from ...linalg.threads import own_threads
from ...problem.kernel_matrix import kernel_block
from ...problem.regularisation import Regularisation
from ...results.result import Status
from ...solving.path import OUR_SOLVERS
from ..outcome import Outcome
from ..scoring.pooling import ScoreScale, less_own_terms
from ..scoring.predictions import Predictions
from ..tasks import Task
from .fold_scores import keeps_scores, outcome_of_predictions

# With more rows, the arithmetic outweighs the Python, and LAPACK's factors are faster than ours.
_MOST_ROWS = 600
_MOST_DECADES_OF_C = 30
# The gap is about the violation × Σ C over the free rows, which may be many times the objective.
_VIOLATION_PER_GAP = 0.02


def outcomes_together(
    task: Task, rows: Dataset, model: Model, regularisations: Sequence[Regularisation]
) -> dict[int, Outcome]:
    """Those that are certified, by their positions. Any other value must be solved by itself."""
    if not (isinstance(model, BuiltIn) and _only_scores(task) and _suits(model, rows, task.settings.memory)):
        return {}
    if not all(abs(regularisation.log10_C) < _MOST_DECADES_OF_C for regularisation in regularisations):
        return {}
    if keeps_scores(task) and len(model.data.y) < len(rows.y):  # Rows of no weight have no scores here.
        return {}
    from ...solvers.native.whole_path import solve_whole_path  # It loads Numba.

    data = model.data
    loss = model.loss
    tol = task.settings.tol
    given = np.array([regularisation.C for regularisation in regularisations])
    ascending = given.argsort()
    C = given[ascending]
    with own_threads(), np.errstate(all="ignore"):  # What overflows gets no certificate.
        features = model.kernel_features(compiled=True).held()
        C_per_row = np.outer(C, data.weights)
        ceilings = C_per_row * loss.domain[1]
        shifts = loss.dual_curvature / C_per_row
        path = solve_whole_path(
            features.K, data.y, ceilings, shifts, data.intercept, _VIOLATION_PER_GAP * tol
        )
        bounds = path_bounds(features, data, loss, C, path)
        operator = model.kernel.operator(rows.X_test, model.support_points)
        scores = path @ kernel_block(operator, operator.left, operator.right).T + bounds.b[:, None]
        # A w that the gap cannot tell from 0 may be only rounding, which the usual way finds out.
        products = path @ features.K
        is_off_zero = np.vecdot(path, products) > 2 * (bounds.upper - bounds.lower)
    outcomes = {}
    for k in np.flatnonzero(bounds.within(tol) & is_off_zero):
        predictions = Predictions.of_test_rows(rows, predicted=(scores[k] > 0).astype(int), scores=scores[k])
        outcome = outcomes[int(ascending[k])] = outcome_of_predictions(
            task, Status.OPTIMAL.value, predictions
        )
        if keeps_scores(task):
            training = less_own_terms(products[k] + bounds.b[k], model.kernel, path[k])
            outcome.scale = ScoreScale.of(training, (data.y > 0).astype(int), scores[k]).as_json()
    return outcomes


def _only_scores(task: Task) -> bool:
    """Whether nothing will ask for the fitted model, or wants to watch its solver."""
    fold = task.fold or task.outer
    settings = task.settings
    is_ours = task.solver in OUR_SOLVERS and not (task.solver_code or settings.options)
    has_a_limit = settings.time_limit is not None or settings.max_iter is not None
    needs_the_model = fold is None or fold.code or task.standard_threshold is not None
    return is_ours and not (needs_the_model or has_a_limit)


def _suits(model: BuiltIn, rows: Dataset, memory: float) -> bool:
    assert rows.y_test is not None
    is_a_soft_margin = model.loss.has_quadratic_dual and not model.loss.is_constraint
    has_a_kernel = not (model.linear or model.multiclass) and model.kernel.known_definite
    is_small = max(len(rows.y), len(rows.y_test)) <= _MOST_ROWS
    return is_a_soft_margin and has_a_kernel and is_small and holds_its_kernel(model, memory, for_a_path=True)
