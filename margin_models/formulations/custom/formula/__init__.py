"""Formulas as text: parsed and never run. Their meaning comes from a table of cvxpy's atoms."""

from .passage import FormulaError
from .written_form import Formula

__all__ = ["Formula", "FormulaError"]
