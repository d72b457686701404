"""The other tests may run on one thread, so these ask for two."""

import threading
from functools import partial

import pytest
from samples import overlapping
from threadpoolctl import threadpool_info, threadpool_limits

import margin_models as mm
from margin_models.linalg.threads import blas_threads, on_all_cores, own_threads, thread_count
from margin_models.utils.long_steps import abandonable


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


def most_blas_threads():
    return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.mark.parametrize("run", [abandonable, lambda step: abandonable(partial(abandonable, step))])
def test_a_factorisation_gets_the_threads_of_blas_in_a_long_step_too(run):
    def factorise():
        with blas_threads():
            lent = most_blas_threads()
        return lent, most_blas_threads()

    with own_threads():
        assert run(factorise) == (2, 1)


def test_a_factorisation_that_outlives_its_solve_changes_no_count_of_threads():
    in_the_library = threading.Lock()
    left_behind = []

    def factorise():
        with blas_threads():
            left_behind.append(threading.current_thread())
            in_the_library.acquire()

    def give_up():
        if left_behind:
            raise TimeoutError

    with in_the_library, own_threads():
        with pytest.raises(TimeoutError):
            abandonable(factorise, give_up)
        assert most_blas_threads() == 1
    left_behind[0].join()
    assert most_blas_threads() == 2


def test_a_kernel_svm_has_the_same_optimum_on_two_threads_as_on_one():
    def result():
        return mm.solve(mm.kernel_dual(*overlapping(2000, 10), C=1, kernel="rbf"), "native")

    on_two = result()
    with threadpool_limits(1):
        on_one = result()
    assert (on_two.status, on_two.objective) == ("optimal", pytest.approx(on_one.objective, rel=2e-6))
