"""How a Result shows itself in a notebook."""

from collections import Counter
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from ..errors import listing
from .classifier import Classifier
from .summary import as_html, weight_sizes

Result = Any  # Its module imports this one.
_MOST_WEIGHTS = 10


def result_as_html(result: Result) -> str:
    """The verdict, then the problem and the classifier, and the weights that matter most."""
    proof = "certified" if result.certified else "not certified"
    blocks = [f"<p><b>{escape(result.formulation)}: {escape(result.status)}</b> ({proof})</p>"]
    if result.message:
        blocks.append(_paragraph(result.message))
    facts = _of_the_problem(result) | _of_the_solve(result)
    classifier = result._classifier
    if classifier is None:
        return as_html("".join([*blocks, _table(facts)]))
    blocks.append(_table(facts | _of_the_classifier(result, classifier)))
    blocks += [_paragraph(text) for text in (classifier.decision_rule, classifier.probability_caveat) if text]
    if _weighs_the_datas_features(result) and not classifier.multiclass:
        blocks.append(_largest_weights(result, classifier))
    return as_html("".join(blocks))


def _weighs_the_datas_features(result: Result) -> bool:
    """A kernel's weights are for rows, and those after `steps` are for what the steps make."""
    return result.w is not None and result._classifier.support_points is None and not _steps(result)


def _steps(result: Result) -> list[str]:
    return [type(step).__name__ for step in getattr(result, "steps", ())]


def _of_the_problem(result: Result) -> dict[str, object]:
    return {
        "loss": result.loss,
        "λ": result.lam,
        "log10 λ": result.log10_lam if result.lam is None else None,
        "C": result.C,
        "l1_ratio": result.l1_ratio or None,
        "params": listing(f"{name} = {value!r:.40}" for name, value in (result.params or {}).items()) or None,
    }


def _of_the_solve(result: Result) -> dict[str, object]:
    statuses = Counter(part.status for part in result.parts)
    return {
        "objective": result.objective,
        "relative gap": None if result.gap is None else f"{result.gap:.1e}",
        "parts": listing(f"{count:,} {status}" for status, count in statuses.items()) or None,
        "solver": f"{result.solver}: {result.algorithm}",
        "the solver's claim": result.solver_status,
        "seconds": f"{result.seconds:.3g}",
    }


def _of_the_classifier(result: Result, classifier: Classifier) -> dict[str, object]:
    facts: dict[str, object] = {
        "classes": listing(classifier.labels.tolist()),
        "features": f"{classifier.n_features:,}",
        "steps": listing(_steps(result)) or None,
        "kernel": None if getattr(result, "estimator", None) is not None else classifier.kernel,
    }
    if result.loss == "logistic":
        return facts
    support = None if result.support is None else f"{len(result.support):,}"
    return facts | {"support vectors": support, "margin": result.margin}


def _largest_weights(result: Result, classifier: Classifier) -> str:
    """They are ranked as the model scaled them, and shown in the data's own units."""
    frame = result.summary()
    sizes = weight_sizes(result._shown)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_WEIGHTS]
    shown = frame.iloc[[*np.sort(largest), -1]]  # The last row is the intercept's.
    table = shown.to_html(float_format="{:.4g}".format, na_rep="", border=0, index_names=False)
    note = frame.attrs["note"] if "se" in frame or not np.isfinite(frame["w"]).all() else ""
    if len(shown) < len(frame):
        note = f"The {len(largest)} largest of {classifier.n_features:,} weights; summary() has all. {note}"
    return table + _paragraph(note)


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(facts: Mapping[str, object]) -> str:
    rows = []
    for name, value in facts.items():
        if value is not None:
            text = f"{value:.6g}" if isinstance(value, float) else str(value)
            cell = f'<td style="text-align: left">{escape(text)}</td>'
            rows.append(f'<tr><th style="text-align: right">{escape(name)}</th>{cell}</tr>')
    return f"<table>{''.join(rows)}</table>"
