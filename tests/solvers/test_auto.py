"""Which method `auto` chooses. A wrong choice is only slow, so no test of the answers would tell."""

import cvxpy as cp
import numpy as np
import pytest
from samples import overlapping, separable
from scipy import sparse

import margin_models as mm

TALL = overlapping(60, 3)
RBF = {"kernel": mm.RBF(0.1), "C": 1}
THREE_CLASSES = TALL[0], np.arange(60) % 3
LARGE_SPARSE = sparse.random_array((1600, 1600), density=0.002, format="csr", rng=0), np.arange(1600) % 2
L1 = {"l1_ratio": 1}


def nuclear_norm(w, margins):
    return cp.normNuc(cp.reshape(w, (2, 2), order="F")) + cp.sum(cp.pos(1 - margins))


SHAPES = {
    "hinge": (lambda: mm.soft_margin(*TALL), "native semismooth Newton"),
    "hinge, wide": (lambda: mm.soft_margin(*overlapping(20, 200)), "native semismooth Newton"),
    "squared hinge": (lambda: mm.soft_margin(*TALL, loss="squared_hinge"), "native semismooth Newton"),
    "hard margin": (lambda: mm.hard_margin(*separable(60, 3)), "native semismooth Newton"),
    "hinge, L1": (lambda: mm.soft_margin(*TALL, **L1), "native proximal semismooth Newton"),
    "logistic": (lambda: mm.logistic(*TALL), "native Newton"),
    "logistic, L1": (lambda: mm.logistic(*TALL, **L1), "native proximal Newton"),
    "multinomial": (lambda: mm.logistic(*THREE_CLASSES), "native Newton"),
    "multinomial, L1": (lambda: mm.logistic(*THREE_CLASSES, **L1), "native proximal Newton"),
    "hinge, large and sparse": (lambda: mm.soft_margin(*LARGE_SPARSE), "native coordinate descent"),
    "hinge, L1, large and sparse": (
        lambda: mm.soft_margin(*LARGE_SPARSE, **L1),
        "native interior point in working sets",
    ),
    "logistic, large and sparse": (lambda: mm.logistic(*LARGE_SPARSE), "native Newton"),
    "hinge, small kernel": (lambda: mm.kernel_dual(*TALL, **RBF), "native semismooth Newton"),
    "hinge, large kernel": (
        lambda: mm.kernel_dual(*overlapping(700, 3), **RBF),
        "native SMO and active sets",
    ),
    "logistic, small kernel": (lambda: mm.logistic(*TALL, **RBF), "native Newton"),
    "logistic, large kernel": (
        lambda: mm.logistic(*overlapping(500, 3), **RBF),
        "native Newton in a growing subspace",
    ),
    "the L1 hinge as a formula": (
        lambda: mm.custom("norm1(w) + sum(pos(1 - margins))", *TALL),
        "native proximal semismooth Newton",
    ),
    "a formula": (lambda: mm.custom("norm(w) + sum(pos(1 - margins))", *TALL), "native interior point"),
    "a semidefinite formula": (
        lambda: mm.custom(nuclear_norm, *overlapping(30, 4)),
        "Clarabel interior point, in tightened cones",
    ),
}


@pytest.mark.parametrize(("make_model", "method"), SHAPES.values(), ids=SHAPES)
def test_auto_certifies_each_shape_of_problem_with_the_method_that_suits_it(make_model, method):
    result = mm.solve(make_model())
    assert (result.status, result.algorithm) == ("optimal", method)


def test_a_path_repays_smo_even_on_a_small_kernel():
    path = mm.solve_path(mm.kernel_dual(*TALL, **RBF), C=[0.1, 1, 10])
    assert path[-1].algorithm == "native SMO and active sets"
