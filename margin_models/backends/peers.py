"""The specialised libraries, through scikit-learn. They get the caller's data as it is."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ..certificate import Candidate
from ..formulations import Model
from ..kernels import RBF, Linear, Polynomial
from ..losses import Hinge, Logistic, SquaredHinge
from ..numerics.arrays import Matrix, dense
from ..plumbing.limits import dense_excess
from ..spaces import LARGEST_FACTOR
from ..structure import Structure
from .base import NEEDS_STRUCTURE, Backend, Prepared, Settings
from .external import Attempt, Passes, Request, Session

_LIBSVM_KERNELS = {Linear: "linear", RBF: "rbf", Polynomial: "poly"}


class Peer(Backend):
    takes_options = True
    title: str

    @abstractmethod
    def estimator(self, structure: Structure, request: Request, settings: Settings) -> Any: ...

    @abstractmethod
    def refusal(self, structure: Structure) -> str | None: ...

    def objection(self, model: Model) -> str | None:
        reason = NEEDS_STRUCTURE if model.structure is None else self.refusal(model.structure)
        return reason and f"{self.title} {reason}"

    def algorithm(self, structure: Structure, settings: Settings) -> str:
        return self.title

    def note(self, structure: Structure) -> str:
        return ""

    def rows(self, structure: Structure) -> Matrix:
        X = structure.data.X
        if not sparse.issparse(X):
            return X
        return sparse.csr_matrix((X.data, *sparse.safely_cast_index_arrays(X, np.int32)), shape=X.shape)

    def candidate(self, structure: Structure, fitted: Any) -> Candidate:
        w = dense(fitted.coef_).ravel()
        return Candidate(w, structure.features.offset(w, float(np.ravel(fitted.intercept_)[0]), 1))

    def prepare(self, model: Model, settings: Settings) -> Prepared:
        assert model.structure is not None
        session: Callable[[], Session] = partial(PeerSession, self, model.structure, settings)
        # On unscaled data these libraries can run for minutes, however few the rows.
        return Passes(
            model, settings, self.algorithm(model.structure, settings), session, tiny_is_quick=False
        )


@dataclass
class PeerSession(Session):
    peer: Peer
    structure: Structure
    settings: Settings

    def run(self, request: Request) -> Attempt:
        data = self.structure.data
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The certificate says all that a convergence warning would.
            try:
                estimator = self.peer.estimator(self.structure, request, self.settings)
                estimator.set_params(**self.settings.options)
                estimator.fit(self.peer.rows(self.structure), data.y, sample_weight=data.weights)
            except (ValueError, ArithmeticError) as error:
                return Attempt("solver_error", note=str(error))
        iterations = int(np.max(estimator.n_iter_))
        spent = 0 < estimator.max_iter <= iterations
        candidates = [self.peer.candidate(self.structure, estimator)]
        status = "iteration_limit" if spent else "converged"
        return Attempt(status, iterations, candidates, spent, self.peer.note(self.structure))


class Libsvm(Peer):
    name, title = "libsvm", "LIBSVM"
    summary = "scikit-learn's SVC; the hinge with an intercept, any kernel"

    def refusal(self, structure: Structure) -> str | None:
        if structure.loss is not Hinge or not structure.data.intercept:
            return "solves only the hinge loss with an intercept."
        n = len(structure.data.y)
        native_kernel = type(structure.kernel) in _LIBSVM_KERNELS
        return None if native_kernel else dense_excess("takes this kernel as a matrix, which", n, n)

    def estimator(self, structure: Structure, request: Request, settings: Settings) -> Any:
        from sklearn.svm import SVC

        name = _LIBSVM_KERNELS.get(type(structure.kernel))
        return SVC(
            C=request.strength.C,
            kernel=name or "precomputed",
            **(structure.kernel.parameters() if name else {}),
            tol=100 * request.accuracy,
            cache_size=settings.memory_mb,
            max_iter=request.max_iter or max(10**7, 100 * len(structure.data.y)),  # as in LIBSVM itself
        )

    def rows(self, structure: Structure) -> Matrix:
        return (
            super().rows(structure)
            if type(structure.kernel) in _LIBSVM_KERNELS
            else structure.kernel_matrix()
        )

    def candidate(self, structure: Structure, fitted: Any) -> Candidate:
        signed = np.bincount(fitted.support_, dense(fitted.dual_coef_).ravel(), len(structure.data.y))
        return Candidate(
            structure.features.combine(signed) if structure.linear else signed, alpha=np.abs(signed)
        )


class Liblinear(Peer):
    name, title = "liblinear", "LIBLINEAR"
    summary = "scikit-learn's LinearSVC; linear soft margins and logistic, but it penalises b"

    def refusal(self, structure: Structure) -> str | None:
        able = structure.linear and structure.loss in (Hinge, SquaredHinge, Logistic)
        return None if able else "solves only linear soft margins and linear logistic regression."

    def algorithm(self, structure: Structure, settings: Settings) -> str:
        return "LIBLINEAR, b penalised" if structure.data.intercept else "LIBLINEAR"

    def note(self, structure: Structure) -> str:
        return "LIBLINEAR penalises b, so it solves a variant of this problem." * structure.data.intercept

    def estimator(self, structure: Structure, request: Request, settings: Settings) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        shared = {
            "C": request.strength.C,
            "fit_intercept": structure.data.intercept,
            "tol": 100 * request.accuracy,
            "max_iter": request.max_iter or 10_000,
            "random_state": 0,
        }
        if structure.loss is Logistic:
            return LogisticRegression(solver="liblinear", **shared)
        return LinearSVC(loss=structure.loss.name, **shared)


class Sklearn(Peer):
    name, title = "sklearn", "LogisticRegression"
    summary = "scikit-learn's LogisticRegression; linear logistic"

    def refusal(self, structure: Structure) -> str | None:
        return (
            None
            if structure.linear and structure.loss is Logistic
            else "solves only linear logistic regression."
        )

    def _method(self, structure: Structure, settings: Settings) -> str:
        narrow = structure.data.X.shape[1] <= LARGEST_FACTOR
        return settings.options.get("solver", "newton-cholesky" if narrow else "newton-cg")

    def algorithm(self, structure: Structure, settings: Settings) -> str:
        return f"scikit-learn {self._method(structure, settings)}"

    def estimator(self, structure: Structure, request: Request, settings: Settings) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(
            C=request.strength.C,
            solver=self._method(structure, settings),
            fit_intercept=structure.data.intercept,
            tol=request.accuracy,
            max_iter=request.max_iter or 200,
        )
