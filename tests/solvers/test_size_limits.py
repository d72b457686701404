"""What is too large is refused before it is built, and the refusal can be foreseen."""

import cvxpy as cp
import numpy as np
import pytest

import margin_models as mm
from margin_models.formulations.binary_reduction import count_parts
from margin_models.problem.kernels import Function
from margin_models.solvers import Settings
from margin_models.solvers.size_limits import size_refusal
from margin_models.utils.limits import DENSE_VARIABLE


def rows_of(class_sizes):
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    return np.random.default_rng(0).normal(size=(len(y), 2)) + y[:, None], y


def hinge(X, y):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))


def hinge_beside_K(X, y, K):
    return hinge(X, y)


def solver_with_K(K, y):
    return np.zeros(len(y)), 0.0


@pytest.mark.parametrize(
    ("classes", "multiclass", "count"),
    [(2, "ovo", 1), (2, "ovr", 1), (2, None, 1), (10, "ovo", 45), (447, "ovo", 99_681), (5000, "ovr", 5000),
     (5000, "joint", 1)],
)  # fmt: skip
def test_parts_are_counted(classes, multiclass, count):
    assert count_parts(classes, multiclass) == count


@pytest.mark.parametrize(
    "build", [mm.soft_margin, mm.SVMClassifier().fit, lambda X, y: mm.custom(hinge, X, y)]
)
def test_too_many_pairs_of_classes_are_refused(build):
    with pytest.raises(mm.InputError, match=r"5,000 classes make 12,497,500 .* limit of 100,000\. .* ovr"):
        build(*rows_of([3] * 5000))


PRODUCT = Function(lambda A, B: A @ B.T)
# The limit below leaves room for a matrix of 100 rows, or for the 12 copies that cvxpy makes of 28.
CASES = [
    (True, [20, 20], "kernel_dual", mm.RBF(1.0), None, "clarabel", True),
    (False, [14, 14], "kernel_dual", mm.RBF(1.0), None, "clarabel", True),
    (False, [60, 60], "kernel_dual", mm.RBF(1.0), None, "auto", True),
    (False, [60, 60], "kernel_dual", mm.RBF(1.0), None, "libsvm", True),
    (True, [60, 60], "kernel_dual", PRODUCT, None, "libsvm", True),
    (True, [60, 60], "kernel_dual", mm.Linear(), None, solver_with_K, True),
    (False, [20, 20], "representer", mm.Linear(), None, "clarabel", True),
    (True, [20, 20], "representer", mm.Linear(), None, "clarabel", False),
    (False, [20, 20], "kernel_dual", mm.Linear(), None, "clarabel", False),
    (False, [14, 14, 14], "kernel_dual", mm.RBF(1.0), "ovo", "clarabel", True),
    (True, [5, 16, 16], "kernel_dual", mm.RBF(1.0), "ovo", "clarabel", True),
    (True, [14, 14, 14], "kernel_dual", mm.RBF(1.0), "ovr", "clarabel", True),
    (True, [14, 14, 14], "logistic", mm.RBF(1.0), "joint", "clarabel", True),
    (False, [14, 14, 14], "logistic", mm.RBF(1.0), "joint", "auto", True),
    (True, [5] * 20, "kernel_dual", mm.RBF(1.0), "ovo", "auto", True),
    (True, [20, 20], hinge, mm.RBF(1.0), None, "auto", True),
    (False, [20, 20], hinge, mm.Linear(), None, "auto", True),
    (True, [20, 20], hinge_beside_K, mm.Linear(), None, "auto", True),
]


@pytest.mark.parametrize(("refused", "sizes", "formulation", "kernel", "way", "solver", "condition"), CASES)
def test_a_refusal_for_size_is_foreseen_in_its_own_words(
    monkeypatch, refused, sizes, formulation, kernel, way, solver, condition
):
    monkeypatch.setenv(DENSE_VARIABLE, "8e-5")
    name = formulation if isinstance(formulation, str) else None
    foreseen = size_refusal(
        sizes, 2, name, kernel, way, solver, Settings(condition=condition), formulation is hinge_beside_K
    )

    def solve():
        options = {"kernel": kernel, "multiclass": way}
        if name is None:
            model = mm.custom(formulation, *rows_of(sizes), **options)
        else:
            model = getattr(mm, name)(*rows_of(sizes), C=1, **options)
        return mm.solve(model, solver, condition=condition)

    if refused:
        with pytest.raises((mm.InputError, mm.UnsupportedError)) as raised:
            solve()
        assert str(raised.value).startswith(foreseen)
    else:
        assert foreseen is None
        assert solve().status == "optimal"
