"""The specialised libraries, through scikit-learn. They get the caller's data as it is."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..certificate.assessment import Candidate
from ..formulations import BuiltIn, SingleModel
from ..formulations.joint import MultinomialModel
from ..formulations.penalty_options import is_from_l1_ratio
from ..linalg.arrays import Matrix, dense
from ..problem.features import LARGEST_FACTOR, Features
from ..problem.kernels import RBF, Kernel, Linear, Polynomial
from ..problem.penalties import Ridge
from ..results.solver_status import SolverStatus
from ..utils.library_warnings import recorded_warnings
from ..utils.limits import dense_excess
from .backend import Settings, Solver, Specialised
from .external import Attempt, Passes, Request, Session
from .monitor import Limit

_LIBSVM_KERNELS = {Linear: "linear", RBF: "rbf", Polynomial: "poly"}


class Peer(Specialised):
    takes_options = True

    @abstractmethod
    def estimator(self, model: BuiltIn, request: Request, settings: Settings) -> Any: ...

    def objection(self, model: SingleModel) -> str | None:
        return super().objection(model) or self.objection_to_the_penalty(model)

    def objection_to_the_penalty(self, model: SingleModel) -> str | None:
        """All that these libraries can be told of a penalty is its `l1_ratio`."""
        if not is_from_l1_ratio(model.penalty):
            return f"{self.title} does not have the penalty {type(model.penalty.term).__name__}."
        if not model.penalty.is_uniform:
            return f"{self.title} penalises every feature alike: it has no penalty_factor or penalty_groups."
        return None

    def algorithm(self, model: BuiltIn, settings: Settings) -> str:
        return self.title

    def note(self, model: BuiltIn) -> str:
        return ""

    def rows(self, model: BuiltIn) -> Matrix:
        X = model.data.X
        if not sparse.issparse(X):
            return X
        return sparse.csr_matrix((X.data, *sparse.safely_cast_index_arrays(X, np.int32)), shape=X.shape)

    def candidate(self, model: BuiltIn, fitted: Any) -> Candidate:
        if model.multiclass:
            return Candidate(fitted.coef_.T, model.centred_intercept(fitted.coef_.T, fitted.intercept_))
        w = dense(fitted.coef_).ravel()
        return Candidate(w, model.centred_intercept(w, float(np.ravel(fitted.intercept_)[0])))

    def solver(self, model: BuiltIn, features: Features, settings: Settings) -> Solver:
        # On unscaled data these libraries can run for minutes, however few the rows.
        session = partial(PeerSession, self, model, settings)
        return Passes(model, settings, self.algorithm(model, settings), session, tiny_is_quick=False)


@dataclass
class PeerSession(Session):
    peer: Peer
    model: BuiltIn
    settings: Settings

    def run(self, request: Request) -> Attempt:
        data = self.model.data
        with recorded_warnings() as warnings:
            try:
                estimator = self.peer.estimator(self.model, request, self.settings)
                estimator.set_params(**self.settings.options)
                estimator.fit(self.peer.rows(self.model), data.y, sample_weight=data.weights)
            except (ValueError, ArithmeticError) as error:
                return Attempt(SolverStatus.SOLVER_ERROR, note=str(error))
        iterations = int(np.max(estimator.n_iter_))
        said = " ".join(warnings).lower()
        spent = 0 < estimator.max_iter <= iterations
        if spent:
            status = SolverStatus.ITERATION_LIMIT
        elif re.search("(failed to|not) converge", said):
            status = SolverStatus.NOT_CONVERGED
        else:
            status = SolverStatus.CONVERGED
        return Attempt(
            status,
            iterations,
            candidates=[self.peer.candidate(self.model, estimator)],
            limit=Limit.SOLVERS_ITERATIONS if spent else None,
            note=self.peer.note(self.model),
            fallback=", then L-BFGS" if "resort to lbfgs" in said else "",
        )


def _logistic_regression(model: BuiltIn, **parameters: Any) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(l1_ratio=model.l1_ratio, **parameters)


class Libsvm(Peer):
    name = "libsvm"
    title = "LIBSVM"
    summary = "scikit-learn's SVC; the hinge with an intercept, any kernel"

    def refusal(self, model: BuiltIn) -> str | None:
        if model.loss.name != "hinge" or not model.data.intercept or model.penalty.term != Ridge():
            return "solves only the hinge loss with an intercept and the L2 penalty."
        return None

    def kernel_excess(self, rows: int, kernel: Kernel) -> str | None:
        if type(kernel) in _LIBSVM_KERNELS:
            return None
        return dense_excess(f"{self.title} takes this kernel as a matrix, which", rows, rows)

    def estimator(self, model: BuiltIn, request: Request, settings: Settings) -> Any:
        from sklearn.svm import SVC

        name = _LIBSVM_KERNELS.get(type(model.kernel))
        return SVC(
            C=request.regularisation.C,
            kernel=name or "precomputed",
            **(model.kernel.parameters() if name else {}),
            tol=100 * request.accuracy,
            cache_size=settings.memory_mb,
            max_iter=request.max_iter or max(10**7, 100 * len(model.data.y)),  # as in LIBSVM itself
        )

    def rows(self, model: BuiltIn) -> Matrix:
        return super().rows(model) if type(model.kernel) in _LIBSVM_KERNELS else model.kernel_matrix()

    def candidate(self, model: BuiltIn, fitted: Any) -> Candidate:
        signed = np.bincount(fitted.support_, dense(fitted.dual_coef_).ravel(), len(model.data.y))
        return Candidate(
            model.linear_features.combine(signed) if model.linear else signed, alpha=np.abs(signed), dual=True
        )


class Liblinear(Peer):
    name = "liblinear"
    title = "LIBLINEAR"
    summary = "scikit-learn's LinearSVC; linear soft margins and logistic, but it penalises b"
    gives_multipliers = False
    ignores_shifts = False

    def refusal(self, model: BuiltIn) -> str | None:
        able = model.linear and model.loss.name in ("hinge", "squared_hinge", "logistic")
        if able and model.l1_ratio and (model.l1_ratio < 1 or model.loss.name == "hinge"):
            return (
                "has no elastic net, and takes the L1 penalty only with the squared hinge or logistic loss."
            )
        return None if able else "solves only linear soft margins and linear logistic regression."

    def penalises_intercept(self, options: Mapping[str, Any]) -> bool:
        return bool(options.get("fit_intercept", True))

    def algorithm(self, model: BuiltIn, settings: Settings) -> str:
        return "LIBLINEAR, b penalised" if model.data.intercept else "LIBLINEAR"

    def note(self, model: BuiltIn) -> str:
        return (
            "LIBLINEAR penalises b, so it solves a variant of this problem." if model.data.intercept else ""
        )

    def estimator(self, model: BuiltIn, request: Request, settings: Settings) -> Any:
        from sklearn.svm import LinearSVC

        shared = {
            "C": request.regularisation.C,
            "fit_intercept": model.data.intercept,
            "tol": 100 * request.accuracy,
            "max_iter": request.max_iter or 10_000,
            "random_state": 0,
        }
        if model.loss.name == "logistic":
            return _logistic_regression(model, solver="liblinear", **shared)
        return LinearSVC("l1" if model.l1_ratio else "l2", model.loss.name, **shared)


class Sklearn(Peer):
    name = "sklearn"
    title = "LogisticRegression"
    summary = "scikit-learn's LogisticRegression; linear logistic"

    def objection(self, model: SingleModel) -> str | None:
        if isinstance(model, MultinomialModel) and model.linear:
            return self.objection_to_the_penalty(model)
        return super().objection(model)

    def refusal(self, model: BuiltIn) -> str | None:
        if model.linear and model.loss.name == "logistic":
            return None
        return "solves only linear logistic regression."

    def penalises_intercept(self, options: Mapping[str, Any]) -> bool:
        return options.get("solver") == "liblinear" and bool(options.get("fit_intercept", True))

    def _method(self, model: BuiltIn, settings: Settings) -> str:
        if "solver" in settings.options:
            return settings.options["solver"]
        if model.l1_ratio:
            return "saga"
        unknowns = model.data.X.shape[1] * (len(model.data.labels) if model.multiclass else 1)
        return "newton-cholesky" if unknowns <= LARGEST_FACTOR else "newton-cg"

    def algorithm(self, model: BuiltIn, settings: Settings) -> str:
        return f"scikit-learn {self._method(model, settings)}"

    def estimator(self, model: BuiltIn, request: Request, settings: Settings) -> Any:
        return _logistic_regression(
            model,
            random_state=0,
            C=request.regularisation.C,
            solver=self._method(model, settings),
            fit_intercept=model.data.intercept,
            tol=request.accuracy,
            max_iter=request.max_iter or (2000 if model.l1_ratio else 200),
        )
