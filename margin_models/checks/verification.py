"""`verify`: a model and a result, handed as plain numbers to the exact verifier."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from flint import arb, ctx

from ..certificate import exact_check
from ..certificate.exact_check import OutOfReach, Refuted, ball, require, require_at_most
from ..errors import InputError
from ..formulations import BuiltIn, Model
from ..formulations.binary_reduction import BinaryReduction
from ..formulations.joint import MultinomialModel
from ..formulations.penalty_options import is_from_l1_ratio
from ..linalg.arrays import Array
from ..problem.kernels import RBF, Linear, Polynomial
from ..problem.losses import Hard, Hinge, Logistic, SquaredHinge
from ..results.check import DoesNotApply, Finding, claim
from ..results.result import PLAIN_PROBLEM, Result, Status
from ..solving.no_minimizer import separated_by, without
from . import identity
from .descriptions import ScoredClassifier, check_interval, check_margin, check_support

CLAIM = "The certificate is right"
NO_CLASSIFIER_TO_VERIFY = (
    "This is the result of a plain cvxpy problem, which has no classifier. The verifier knows only the "
    "built-in formulations. mm.certify(problem) judges the values that a problem's variables hold."
)
# A kernel given as a matrix or a function is evaluated whole.
_MOST_KERNEL_ROWS = 5000
_BOUNDS = ("objective", "log10_objective", "lower_bound", "upper_bound", "gap")
# Below this a double has too few digits to be compared with its logarithm.
_TINY = 1e-305
# A subclass may keep the name and be any other function, so the verifier goes by the class itself.
_KNOWN_LOSSES = (Hard, Hinge, SquaredHinge, Logistic)
# Another way of moving the multipliers might prove more, by up to this many times the share that was moved.
_DOUBT_PER_MOVE = 1000
# A score that is lowered by this much, and not without limit, leaves the loss a little too high.
_FAR = 1e15

Proof = tuple[str, dict[str, float]]  # in words, and what was measured


@claim(CLAIM)
def verify(model: Model, result: Result) -> Finding:
    """Check a result's certificate again, in exact or ball arithmetic, with independent code.

    Parameters
    ----------
    model : Model
        The built-in model that the result claims to solve, at the same λ and with the same penalty.
    result : Result
        From a solve, or from `load_result`.

    Returns
    -------
    Check
        Its verdict is "holds" or "fails" only with proof, and otherwise "does not apply", with the reason.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(builtin="iris", classes=[1, 2])
    >>> result = mm.solve(mm.soft_margin(data.X, data.y, C=1))
    >>> mm.verify(mm.soft_margin(data.X, data.y, C=1), result).verdict
    'holds'
    >>> mm.verify(mm.soft_margin(data.X * 1.001, data.y, C=1), result).verdict
    'fails'
    """
    if isinstance(result, Result) and result.formulation == PLAIN_PROBLEM:
        raise DoesNotApply(NO_CLASSIFIER_TO_VERIFY)
    if not isinstance(model, Model) or not isinstance(result, Result):
        raise InputError("verify takes a model and a Result, as in verify(model, solve(model)).")
    if model.loss is not None and not (type(model.loss) in _KNOWN_LOSSES and is_from_l1_ratio(model.penalty)):
        raise DoesNotApply(
            f"The verifier knows only the built-in losses and penalties, and this model has "
            f"{type(model.loss).__name__} with {type(model.penalty.term).__name__}."
        )
    result_is_conic = result._problem is not None and not result._problem["built_in"]
    if model.is_conic or result_is_conic or model.loss is None:
        raise DoesNotApply(why_unknown(result))
    if model.data.uncertainty.any():
        raise DoesNotApply("X held numbers that doubles round, and the model keeps only the doubles.")
    try:
        with np.errstate(all="ignore"):
            explanation, measured = _at_enough_precision(identity.in_the_results_order(model, result), result)
            identity.require_rows_that_are_scaled(model, result)
    except Refuted as reason:
        return False, _with_remarks(str(reason), model, result, holds=False), {}
    except OutOfReach as reason:
        raise DoesNotApply(str(reason)) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise DoesNotApply(f"The verifier cannot work with these numbers ({error!r}).") from None
    return True, _with_remarks(explanation, model, result, holds=True), measured


def why_unknown(result: Result) -> str:
    """For a result that only its cvxpy text certifies."""
    is_joint = result._problem is not None and result._problem["multiclass"] == "joint"
    if is_joint and result.formulation == "soft_margin":
        unknown = "Crammer and Singer's SVM"
    else:
        unknown = "a formulation of your own, or constraints that you add"
    return (
        f"The verifier has its own copy of each built-in problem, and none of {unknown}. "
        "Such a result's status rests on the proof that was made from its cvxpy problem."
    )


def _with_remarks(explanation: str, model: Model, result: Result, holds: bool) -> str:
    if holds and not model.kernel.known_definite:
        explanation += " The kernel is taken to be positive semidefinite."
    classifier = result._classifier
    scales = classifier is not None and (
        classifier.scaling or (classifier.loaded and classifier.loaded.scaling)
    )
    if not holds and scales:
        explanation += " The result scales its rows, so the model must hold the scaled ones."
    return explanation


def _at_enough_precision(model: Model, result: Result) -> Proof:
    usual, finest = exact_check.PRECISIONS
    with suppress(exact_check.Imprecise), ctx.workprec(usual):
        return _verified(model, result)
    with ctx.workprec(finest):
        return _verified(model, result)


def _parts_verified(model: BinaryReduction, result: Result) -> Proof:
    identity.require_the_same_problem(model, result)
    count = len(model.sides)
    require(len(result.parts) == count, f"The result has {len(result.parts)} parts, not {count}.")
    undecided = []
    for number, part in enumerate(result.parts):
        try:
            # Its classifier is a row of the whole one, and is checked with that.
            _verified(model.part(number), replace(part, _classifier=None))
        except Refuted as reason:
            raise Refuted(f"Part {number + 1} of {count}: {reason}") from None
        except OutOfReach as reason:  # Another part, or the whole, may still be false.
            undecided.append(type(reason)(f"Part {number + 1} of {count}: {reason}"))
    identity.require_the_sum_of_its_parts(model, result)
    if undecided:
        raise undecided[0]
    return f"All {count} parts hold, and make the whole.", {}


def _plain_data(model: Model) -> exact_check.Data:
    data = exact_check.Data(model.data.X, model.data.y, model.data.weights, model.data.intercept)
    if isinstance(model.kernel, Linear | RBF | Polynomial):
        return replace(data, kernel=model.kernel.name, **model.kernel.parameters())
    if len(data.y) > _MOST_KERNEL_ROWS:
        raise OutOfReach(f"It would take too long: the kernel matrix has over {_MOST_KERNEL_ROWS:,} rows.")
    return replace(data, X=model.kernel_matrix(), kernel="matrix")


def _plain_penalty(model: Model) -> exact_check.PlainPenalty:
    return exact_check.PlainPenalty(model.penalty.term.kink, model.penalty.factors, model.penalty.groups)


def _require_none(result: Result, *names: str) -> None:
    for name in names:
        require(getattr(result, name) is None, f"It reports {name}, which such an answer does not have.")


def _verified(model: Model, result: Result, beaten: Array | None = None) -> Proof:
    """In the multinomial, `beaten` says which classes (its rows) are out of the running for each row."""
    if isinstance(model, BinaryReduction):
        return _parts_verified(model, result)
    assert isinstance(model, BuiltIn | MultinomialModel)
    identity.require_the_same_problem(model, result)
    if result._classifier is not None:
        identity.require_the_reported_classifier(model, result)
    kept = model.data.kept
    if result.status == Status.NOT_SEPARABLE:
        require(model.loss.is_constraint and result.witness is not None, "There is no witness.")
        _require_none(result, *_BOUNDS, "w", "b", "b_interval", "alpha", "coefficients", "support", "margin")
        exact_check.check_witness(_plain_data(model), np.asarray(result.witness)[kept])
        return "An exact witness shows that no separator exists.", {}
    _require_none(result, "witness")
    u = result.w if model.linear or result.coefficients is None else result.coefficients[..., kept]
    if u is None or result.b is None:
        require(not result.certified, f"The status is {result.status}, but there is no classifier.")
        raise OutOfReach(f"A result with the status {result.status} claims nothing.")
    classes = (len(model.data.labels),) if model.multiclass else ()
    width = model.data.X.shape[1] if model.linear else len(kept)
    require(
        u.shape == (*classes, width) and np.shape(result.b) == classes,
        "The classifier's shape is not that of this model's.",
    )
    if result.status == Status.NO_MINIMIZER:
        return _direction_verified(model, result, u)
    require(
        result._asymptote is None or not result.certified,
        f"The status is {result.status}, but the classifier recedes.",
    )
    if isinstance(model, MultinomialModel):
        return _multinomial_verified(model, result, u, beaten)
    scored = ScoredClassifier(_plain_data(model), u, result.b)
    if result.formulation == "separability" and model.factory.any_separator and result.certified:
        _require_none(result, *_BOUNDS)
        exact_check.separating_margin(scored.margins)
        _check_descriptions(model, result, scored)
        return "Every row is on its own side of the separator.", {}
    return _two_classes_verified(model, result, scored)


def _direction_verified(model: BuiltIn | MultinomialModel, result: Result, u: Array) -> Proof:
    require(model.loss.is_likelihood, "With this loss, a minimiser always exists.")
    if not model.regularisation.unpenalised:
        free = _plain_penalty(model).free
        require(len(free), "With a penalty, a minimiser always exists.")
        require(not np.delete(u, free, axis=-1).any(), "The penalty grows along this direction.")
    _require_none(result, *_BOUNDS, "b_interval", "alpha", "coefficients", "support", "margin")
    data = _plain_data(model)
    if model.multiclass:
        entries = np.column_stack([u, result.b]) if data.intercept else u
        is_rival = np.arange(len(u))[:, None] != data.y
        by_class = np.zeros(is_rival.shape, dtype=bool)
        by_class[is_rival] = exact_check.check_direction(
            exact_check.against_each_rival(data, len(u)), entries.ravel(), 0.0
        )
        is_off = by_class.T[is_rival.T].reshape(len(data.y), -1)
    else:
        is_off = exact_check.check_direction(data, u, result.b)
    explanation = "The loss falls for ever along an exact direction."
    if result._asymptote is None:  # Then that is the whole claim.
        _require_none(result, "finite_fit")
        return explanation, {}
    identity.require_the_reported_asymptote(model, result, result._asymptote)
    labelling = model.core(model.linear_features, model.regularisation).labelling
    separated = separated_by(result._asymptote, model, labelling)
    if not is_off[separated].all():
        raise OutOfReach("No exact direction was found that separates every row that the classifier does.")
    if separated.all():
        _require_none(result, "finite_fit")
        return f"{explanation} It separates every row.", {}
    fit = result.finite_fit
    require(fit and fit.status == Status.OPTIMAL, "The rows that it does not separate have no optimal fit.")
    assert fit is not None
    beaten = labelling.by_class(separated).T > 0 if model.multiclass else None
    of_the_fit, measured = _verified(model if model.multiclass else without(model, separated), fit, beaten)
    return f"{explanation} For the rows that it does not separate: {of_the_fit}", measured


def _units(model: Model) -> tuple[arb, arb]:
    """The reported objective is `unit` × P, which for logistic regression is λP. The second is `unit` × C."""
    regularisation = model.regularisation
    if regularisation.absent:
        return arb(1), arb(1)
    deep = regularisation.representable_lam is None
    lam = arb(10) ** regularisation.log10_lam if deep else arb(regularisation.lam)
    if regularisation.weighs_penalty:
        return lam, arb(0.5)
    return arb(1), lam / 2


def _two_classes_verified(model: BuiltIn, result: Result, scored: ScoredClassifier) -> Proof:
    upper, lower = _claimed_bounds(result)
    data = scored.data
    loss = model.loss.name
    unit, C = _units(model)
    penalty = exact_check.penalty_value(data, _plain_penalty(model), scored.u, scored.products)
    if loss == "hard":  # A separator stands for its multiple that has margin 1.
        risk = arb(0)
        objective = penalty / exact_check.separating_margin(scored.margins) ** 2
    else:
        risk = exact_check.risk(data, loss, C, scored.margins)
        objective = unit * penalty + risk
    _check_the_objective(objective, upper, lower)
    _check_descriptions(model, result, scored)

    def dual(alpha: Array) -> tuple[arb, float]:
        scale = math.sqrt(result.objective or 1) if result.formulation == "max_margin" else 1
        return exact_check.dual(data, loss, _plain_penalty(model), C / unit, scale * alpha[model.data.kept])

    def least_loss(lower: arb) -> arb:
        unpenalised = model.regularisation.unpenalised
        return exact_check.least_logistic_loss(data, scored.u, scored.b, lower, unpenalised)

    return _lower_bound_verified(model, result, objective, risk, lower, dual, least_loss)


def _multinomial_verified(model: MultinomialModel, result: Result, W: Array, beaten: Array | None) -> Proof:
    upper, lower = _claimed_bounds(result)
    _require_none(result, "b_interval", "support", "margin")
    if model.linear:
        _require_none(result, "coefficients")
    data = _plain_data(model)
    penalty = _plain_penalty(model)
    unit, C = _units(model)
    products = np.array([data.times(u) for u in ball(W)])
    scores = products + ball(result.b)[:, None]
    if beaten is not None:
        scores = scores - ball(_FAR * beaten)
    risk = exact_check.multinomial_risk(data, C, scores)
    objective = unit * exact_check.penalty_value(data, penalty, W, products) + risk
    _check_the_objective(objective, upper, lower)

    def dual(alpha: Array) -> tuple[arb, float]:
        require(len(alpha) == len(W), "The multipliers are for other classes.")
        return exact_check.multinomial_dual(data, penalty, C / unit, alpha[:, model.data.kept])

    def least_loss(lower: arb) -> arb:
        every_row = model.regularisation.unpenalised and beaten is None
        return exact_check.least_multinomial_loss(data, scores, every_row)

    return _lower_bound_verified(model, result, objective, risk, lower, dual, least_loss)


def _lower_bound_verified(
    model: Model, result: Result, objective: arb, risk: arb, lower: arb | None,
    dual: Callable[[Array], tuple[arb, float]], least_loss: Callable[[arb], arb],
) -> Proof:  # fmt: skip
    """`dual` gives the bound on P from a result's multipliers, and the share by which it had to move them.

    Without multipliers, the bound can only be `least_loss`, that of the problem with no penalty.
    """
    if lower is None:
        raise _no_two_bounds(result)
    # The bound 0 needs no multipliers, and a solver that stops early may leave infeasible ones.
    bound = arb(0)
    moved = 0.0
    if result.alpha is not None and lower > 0:
        require(not model.regularisation.unpenalised, "At λ = 0 a result has no alpha.")
        unit, _ = _units(model)
        value, moved = dual(result.alpha)
        bound = unit * value
    elif model.regularisation.weighs_penalty and model.linear and lower > 0:
        require_at_most(lower, risk, "There are no multipliers, and the loss alone is below the lower bound.")
        bound = least_loss(lower)
        if not bound >= lower:  # The multipliers were of our own finding, so this refutes nothing.
            raise OutOfReach("The objective is right, but no multipliers were found for the lower bound.")
    return _proven(objective, bound, lower, moved)


def _check_the_objective(objective: arb, upper: arb, lower: arb | None) -> None:
    said = f"The classifier's objective is {objective.str(10, radius=False)}"
    require_at_most(objective, upper, f"{said}, above the one reported.")
    if objective < 0:
        raise OutOfReach("The kernel matrix is not positive semidefinite, as the verifier needs it to be.")
    require(lower is None or not lower > objective, f"{said}, below the reported lower bound.")


def _proven(objective: arb, bound: arb, lower: arb, moved: float) -> Proof:
    bound = bound.max(0)  # No objective is negative.
    if bound < lower and lower < bound + bound * (_DOUBT_PER_MOVE * moved):
        raise OutOfReach(
            "The multipliers hold to rounding, but no exact ones were found that prove the bound."
        )
    require_at_most(
        lower, bound, f"The multipliers prove only {bound.str(10, radius=False)}, below the reported bound."
    )
    gap = 0.0 if objective == 0 else float((1 - bound / objective).upper())
    return f"The objective and its lower bound are both right, and the gap is {gap:.1e}.", {"gap": gap}


def _check_descriptions(model: BuiltIn, result: Result, scored: ScoredClassifier) -> None:
    data = model.data
    loss = model.loss.name
    if result.margin is not None:
        check_margin(scored, loss, result.margin)
    if result.b_interval is not None:
        check_interval(scored, loss, result.b_interval)
    if result.alpha is None:
        _require_none(result, "support")
        if model.linear:
            _require_none(result, "coefficients")
        return
    require(result.alpha.ndim == 1, "The multipliers are for other classes.")
    alpha = result.alpha[data.kept]
    if model.linear and result.coefficients is not None:
        require(
            np.array_equal(result.coefficients[data.kept], alpha * data.y), "The coefficients are not αy."
        )
    if result.support is not None:
        is_support = np.isin(data.kept, result.support)
        require(is_support.sum() == len(result.support), "These are not the support vectors.")
        check_support(scored, loss, alpha, is_support)


def _no_two_bounds(result: Result) -> OutOfReach:
    return OutOfReach(f"A result with the status {result.status} has no two bounds to check.")


def _claimed_bounds(result: Result) -> tuple[arb, arb | None]:
    """The upper and the lower bound, once the five fields that state them are seen to agree."""
    objective = result.objective
    logarithm = result.log10_objective
    lower = result.lower_bound
    gap = result.gap
    disagreement = "The objective, its logarithm, the bounds and the gap do not agree."
    require(result.upper_bound in (objective, None), disagreement)
    if objective == 0 and logarithm is None:  # Unpenalised features can leave nothing to pay.
        require(lower in (0, None) and gap in (0, None), disagreement)
        require(lower == 0 or not result.certified, f"The status is {result.status}, but a bound is missing.")
        return arb(0), None if lower is None else arb(0)
    if logarithm is None or gap is None:
        require(not result.certified, f"The status is {result.status}, but there are no bounds.")
    if logarithm is None:
        require(objective is None and gap is None, disagreement)
        raise _no_two_bounds(result)
    tol, abs_tol = (result._problem["tol"], result._problem["abs_tol"]) if result._problem else (1.0, 0.0)
    if gap is not None and result.status == Status.OPTIMAL:
        # The product is rounded, and so is the difference that the solve compared.
        is_close = abs_tol > 0 and gap * (objective or 0) <= abs_tol * (1 + 1e-14)
        require(gap >= 0 and (gap <= tol or is_close), f"The gap, {gap:.1e}, is not within tol = {tol:g}.")
    # Below the smallest double only a logarithm is reported, which is known to its last digit.
    from_logarithm = arb(10) ** arb(logarithm, 4 * math.ulp(logarithm) + 1e-15)
    if objective is not None:
        require(math.isclose(objective, float(from_logarithm), rel_tol=1e-12, abs_tol=1e-322), disagreement)
    if gap is not None:
        require((objective is None) == (lower is None), "One of the bounds is missing.")
    if objective is not None and lower is not None and gap is not None:
        slack = 1e-14 * objective * max(gap, 1) + 1e-322
        require(abs(objective - lower - gap * objective) <= slack, disagreement)
    if objective is None or objective < _TINY:
        return from_logarithm.upper(), None if gap is None else (from_logarithm * (1 - gap - 1e-15)).lower()
    return arb(objective), None if lower is None else arb(lower)
