"""The other tests may run on one thread, so these ask for two."""

import threading

import pytest
from samples import overlapping
from threadpoolctl import threadpool_limits

import margin_models as mm
from margin_models.linalg.threads import on_all_cores, own_threads, thread_count


@pytest.fixture(autouse=True)
def _two_threads():
    with own_threads():  # It loads SciPy's BLAS, which the limit must find.
        pass
    with threadpool_limits(2):
        with own_threads():
            if thread_count() < 2:
                pytest.skip("this BLAS has no threads to hand over")
        yield


def test_pieces_are_worked_on_at_once_and_come_back_in_order():
    both = threading.Barrier(2, timeout=60)

    def doubled(piece):
        both.wait()
        return 2 * piece

    assert on_all_cores(doubled, [1, 2, 3, 4]) == [2, 4, 6, 8]


def test_a_kernel_svm_has_the_same_optimum_on_two_threads_as_on_one():
    def result():
        return mm.solve(mm.kernel_dual(*overlapping(2000, 10), C=1, kernel="rbf"), "native")

    on_two = result()
    with threadpool_limits(1):
        on_one = result()
    assert (on_two.status, on_two.objective) == ("optimal", pytest.approx(on_one.objective, rel=2e-6))
