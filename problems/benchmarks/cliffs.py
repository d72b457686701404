"""Time the built-in models where they are hardest pressed.

    MARGIN_MODELS_DATA=folder python problems/benchmarks/cliffs.py [stiff counts]

Every solve is certified, or the script stops.
"""

from functools import partial

from jobs import load, main, once, solve
from sklearn.preprocessing import normalize

import margin_models as mm


def report(name, factory, *given, **options):
    print(f"{name}: {once(partial(solve, factory, *given, **options))[1]:.3g} s", flush=True)


def stiff():
    """Kernel logistic regression with a large C."""
    data = load("libsvm/svmguide1", scale="standard")
    for C, gamma in ((1e5, 2), (1e5, 20), (1e8, 2)):
        report(f"svmguide1, C = {C:g}, gamma = {gamma}", mm.logistic, data, C=C, kernel=mm.RBF(gamma))


def counts():
    """news20 at C = 1."""
    data = load("libsvm/news20.bz2")
    l1_hinge = partial(mm.soft_margin, C=1, l1_ratio=1)
    report("L1 hinge, raw, classes 3 and 4", l1_hinge, load("libsvm/news20.bz2", classes=[3, 4]))
    report("L1 hinge, raw, class 1 against the rest", l1_hinge, data.X, data.y == 1)
    report("L1 hinge, unit rows, class 1 against the rest", l1_hinge, normalize(data.X), data.y == 1)
    report("multinomial, unit rows", mm.logistic, normalize(data.X), data.y, C=1)


if __name__ == "__main__":
    main(stiff, counts)
