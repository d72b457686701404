"""Claims 1 to 4: what the maximum-margin hyperplane is, and what it depends on."""

import math
import statistics
from dataclasses import replace

import numpy as np
from scipy import linalg

from ...errors import listing
from ...formulations import Model
from ...formulations.factories import hard_margin, kernel_dual, max_margin, representer, soft_margin
from ...linalg.arrays import Array, column_moments, column_range, dense, squared_norms
from ...problem.kernels import Polynomial
from ...results.check import DoesNotApply, Finding, claim
from ...results.result import Result, Status
from ...solvers import Settings, able_backends
from ...solving.solve import results_along, solve
from .evidence import Evidence, radius, sharp

_SECONDS_EACH = 1.5
# The share of the margin by which a solver's b may miss the middle.
# It is a hundred times what tol allows its objective.
_MIDWAY = 1e-4
# Samples that keep the dense copies and the explicit monomials small.
_DENSE_ENTRIES = 2_000_000
_MAPPED_ROWS = 200
_MAPPED_FEATURES = 10


@claim("Either a hyperplane separates the classes, or their convex hulls meet")
def separable_or_not(evidence: Evidence) -> Finding:
    result = evidence.separation
    if result.witness is None:
        assert result.w is not None
        least = float(evidence.margins(result).min())
        measured = {"separable": True, "w": result.w.tolist(), "b": result.b, "least_margin": least}
        return least > 0, f"They are separable: the least y(w·x + b) is {least:.6g}.", measured
    weights = [result.witness * (evidence.y == side) for side in (-1, 1)]
    means = [evidence.X.T @ class_weights for class_weights in weights]
    reach = np.maximum(np.abs(column_range(evidence.X)).max(axis=0), 1e-300)
    apart = (np.abs(means[0] - means[1]) / reach).max()
    mismatch = float(max(apart, *(abs(class_weights.sum() - 1) for class_weights in weights)))
    rows = np.count_nonzero(result.witness)
    return (
        mismatch <= 1e-9 and result.witness.min() >= 0,
        f"They are not separable: {rows} rows give both classes the same mean point, to {mismatch:.0e}.",
        {"separable": False, "common_point": means[1].tolist(), "mismatch": mismatch},
    )


@claim("The maximum-margin hyperplane is unique, and lies midway between the classes")
def unique_hyperplane(evidence: Evidence) -> Finding:
    hard = evidence.hard
    target = evidence.hyperplane(hard)
    models = [evidence.model(factory) for factory in (max_margin, hard_margin, representer, kernel_dual)]
    runs = [_with_its_own_b(model, name) for model in models for name in able_backends(model)]
    results = [result for result, _ in runs]
    certified = [result for result in results if result.status == Status.OPTIMAL]
    angles = [evidence.hyperplane(result).angle(target) for result in certified]
    holds = all(
        math.radians(angle) <= 1.1 * (radius(result) + radius(hard)) / target.norm
        for angle, result in zip(angles, certified, strict=True)
    )
    # We report every b midway, so only the b that solvers found for themselves can test the claim. Their
    # errors in b are not certified, and the median keeps one loose solver from deciding it.
    slips = [
        _off_midway(evidence, *proposal)
        for result, proposal in runs
        if proposal and result.status == Status.OPTIMAL
    ]
    if not slips:
        raise DoesNotApply(f"It cannot be decided: no solver certified a b of its own in {_SECONDS_EACH} s.")
    widest = max(angles)
    offset = statistics.median(slips)
    holds = holds and offset <= _MIDWAY
    left_out = dict.fromkeys(result.solver for result in results if result.status != Status.OPTIMAL)
    explanation = (
        f"The margin is {target.margin:.9g}. {len(certified)} certified answers, from 4 formulations, "
        f"lie within {widest:.1e}° of one hyperplane, "
        f"and the solvers' own b is midway to {offset:.0e} of the margin."
    )
    if left_out:
        explanation += (
            f" Left out, as not certified: {len(results) - len(certified)} from {listing(left_out)}."
        )
    return (
        holds,
        explanation,
        {
            "margin": target.margin,
            "answers": len(certified),
            "largest_angle": widest,
            "intercept_error": offset,
        },
    )


def _with_its_own_b(model: Model, solver: str) -> tuple[Result, tuple[Array, float] | None]:
    """A result, and the (w, b) that its solver proposed. A dual solver proposes none."""
    solved = next(results_along(model, [model.regularisation], solver, Settings(time_limit=_SECONDS_EACH)))
    result = solved.result
    best = solved.best
    if best is None or best.candidate.dual:
        return result, None
    return result, (best.candidate.u, model.linear_features.offset(best.candidate.u, best.candidate.b, -1))


def _off_midway(evidence: Evidence, w: Array, b: float) -> float:
    margins = evidence.y * (evidence.X @ w + b)
    below = margins[evidence.y < 0].min()
    above = margins[evidence.y > 0].min()
    return float(abs(above - below) / abs(above + below))


def _same_scores(first: Result, X: Array, second: Result, Z: Array) -> tuple[bool, float]:
    """Whether two answers score rows as alike as their gaps allow. b follows w, unless it is a range."""
    scores = first.decision_function(X)
    difference = float(np.abs(scores - second.decision_function(Z)).max())
    play = sum(np.ptp(result.b_interval or 0) for result in (first, second))
    mean, _ = column_moments(Z)
    reach = math.sqrt(max((squared_norms(Z) - 2 * (Z @ mean) + mean @ mean).max(), 0))
    allowed = 2 * reach * (radius(first) + radius(second)) + play + 1e-7 * np.abs(scores).max()
    return difference <= allowed, difference


@claim("Only the support vectors matter")
def only_support_vectors_matter(evidence: Evidence) -> Finding:
    full = sharp(evidence.model(evidence.svm))
    assert full.support is not None
    if len(full.support) == len(evidence.y):
        raise DoesNotApply("Every row is a support vector, so there is none to drop.")
    reduced = sharp(evidence.take(full.support).model(evidence.svm))
    holds, difference = _same_scores(full, evidence.X, reduced, evidence.X)
    return (
        holds,
        f"{full.formulation} on its {len(full.support)} support vectors alone, of {len(evidence.y)} rows, "
        f"changes no score by more than {difference:.1e}.",
        {"support_vectors": len(full.support), "largest_score_change": difference},
    )


@claim("w lies in the span of the rows, and depends on their inner products alone")
def inner_products_alone(evidence: Evidence) -> Finding:
    sample = evidence.sample(_DENSE_ENTRIES // evidence.X.shape[1])
    sample = replace(sample, X=dense(sample.X))
    parts = [_in_the_span(sample), _rotated(sample), _mapped(evidence.sample(_MAPPED_ROWS))]
    sentences = [sentence for _, sentence, _ in parts]
    if len(sample.y) < len(evidence.y):
        sentences.append(f"(On {len(sample.y)} of the rows.)")
    measured = {name: value for _, _, measurements in parts for name, value in measurements.items()}
    return all(holds for holds, _, _ in parts), " ".join(sentences), measured


def _in_the_span(evidence: Evidence) -> Finding:
    if evidence.X.shape[1] <= len(evidence.y):
        return True, "With no more features than rows, the span says nothing.", {"outside_span": None}
    # The native solver builds w from the rows, so it could not fail. A general solver could.
    result = solve(evidence.model(soft_margin), "clarabel", time_limit=20 * _SECONDS_EACH)
    if result.status != Status.OPTIMAL:
        result = sharp(evidence.model(soft_margin))
    assert result.w is not None
    outside = float(linalg.norm(result.w - evidence.X.T @ linalg.lstsq(evidence.X.T, result.w)[0]))
    share = outside / (float(linalg.norm(result.w)) or 1)
    return (
        outside <= radius(result),
        f"The part of w outside the span is {share:.0e} of it.",
        {"outside_span": share},
    )


def _rotated(evidence: Evidence) -> Finding:
    Z = evidence.X
    for mirror in np.random.default_rng(0).normal(size=(4, Z.shape[1])):  # Two reflections make a rotation.
        Z = Z - np.outer(Z @ mirror, 2 * mirror / (mirror @ mirror))
    original = sharp(evidence.model(soft_margin))
    turned = sharp(replace(evidence, X=Z).model(soft_margin))
    holds, difference = _same_scores(original, evidence.X, turned, Z)
    return (
        holds,
        f"A rotation changes no score by more than {difference:.1e}.",
        {"rotation_change": difference},
    )


def _mapped(evidence: Evidence) -> Finding:
    mean, variance = column_moments(evidence.X)
    columns = np.argsort(-variance)[:_MAPPED_FEATURES]
    deviations = np.sqrt(np.where(variance > 0, variance, 1))
    X = (dense(evidence.X[:, columns]) - mean[columns]) / deviations[columns]
    kernel = Polynomial(gamma=1 / len(columns), degree=2, coef0=1.0)
    monomials = kernel.feature_map(X)
    implicit = sharp(replace(evidence, X=X).model(kernel_dual, lam=1.0, kernel=kernel))
    explicit = sharp(replace(evidence, X=monomials).model(soft_margin))
    holds, difference = _same_scores(implicit, X, explicit, monomials)
    text = f"A quadratic kernel and its {monomials.shape[1]} explicit features differ by {difference:.1e}."
    return holds, text, {"feature_map_difference": difference}
