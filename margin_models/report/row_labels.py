"""What to call a row's model and its solver: as much as tells it from the other rows."""

from ..problem.kernels import Linear
from ..study.record import StudyRecord
from ..study.rows import Row, as_pairs, grouped, is_a_seed, kernel_label
from ..utils.json_formats import digest
from .cases import is_given_in_C
from .chosen_settings import regularisation
from .wording import number

# Their names say what their loss is.
_HARD_FORMULATIONS = ("separability", "max_margin", "hard_margin")
_LONGEST_LIST = 50  # characters


def _shortened(text: str) -> str:
    """Rows are grouped by their labels, so a digest tells apart long lists that begin alike."""
    if len(text) <= _LONGEST_LIST:
        return f"({text})"
    return f"({text[: _LONGEST_LIST - 10]}… #{digest(text)[:6]})"


class Labels:
    def __init__(self, rows: list[Row], by_C: bool = False) -> None:
        self.by_C = by_C
        self.varying = {
            key for key in ("data", "solver", "tol") if len({row[key] for row in rows} - {None}) > 1
        }
        with_kernels = (row for row in rows if row.kernel)
        families = grouped(with_kernels, lambda row: (row.data, row.kernel_name)).values()
        self.gamma_is_an_axis = any(len({row.gamma for row in family} - {None}) > 1 for family in families)

    def model(self, row: Row, gamma: bool = True) -> str:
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
        if row.kernel_name not in (None, Linear.name):
            parts.append(row.kernel if gamma else kernel_label(row.kernel_name, row.kernel_params))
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

    def method(self, row: Row) -> str:
        """Its solver, without the seed that tells that solver's runs apart."""
        if not row.solver_options:
            return self.solver(row)
        options = {key: value for key, value in row.solver_options.items() if not is_a_seed(key)}
        return self.solver(Row(row | {"options": as_pairs(options)}))

    def path(self, row: Row) -> str:
        """Its model, by a name that holds on every data set: a γ that is fitted to each is left out."""
        return self.model(row, gamma=self.gamma_is_an_axis)

    def section(self, row: Row) -> str:
        model = self.model(row, gamma=not self.gamma_is_an_axis)
        return f"{row.data}: {model}" if "data" in self.varying else model

    def problem(self, row: Row) -> str:
        """The model with its data, and its C or λ."""
        data = f"{row.data}: " if "data" in self.varying else ""
        name, value, log10 = regularisation(row, self.by_C)
        if value is None and log10 is None:
            return f"{data}{self.model(row)}"
        amount = f"1e{log10:.7g}" if value is None else number(value, digits=4)
        return f"{data}{self.model(row)}, {name} = {amount}"


def labels_of(study: StudyRecord, rows: list[Row] | None = None) -> Labels:
    return Labels(study.rows if rows is None else rows, by_C=is_given_in_C(study))
