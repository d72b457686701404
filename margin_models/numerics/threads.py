"""Spreading independent blocks of work over the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy carries a BLAS of its own, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def own_threads() -> Iterator[None]:
    """Hand BLAS's threads over to `in_parallel`.

    Between the many small products of a solve, idle BLAS threads spin and starve the elementwise work.
    Taking their count also respects whatever limit the user or a parallel study has set.
    """
    if _pool.get() is not None:
        yield
        return
    # Some solvers bundle a BLAS that has only one thread.
    count = max((library.num_threads for library in _blas().lib_controllers), default=1)
    if count == 1:
        yield
        return
    pool = ThreadPoolExecutor(count)
    token = _pool.set((pool, count))
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)


def blas_threads() -> AbstractContextManager[object]:
    """Lend them back, for one large factorisation."""
    return nullcontext() if _pool.get() is None else _blas().limit(limits=thread_count())


def thread_count() -> int:
    pool = _pool.get()
    return 1 if pool is None else pool[1]


def in_parallel(work: Callable[[T], R], pieces: Sequence[T]) -> Iterator[R]:
    """`work` on each piece, in order. It is parallel inside `own_threads`, and serial elsewhere."""
    pool = _pool.get()
    if pool is None or len(pieces) < 2:
        return map(work, pieces)
    executor, _ = pool
    return executor.map(work, pieces)
