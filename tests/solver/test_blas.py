import numpy as np  # noqa: F401  (It loads BLAS.)
from threadpoolctl import threadpool_info, threadpool_limits

from planner.solver.blas import one_blas_thread


def _fewest_threads():
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


def test_the_callers_threads_come_back_when_overlapping_solves_have_all_ended():
    with threadpool_limits(2, "blas"):
        before, first, second = _fewest_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert _fewest_threads() == 1
        assert _fewest_threads() == before
