"""What to call a row's model and its solver: as much as tells it from the other rows."""

import re

from ..study.rows import Row, as_pairs, grouped


class Labels:
    def __init__(self, rows: list[Row]) -> None:
        self.varying = {key for key in ("data", "solver", "tol") if len({row[key] for row in rows}) > 1}
        families = grouped(rows, lambda row: (row.data, row.kernel.partition("(")[0])).values()
        self.gamma_is_an_axis = any(len({row.gamma for row in family} - {None}) > 1 for family in families)

    def model(self, row: Row, gamma: bool = True) -> str:
        kernel = row.kernel if gamma else re.sub(r"gamma=[^,)]*(, )?", "", row.kernel).removesuffix("()")
        has_one_loss = row.loss in (None, row.formulation) or row.formulation.endswith(
            ("d_margin", "x_margin", "ility")
        )
        parts = [
            row.formulation,
            not has_one_loss and row.loss,
            row.l1_ratio and f"l1_ratio={row.l1_ratio:g}",
            row.params and as_pairs(row.params),
            kernel != "linear" and kernel,
            row.multiclass,
            not row.intercept and "no intercept",
            row.class_weight and f"weights {row.class_weight}",
        ]
        described = ", ".join(part for part in parts if part)
        return f"{row.name}: {described}" if row.name else described

    def solver(self, row: Row) -> str:
        parts = [not row.condition and "raw", "tol" in self.varying and f"tol={row.tol:g}", row.options]
        details = ", ".join(part for part in parts if part)
        return f"{row.solver} ({details})" if details else row.solver

    def section(self, row: Row) -> str:
        model = self.model(row, gamma=not self.gamma_is_an_axis)
        return f"{row.data}: {model}" if "data" in self.varying else model

    def problem(self, row: Row) -> str:
        """The model with its data and its λ."""
        data = f"{row.data}: " * ("data" in self.varying)
        if row.log10_lambda is None and row["lambda"] is None:
            return f"{data}{self.model(row)}"
        lam = f"1e{row.log10_lambda:.7g}" if row["lambda"] is None else f"{row['lambda']:.4g}"
        return f"{data}{self.model(row)}, λ = {lam}"
