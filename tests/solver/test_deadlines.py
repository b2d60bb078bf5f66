"""Many rules and large teams, when the search is cut. Time is processor time, which load spares."""

import signal
import time

import pytest

from benchmarks.workloads import Draw
from planner.solver import solve as search
from planner.solver.bounds import assess
from planner.solver.model import Settings
from planner.solver.solve import solve


@pytest.fixture(scope="module", params=["quotas", "centre"])
def model(request):
    return Draw(0).generated(request.param).model()


def test_a_tighter_gap_that_is_cut_short_keeps_the_default_plan(model, monkeypatch):
    usual, relax = solve(model, Settings()), search.relax_pooled

    def cut_if_exact(model, rows, items, guess, gap, *rest):
        if not gap:
            raise KeyboardInterrupt
        return relax(model, rows, items, guess, gap, *rest)

    monkeypatch.setattr(search, "relax_pooled", cut_if_exact)
    tight = solve(model, Settings(gap=0, interruptible=True))
    assert (usual.status, tight.status) == ("within_gap", "time_limit")
    assert usual.gain <= tight.gain <= tight.bound <= usual.bound
    assert tight.prices == pytest.approx(usual.prices)


def test_the_time_limit_is_kept_within_a_second(model):
    started = time.thread_time()
    solution = solve(model, Settings(gap=0, time_limit=1))
    assert time.thread_time() - started < 2
    assert solution.status == "time_limit"
    assert assess(model, solution.analyst_of).fits


def test_ctrl_c_is_answered_within_a_second(model):
    pressed = []

    def press(saving, bound):
        if not pressed:
            pressed.append(time.thread_time())
            signal.raise_signal(signal.SIGINT)

    solution = solve(model, Settings(gap=0, interruptible=True, progress=press))
    assert time.thread_time() - pressed[0] < 1
    assert solution.interrupted
    assert solution.gain > 0
    assert assess(model, solution.analyst_of).fits
