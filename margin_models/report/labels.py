"""What to call a row's model and its solver: as much as tells it from the other rows."""

import re

from ..plumbing.documents import digest
from ..study.rows import Row, as_pairs, grouped

# Their names say what their loss is.
_HARD_FORMULATIONS = ("separability", "max_margin", "hard_margin")
_LONGEST_LIST = 50  # characters


def _shortened(text: str) -> str:
    """Rows are grouped by their labels, so a digest tells apart long lists that begin alike."""
    if len(text) <= _LONGEST_LIST:
        return f"({text})"
    return f"({text[: _LONGEST_LIST - 10]}… #{digest(text)[:6]})"


class Labels:
    def __init__(self, rows: list[Row]) -> None:
        self.varying = {
            key for key in ("data", "solver", "tol") if len({row[key] for row in rows} - {None}) > 1
        }
        with_kernels = (row for row in rows if row.kernel)
        families = grouped(with_kernels, lambda row: (row.data, row.kernel.partition("(")[0])).values()
        self.gamma_is_an_axis = any(len({row.gamma for row in family} - {None}) > 1 for family in families)

    def model(self, row: Row, gamma: bool = True) -> str:
        kernel = row.kernel or "linear"
        if not gamma:
            kernel = re.sub(r"gamma=[^,)]*(, )?", "", kernel).removesuffix("()")
        parts = [f"{row.formulation} after {row.steps}" if row.steps else row.formulation]
        if row.loss not in (None, row.formulation) and row.formulation not in _HARD_FORMULATIONS:
            parts.append(row.loss)
        if row.l1_ratio:
            parts.append(f"l1_ratio={row.l1_ratio:g}")
        if row.penalty_factor:
            factors = ", ".join(f"{name}={factor:.15g}" for name, factor in row.penalty_factor.items())
            parts.append(f"factors {_shortened(factors)}")
        if row.penalty_groups:
            groups = ", ".join("+".join(group) for group in row.penalty_groups)
            parts.append(f"groups {_shortened(groups)}")
        if row.params:
            parts.append(as_pairs(row.params))
        if kernel != "linear":
            parts.append(kernel)
        if row.multiclass:
            parts.append(row.multiclass)
        if row.intercept is False:
            parts.append("no intercept")
        if row.class_weight:
            parts.append(f"weights {row.class_weight}")
        described = ", ".join(parts)
        return f"{row.name}: {described}" if row.name else described

    def solver(self, row: Row) -> str:
        details = []
        if row.condition is False:
            details.append("raw")
        if "tol" in self.varying and row.tol:
            details.append(f"tol={row.tol:g}")
        if row.options:
            details.append(row.options)
        return f"{row.solver} ({', '.join(details)})" if details else row.solver

    def section(self, row: Row) -> str:
        model = self.model(row, gamma=not self.gamma_is_an_axis)
        return f"{row.data}: {model}" if "data" in self.varying else model

    def problem(self, row: Row) -> str:
        """The model with its data and its λ."""
        data = f"{row.data}: " if "data" in self.varying else ""
        if row.log10_lambda is None and row["lambda"] is None:
            return f"{data}{self.model(row)}"
        lam = f"1e{row.log10_lambda:.7g}" if row["lambda"] is None else f"{row['lambda']:.4g}"
        return f"{data}{self.model(row)}, λ = {lam}"
