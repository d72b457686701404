"""The kernels. A new one is a class here with its entry in KERNELS."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from ..errors import InputError, canonical, counting_number, finite_number, look_up, positive_number
from ..linalg.arrays import (
    EPS,
    Array,
    Matrix,
    as_matrix,
    column_moments,
    column_range,
    compressed,
    dense,
    dense_if_small,
    exact_centre,
    longest_row,
    shift_columns,
    squared_norms,
)
from ..linalg.rounding import ROUNDOFF
from ..migrations import PickledByPublicName

# Sparse rows are multiplied as dense ones, which is many times faster, up to this many entries.
_DENSE_ENTRIES = 2e7
# Past this γ‖x‖², distances by matrix product would lose more than three digits.
_CANCELLATION = 1e3
_MOST_MONOMIAL_ENTRIES = 6e7
# Training on more rows than this loads the compiler in any case.
_COMPILED_ROWS = 700


@dataclass(frozen=True)
class KernelOperator:
    """Two sets of rows made ready for a kernel: `evaluate(left[i], right[j])` is that block of its matrix.

    An entry's error is at most the product of its two rows' `lengths` times the sum of their `rounding`.
    """

    left: Matrix
    right: Matrix
    evaluate: Callable[[Matrix, Matrix], Array]
    lengths: Array | None = None  # ‖φ(x)‖ or more. By default, the root of the diagonal
    rounding: Array | float = EPS  # a user's function is trusted to this
    works_in_single: bool = False
    symmetric: bool = False  # by theory, so that on the training rows an entry may stand for its mirror image
    compiled_evaluate: Callable[[Matrix, Matrix], Array] | None = None

    @property
    def is_rough(self) -> bool:
        return self.works_in_single and self.left.dtype == np.float32

    def take(self, rows: Array) -> "KernelOperator":
        """For some of the rows, on both sides."""
        lengths = None if self.lengths is None else self.lengths[rows]
        rounding = self.rounding if np.isscalar(self.rounding) else np.asarray(self.rounding)[rows]
        return replace(self, left=self.left[rows], right=self.right[rows], lengths=lengths, rounding=rounding)  # type: ignore[arg-type]

    def numbered(self) -> "KernelOperator":
        """With the rows' numbers in place of the rows, for where the entries are known already."""
        numbers = np.arange(self.left.shape[0])[:, None]
        return replace(self, left=numbers, right=numbers)

    def compiled(self) -> "KernelOperator":
        """The same, faster, for a caller that loads the compiler in any case."""
        return self if self.compiled_evaluate is None else replace(self, evaluate=self.compiled_evaluate)

    def rough(self) -> "KernelOperator":
        """The same in single precision, which is twice as fast, where the kernel allows it."""
        if not self.works_in_single:
            return self
        return replace(self, left=self.left.astype(np.float32), right=self.right.astype(np.float32))


def _inner_products(A: Matrix, B: Matrix) -> Array:
    if sparse.issparse(A) and not sparse.issparse(B):
        from ..linalg.compiled import sparse_products

        return sparse_products(A.indptr, A.indices, A.data, B)
    return dense(A @ B.T)


def _mostly_zeros(A: Matrix, B: Matrix) -> bool:
    """Whether skipping the zeros of a dense A beats BLAS, on a matrix large enough to be worth a compiler."""
    large = not sparse.issparse(B) and A.shape[0] * B.shape[0] > _DENSE_ENTRIES
    return large and np.count_nonzero(A != 0) < A.size / 4


def _exp(exponents: Array, compiled: bool) -> Array:
    """In place. Subnormal numbers would slow every later step, and nothing so small can change a sum."""
    floor = -60 if exponents.dtype == np.float32 else -300
    if compiled:
        from ..linalg.exponential import exp_in_place

        return exp_in_place(exponents, floor)
    return np.exp(np.clip(exponents, floor, 0, out=exponents), out=exponents)


def _joined(X: Matrix, *columns: Array) -> Matrix:
    more = np.transpose(columns)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(more)], format="csr")
    return np.concatenate([X, more], axis=1)


def _same_kind(A: Matrix, B: Matrix) -> tuple[Matrix, Matrix]:
    left = dense_if_small(A, _DENSE_ENTRIES)
    right = left if B is A else dense_if_small(B, _DENSE_ENTRIES)
    if sparse.issparse(left) or sparse.issparse(right):
        return sparse.csr_array(A), sparse.csr_array(B)
    return left, right


class Kernel(PickledByPublicName, ABC):
    name: ClassVar[str]
    separates_distinct_points: ClassVar[bool] = False

    @property
    def known_definite(self) -> bool:
        """Whether theory says that every matrix of this kernel is positive semidefinite."""
        return True

    @property
    def ignores_shifts(self) -> bool:
        """Whether adding a constant to a column leaves a classifier with an intercept the same."""
        return False

    @abstractmethod
    def operator(self, A: Matrix, B: Matrix) -> KernelOperator: ...

    def fitted(self, X: Matrix) -> Self:
        """This kernel with the parameters that depend on the data filled in."""
        return self

    def support_points(self, X: Matrix, numbers: Array) -> Matrix:
        """What a classifier must keep of the training rows X, whose row numbers are `numbers`."""
        return X

    def sensitivity(self, uncertainty: Array) -> float:
        """What it adds to an operator's `rounding` that each column may be off by this much."""
        return 0.0

    def parameters(self) -> dict[str, Any]:
        return asdict(self)  # type: ignore[call-overload]

    def __call__(self, A: Matrix, B: Matrix) -> Array:
        operator = self.fitted(B).operator(A, B)
        return operator.evaluate(operator.left, operator.right)


@dataclass(frozen=True)
class Linear(Kernel):
    """The linear kernel, k(x, z) = x·z. It is the default, and gives a weight for each feature.

    Examples
    --------
    >>> import margin_models as mm
    >>> mm.solve(mm.kernel_dual([[0.0], [4.0]], [-1, 1], kernel=mm.Linear())).w.round(3)
    array([0.5])
    """

    name = "linear"

    @property
    def ignores_shifts(self) -> bool:
        return True

    def operator(self, A: Matrix, B: Matrix) -> KernelOperator:
        return KernelOperator(A, B, _inner_products)


@dataclass(frozen=True)
class _WithGamma(Kernel):
    gamma: Any = "scale"

    def __post_init__(self) -> None:
        word = "scale" if self.gamma is None else canonical(self.gamma)
        gamma: str | float = word
        if word not in ("scale", "auto"):
            gamma = positive_number("gamma (a number, 'scale' or 'auto')", self.gamma)
        object.__setattr__(self, "gamma", gamma)

    def fitted(self, X: Matrix) -> Self:
        """γ = "scale" is 1 / (features × the variance of all entries of X) and "auto" is 1 / features.

        X lacks the rows of weight 0, and the other rows' weights play no part.
        """
        if self.gamma == "auto":
            return replace(self, gamma=1 / X.shape[1])
        if self.gamma != "scale":
            return self
        means, variances = column_moments(X)
        variance = variances.mean() + means.var()
        return replace(self, gamma=1 / (X.shape[1] * variance) if variance else 1.0)


@dataclass(frozen=True)
class RBF(_WithGamma):
    """The Gaussian kernel, k(x, z) = exp(−γ‖x − z‖²). The larger γ is, the more the boundary can bend.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default "scale"
        "auto" is 1 / features, and "scale" is that divided by the variance of all entries of X. Rows of
        weight 0 are left out of that variance, and all others count alike.

    Examples
    --------
    >>> import margin_models as mm
    >>> data = mm.load(generate="xor")
    >>> mm.solve(mm.kernel_dual(data, C=10, kernel=mm.RBF(gamma=1))).predict([[1, 1], [1, -1]])
    array([ 1, -1])
    """

    name = "rbf"
    separates_distinct_points = True

    @property
    def ignores_shifts(self) -> bool:
        return self.gamma != "scale"

    def operator(self, A: Matrix, B: Matrix) -> KernelOperator:
        A, B = _same_kind(A, B)
        large = A.shape[0] * B.shape[0] > (_COMPILED_ROWS**2 if A is B else _DENSE_ENTRIES)
        # Centring fills in the zeros, and rows near the origin do not need it.
        thin = _mostly_zeros(A, B) and self.gamma * squared_norms(B).max() < 10
        centre = exact_centre(*column_range(B)) if sparse.issparse(B) or thin else B.mean(axis=0)
        right = shift_columns(B, centre)
        left = right if A is B else shift_columns(A, centre)
        right_squares = self.gamma * squared_norms(right)
        left_squares = right_squares if A is B else self.gamma * squared_norms(left)
        ones = np.ones(len(right_squares))
        terms = longest_row(right)
        if right_squares.max() > _CANCELLATION and not sparse.issparse(B):
            # An exponent z is off by (terms + 3) u z, and z exp(−z) is at most 1/e.
            evaluate = partial(self._by_differences, large)
            return KernelOperator(A, B, evaluate, ones, (terms / 5 + 3) * ROUNDOFF, symmetric=True)
        if (
            not sparse.issparse(B) and not (varies := (right != 0).any(axis=0)).all()
        ):  # Images have blank borders.
            right = right.compress(varies, axis=1)
            left = right if A is B else left[:, varies]
        # With two more columns, one matrix product gives the whole exponent 2γ x·z − γ‖x‖² − γ‖z‖².
        if thin:
            left = compressed(left)
        left = _joined(2 * self.gamma * left, -left_squares, np.ones(len(left_squares)))
        right = _joined(right, ones, -right_squares)
        single = right_squares.max() <= _CANCELLATION
        # The terms of an exponent, and the squared norms within it, come to at most thrice both rows' γ‖x‖².
        rounding = (2 + (3 * terms + 12) * right_squares) * ROUNDOFF
        return KernelOperator(
            left, right, partial(self._by_product, large), ones, rounding, works_in_single=single,
            symmetric=True, compiled_evaluate=partial(self._by_product, True),
        )  # fmt: skip

    def sensitivity(self, uncertainty: Array) -> float:
        return math.sqrt(self.gamma) * float(np.linalg.norm(uncertainty))

    @staticmethod
    def _by_product(compiled: bool, A: Matrix, B: Matrix) -> Array:
        return _exp(_inner_products(A, B), compiled)

    def _by_differences(self, compiled: bool, A: Array, B: Array) -> Array:
        from scipy.spatial.distance import cdist

        exponents = cdist(A, B, "sqeuclidean")
        exponents *= -self.gamma
        return _exp(exponents, compiled)


@dataclass(frozen=True)
class Polynomial(_WithGamma):
    """The polynomial kernel, k(x, z) = (γ x·z + coef0)^degree. The defaults are those of SVC.

    Parameters
    ----------
    gamma : float, "scale" or "auto", default "scale"
        "auto" is 1 / features, and "scale" is that divided by the variance of all entries of X. Rows of
        weight 0 are left out of that variance, and all others count alike.
    degree : int, default 3
        The highest power of the features.
    coef0 : float, default 0
        Above 0, it brings in the lower powers too.

    Examples
    --------
    >>> import margin_models as mm
    >>> quadratic = mm.Polynomial(gamma=1, degree=2, coef0=1)
    >>> mm.solve(mm.kernel_dual(mm.load(generate="xor"), C=10, kernel=quadratic)).predict([[1, 1], [1, -1]])
    array([ 1, -1])
    """

    degree: int = 3
    coef0: float = 0.0

    name = "polynomial"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "degree", counting_number("degree", self.degree))
        object.__setattr__(self, "coef0", finite_number("coef0", self.coef0))

    @property
    def known_definite(self) -> bool:
        return self.coef0 >= 0

    def operator(self, A: Matrix, B: Matrix) -> KernelOperator:
        with np.errstate(over="ignore"):
            diagonal = (self.gamma * squared_norms(B) + abs(self.coef0)) ** self.degree
        if diagonal.max() > 1e150:
            raise InputError(f"{self} overflows on these rows. Scale X, or lower gamma or the degree.")
        A, B = _same_kind(A, B)
        left = compressed(A) if _mostly_zeros(A, B) else A
        rounding = self.degree * (longest_row(B) + 5) * ROUNDOFF / 2
        return KernelOperator(left, B, self._evaluate, np.sqrt(diagonal), rounding, symmetric=True)

    def _evaluate(self, A: Matrix, B: Matrix) -> Array:
        base = _inner_products(A, B)
        base *= self.gamma
        base += self.coef0
        power = base.copy()
        for _ in range(self.degree - 1):  # NumPy's general power is ten times slower
            power *= base
        return power

    def has_few_monomials(self, X: Matrix) -> bool:
        count = math.comb(X.shape[1] + self.degree, self.degree)
        return X.shape[0] * count * self.degree <= _MOST_MONOMIAL_ENTRIES

    def _factors(self, width: int) -> Array:
        return np.array(list(itertools.combinations_with_replacement(range(width), self.degree)))

    def monomials(self, X: Array) -> Array:
        """The products of `degree` columns, in X's own arithmetic."""
        return X[:, self._factors(X.shape[1])].prod(axis=2)

    def feature_map(self, X: Array) -> Array:
        """φ(x), with k(x, z) = φ(x)·φ(z)."""
        lifted = np.c_[math.sqrt(self.gamma) * X, np.full(len(X), math.sqrt(self.coef0))]
        orderings = [len(set(itertools.permutations(factors))) for factors in self._factors(lifted.shape[1])]
        return self.monomials(lifted) * np.sqrt(orderings)


@dataclass(frozen=True)
class Precomputed(Kernel):
    """Says that X is the kernel matrix itself.

    To train on n rows, X is n × n. To predict, X has a row for each new sample, and a column for each of the
    n training rows.

    Examples
    --------
    >>> import margin_models as mm
    >>> import numpy as np
    >>> X, new = np.array([[0.0], [1.0], [5.0]]), np.array([[2.0], [4.0]])
    >>> result = mm.solve(mm.kernel_dual(X @ X.T, ["no", "no", "yes"], kernel=mm.Precomputed()))
    >>> print(result.predict(new @ X.T))
    ['no' 'yes']
    """

    name = "precomputed"

    @property
    def known_definite(self) -> bool:
        return False

    def support_points(self, X: Matrix, numbers: Array) -> Matrix:
        return numbers[:, None]

    def operator(self, A: Matrix, B: Matrix) -> KernelOperator:
        def evaluate(rows: Array, columns: Array) -> Array:
            return dense(A[rows, columns.T])

        return KernelOperator(np.arange(A.shape[0])[:, None], B, evaluate)


@dataclass(frozen=True)
class Function(Kernel):
    """A user's function, which maps two matrices of rows to the matrix of their kernel values."""

    function: Callable[[Matrix, Matrix], Any]
    flat: bool = False  # each row is one object, such as a string

    name = "callable"

    @property
    def known_definite(self) -> bool:
        return False

    def parameters(self) -> dict[str, Any]:
        return {"function": getattr(self.function, "__name__", type(self.function).__name__)}

    def operator(self, A: Matrix, B: Matrix) -> KernelOperator:
        return KernelOperator(A, B, self._evaluate)

    def objects_in(self, X: Any) -> Array | None:
        """Rows that are not numbers, as a table of objects; None if they are numbers."""
        with suppress(InputError):
            as_matrix(X)
            return None
        if getattr(X, "ndim", 1) == 2:
            return np.asarray(X, dtype=object)
        return np.fromiter(X, dtype=object)[:, None]

    def taking(self, X: Any) -> Self:
        return replace(self, flat=self.objects_in(X) is not None and getattr(X, "ndim", 1) != 2)

    def _evaluate(self, A: Matrix, B: Matrix) -> Array:
        rows = (A[:, 0], B[:, 0]) if self.flat else (A, B)
        values = np.array(dense(self.function(*rows)), dtype=float)
        expected = (A.shape[0], B.shape[0])
        if values.shape != expected:
            raise InputError(f"kernel(A, B) must return a matrix of shape {expected}, not {values.shape}.")
        if not np.isfinite(values).all():
            raise InputError("kernel(A, B) returned NaN or infinity.")
        return values


KERNELS: dict[str, type[Kernel]] = {kind.name: kind for kind in (Linear, RBF, Polynomial, Precomputed)}
_OTHER_NAMES = {"poly": "polynomial", "gaussian": "rbf"}
KernelLike = Kernel | str | Callable[[Matrix, Matrix], Any] | None


def kernel_kind(name: str) -> type[Kernel]:
    return look_up("kernel", _OTHER_NAMES.get(canonical(name), name), KERNELS)


def as_kernel(kernel: KernelLike) -> Kernel:
    if kernel is None:
        return Linear()
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, str):
        return kernel_kind(kernel)()
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        return kernel()
    if callable(kernel):
        return Function(kernel)
    raise InputError(
        f"kernel must be a kernel such as RBF(gamma=0.5), a name or a function, not {type(kernel).__name__}. "
        "For a kernel matrix, pass it as X with kernel=Precomputed()."
    )
