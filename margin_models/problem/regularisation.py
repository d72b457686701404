"""λ, C and log10 λ: three names for how strongly a model is regularised."""

import math
from dataclasses import dataclass

from ..errors import InputError, finite_number, positive_number

LN10 = math.log(10)
# Beyond this, products with λ or C leave the range of a double.
_DOUBLE_DECADES = 300
_DEEPEST = -1e8


def power_of_ten(exponent: float) -> float:
    return math.inf if exponent > 308 else 10.0**exponent


@dataclass(frozen=True)
class Regularisation:
    """One value in all its forms. `lam` may underflow and `C` overflow; the logarithms do neither."""

    lam: float
    C: float
    log10_lam: float
    weighs_penalty: bool = False  # λ multiplies ‖w‖², as in logistic regression, and not the loss

    @property
    def log10_C(self) -> float:
        return (-self.log10_lam if self.weighs_penalty else self.log10_lam) - math.log10(2)

    @property
    def log_C(self) -> float:
        return self.log10_C * LN10

    @property
    def absent(self) -> bool:
        """The hard margin has no λ, and a user's formulation may have none."""
        return self.log10_lam == math.inf

    @property
    def representable_lam(self) -> float | None:
        return self.lam if self.lam > 1e-307 or self.unpenalised else None

    @property
    def penalty_weight(self) -> float:
        return self.lam if self.weighs_penalty else 1.0

    @property
    def loss_weight(self) -> float:
        return 1.0 if self.weighs_penalty else self.lam

    @property
    def unpenalised(self) -> bool:
        return self.log10_lam == -math.inf

    def with_log_C(self, log_C: float) -> "Regularisation":
        log10_lam = (log_C + math.log(2)) / LN10
        if self.weighs_penalty:
            log10_lam = -log10_lam
        return regularisation_of(self.weighs_penalty, log10_lam=log10_lam)


NO_LAMBDA = Regularisation(lam=math.inf, C=math.inf, log10_lam=math.inf)


def regularisation_of(
    weighs_penalty: bool, lam: float | None = None, C: float | None = None, log10_lam: float | None = None
) -> Regularisation:
    """C = λ/2 for an SVM and 1/(2λ) for logistic regression. With nothing given, λ = 1."""
    given = [name for name, value in (("lam", lam), ("C", C), ("log10_lam", log10_lam)) if value is not None]
    if len(given) > 1:
        raise InputError(f"give λ or C in one way only, not both {given[0]} and {given[1]}.")
    if log10_lam is not None:
        log10_lam = finite_number("log10_lam", log10_lam)
        lam = power_of_ten(log10_lam)
    else:
        if C is not None:
            C = positive_number("C", C)
            lam = 1 / (2 * C) if weighs_penalty else 2 * C
        elif weighs_penalty and lam == 0:
            return Regularisation(lam=0.0, C=math.inf, log10_lam=-math.inf, weighs_penalty=True)
        lam = positive_number("λ (lam)", 1.0 if lam is None else lam)
        log10_lam = math.log10(lam)
    lowest = _DEEPEST if weighs_penalty else -_DOUBLE_DECADES
    if not lowest <= log10_lam <= _DOUBLE_DECADES:
        raise InputError(f"log10 λ must lie from {lowest:g} to {_DOUBLE_DECADES}, not at {log10_lam:g}.")
    if C is None:
        if not weighs_penalty:
            C = lam / 2
        elif lam:
            C = 1 / (2 * lam)
        else:  # λ has underflowed.
            C = math.inf
    return Regularisation(lam, C, log10_lam, weighs_penalty)
