"""Which backend takes which model."""

from functools import partial

import pytest
from samples import overlapping

import margin_models as mm
from margin_models.solvers import BACKENDS

CONIC = "native clarabel ecos scs"
QUADRATIC = f"{CONIC} piqp osqp highs"
squared = partial(mm.soft_margin, loss="squared_hinge")
TAKERS = {
    "separability": (mm.separability, f"{QUADRATIC} coordinate"),
    "max_margin": (mm.max_margin, f"{CONIC} coordinate"),
    "hard_margin": (mm.hard_margin, f"{QUADRATIC} coordinate"),
    "hinge": (mm.soft_margin, f"{QUADRATIC} libsvm liblinear subgradient coordinate"),
    "no intercept": (
        partial(mm.soft_margin, intercept=False),
        f"{QUADRATIC} liblinear subgradient coordinate",
    ),
    "squared hinge": (squared, f"{QUADRATIC} liblinear subgradient coordinate"),
    "kernel hinge": (
        partial(mm.kernel_dual, C=1, kernel="rbf"),
        f"{QUADRATIC} libsvm subgradient coordinate",
    ),
    "kernel hard": (partial(mm.representer, kernel="rbf"), f"{QUADRATIC} coordinate"),
    "logistic": (mm.logistic, f"{CONIC} liblinear sklearn subgradient"),
    "kernel logistic": (partial(mm.logistic, kernel="rbf"), f"{CONIC} subgradient"),
    "l1 hinge": (partial(mm.soft_margin, l1_ratio=1), QUADRATIC),
    "l1 squared hinge": (partial(squared, l1_ratio=1), f"{QUADRATIC} liblinear"),
    "elastic squared hinge": (partial(squared, l1_ratio=0.5), QUADRATIC),
    "l1 logistic": (partial(mm.logistic, l1_ratio=1), f"{CONIC} liblinear sklearn"),
    "elastic logistic": (partial(mm.logistic, l1_ratio=0.5), f"{CONIC} sklearn"),
    "constrained": (
        lambda X, y: mm.soft_margin(X, y).subject_to(lambda v: v["w"] >= 0),
        QUADRATIC.removeprefix("native"),
    ),
}


@pytest.mark.parametrize("name", TAKERS)
def test_these_backends_take_the_model_and_the_others_say_why_not(name):
    factory, takers = TAKERS[name]
    model = factory(*overlapping())
    assert {name for name, backend in BACKENDS.items() if not backend.objection(model)} == set(takers.split())
    for other in BACKENDS.keys() - takers.split():
        with pytest.raises(mm.UnsupportedError, match=r"Use .*clarabel"):
            mm.solve(model, other)
