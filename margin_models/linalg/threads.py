"""Spreading independent blocks of work over the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from ..utils.long_steps import held_by_the_caller

T = TypeVar("T")
R = TypeVar("R")


class _Pool(NamedTuple):
    executor: ThreadPoolExecutor
    threads: int


_pool: ContextVar[_Pool | None] = ContextVar("pool", default=None)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy carries a BLAS of its own, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def own_threads() -> AbstractContextManager[None]:
    """Hand BLAS's threads over to `in_parallel`.

    Between the many small products of a solve, idle BLAS threads spin and starve the elementwise work.
    Taking their count also respects whatever limit the user or a parallel study has set.
    """
    return _with_a_pool() if _pool.get() is None else nullcontext()


@contextmanager
def _with_a_pool() -> Iterator[None]:
    # Some solvers bundle a BLAS that has only one thread.
    count = max((library.num_threads for library in _blas().lib_controllers), default=1)
    executor = ThreadPoolExecutor(count)  # It starts no thread until it has work.
    token = _pool.set(_Pool(executor, count))
    try:
        with _blas().limit(limits=1) if count > 1 else nullcontext():
            yield
    finally:
        _pool.reset(token)
        executor.shutdown(cancel_futures=True)


def blas_threads() -> AbstractContextManager[object]:
    """Lend them back, for one large factorisation."""
    count = thread_count()
    # threadpoolctl lets only the thread that set a limit change it, and ignores the others in silence.
    return held_by_the_caller(partial(_blas().limit, limits=count)) if count > 1 else nullcontext()


def thread_count() -> int:
    pool = _pool.get()
    return 1 if pool is None else pool.threads


def in_parallel(work: Callable[[T], R], pieces: Sequence[T]) -> Iterator[R]:
    """`work` on each piece, in order. It is parallel inside `own_threads`, and serial elsewhere."""
    pool = _pool.get()
    if pool is None or pool.threads == 1 or len(pieces) < 2:
        return map(work, pieces)
    return pool.executor.map(work, pieces)


def on_all_cores(work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
    """`in_parallel` from outside a solve. Finding BLAS's threads is slow, so a single piece does without."""
    with own_threads() if len(pieces) > 1 else nullcontext():
        return list(in_parallel(work, pieces))
