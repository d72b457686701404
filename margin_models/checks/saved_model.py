"""The model that a saved result claims to solve, posed again on a data file."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data import DataOptions, Dataset, read_dataset
from ..data.loading import reread_dataset
from ..errors import InputError
from ..formulations import FACTORIES
from ..formulations.factories import build, losses_of
from ..linalg.arrays import widened
from ..problem.kernels import Precomputed
from ..results.check import DOES_NOT_APPLY, FAILS, Check
from ..results.prediction import layout_of
from ..results.result import PLAIN_PROBLEM, Result
from .verification import CLAIM, NO_CLASSIFIER_TO_VERIFY, verify, why_unknown


def training_data(result: Result, options: DataOptions) -> Dataset:
    if result._classifier is None:  # A witness keeps no layout.
        return read_dataset(options)
    classifier = result._classifier
    return reread_dataset(options, layout_of(classifier), classifier.for_raw_rows().fill)


def verify_on(result: Result, data: Dataset, class_weight: str | None) -> Check:
    """`verify`, with the model posed again on this data.

    If the result does not record its problem, `class_weight` gives the weights, and b shows if it was free.
    """
    name = result.formulation
    classifier = result._classifier
    record = result._problem
    if name == PLAIN_PROBLEM:
        return Check(CLAIM, DOES_NOT_APPLY, NO_CLASSIFIER_TO_VERIFY)
    if name not in FACTORIES or (record and not record["built_in"]):
        return Check(CLAIM, DOES_NOT_APPLY, why_unknown(result))
    if not (record or classifier):
        return Check(CLAIM, DOES_NOT_APPLY, "The file records neither its problem nor a classifier.")
    rows: Any = {"class_weight": class_weight, "intercept": np.any(result.b), "positive": data.positive}
    if record is not None:
        rows |= {
            "multiclass": record["multiclass"],
            "class_weight": None,
            "intercept": record["intercept"],
            "sample_weight": record["weights"],
        }
    sizes = [
        np.shape(values)[-1]
        for values in (result.alpha, result.witness, rows.get("sample_weight"))
        if values is not None
    ]
    if sizes and sizes[0] != len(data.y):
        return Check(
            CLAIM, FAILS,
            f"The model was trained on {sizes[0]:,} rows, not on {len(data.y):,}. "
            "If some were held out, give the same --test and --seed.",
        )  # fmt: skip
    X = data.X if classifier is None else widened(data.X, classifier.n_features)
    if classifier is not None and X.shape[1] == classifier.n_features:
        for scaling in (classifier.loaded and classifier.loaded.scaling, classifier.scaling):
            X = scaling.apply(X) if scaling else X
        result = result._with_classifier(scaling=None, loaded=None)
    kernel = record["kernel"] if record else result._fitted.kernel
    lam = {"log10_lam": result.log10_lam} if result.lam is None else {"lam": result.lam}
    factors, groups = result._factors_and_groups
    # Only the Dataset knows which columns of a kernel matrix are those of its training rows.
    given: Any = (replace(data, X=X, weights=None), None) if kernel == Precomputed() else (X, data.y)
    try:
        model = build(
            name,
            given[0],
            given[1],
            rows,
            result.loss if losses_of(name) else None,
            kernel,
            result.l1_ratio or 0.0,
            penalty_factor=factors,
            penalty_groups=groups or None,
            **lam,
        )
    except InputError as error:
        return Check(CLAIM, FAILS, f"Its problem cannot be posed on this data: {error}")
    return verify(model, result)
