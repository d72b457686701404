"""A library that is slow to import waits until it is needed."""

import subprocess
import sys

import pytest

SMALL_STUDY = {
    "data": {"builtin": "breast_cancer"},
    "formulation": ["soft_margin", "logistic"],
    "solver": ["ecos", "osqp", "clarabel"],
    "lambda": 0.01,
}


@pytest.mark.parametrize(
    ("code", "unloaded"),
    [("import margin_models.cli", "numpy"), (f"import margin_models as mm; mm.run({SMALL_STUDY})", "numba")],
    ids=["help needs no NumPy", "small problems need no compiler"],
)
def test_slow_imports_wait_until_they_are_needed(code, unloaded):
    script = f"{code}; import sys; sys.exit({unloaded!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
