"""The largest inputs that are accepted. docs/data.md and docs/formula-text.md list them for users."""

import os

from ..errors import InputError

STUDY_ROWS = 100_000
STUDY_SOLVES = 1_000_000
STUDY_PARTS = 10_000_000  # the solves, with each pair of classes counted
PROBLEM_FILE_BYTES = 1_000_000
PROBLEM_FILE_DEPTH = 20
PROBLEM_FILE_VALUES = 200_000  # after aliases are expanded
PARTS = 100_000  # problems of two classes in one model: the pairs of 447 classes
FORMULA_CHARACTERS = 2_000  # of an objective, a constraint or a size
FORMULA_DEPTH = 50
FORMULA_CONSTRAINTS = 100
FORMULA_VARIABLES = 100
FORMULA_ENTRIES = 25_000_000  # of one term: the pairs of 5,000 rows. Large data raises it.
FORMULA_LARGEST_TERMS = 10  # All terms together may have the entries of this many of the largest.
FORMULA_OPERATIONS = 10_000  # in one term, as cvxpy writes its atoms out
FEATURE_INDEX = 60_000_000
DENSE_GB = 4.0
DENSE_VARIABLE = "MARGIN_MODELS_MAX_DENSE_GB"


def dense_excess(what: str, rows: int, columns: int, copies: int = 1) -> str | None:
    """Why a dense matrix, held `copies` times over, is too large; None if it fits."""
    try:
        limit = float(os.environ.get(DENSE_VARIABLE, DENSE_GB))
    except ValueError:
        raise InputError(f"{DENSE_VARIABLE} must be a number of gigabytes, such as 8.") from None
    needed = 8e-9 * rows * columns * copies
    if needed <= limit:
        return None
    return (
        f"{what} ({rows:,} × {columns:,}) needs {needed:,.1f} GB, past the limit of {limit:g} GB "
        f"for dense matrices (the variable {DENSE_VARIABLE} raises it)."
    )


def require_dense_fits(what: str, rows: int, columns: int, way_round: str, copies: int = 1) -> None:
    if excess := dense_excess(what, rows, columns, copies):
        raise InputError(f"{excess} {way_round}")
