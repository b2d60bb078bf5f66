"""Many rules and large teams, when the search is cut."""

import signal

import pytest

from benchmarks.workloads import Draw
from planner.solver import solve as search
from planner.solver.bounds import assess
from planner.solver.model import Settings
from planner.solver.solve import solve


@pytest.fixture(scope="module", params=["quotas", "centre"])
def model(request):
    return Draw(0).generated(request.param).model()


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_time_limit_gives_a_plan_that_fits(model):
    solution = solve(model, Settings(gap=0, time_limit=1))
    assert solution.status == "time_limit"
    assert assess(model, solution.analyst_of).fits


@pytest.mark.slow
def test_ctrl_c_ends_the_search_at_the_step_that_hears_it(model):
    steps = []

    def press(saving, bound):
        steps.append(saving)
        if len(steps) == 1:
            signal.raise_signal(signal.SIGINT)

    solution = solve(model, Settings(gap=0, interruptible=True, progress=press))
    assert len(steps) == 1
    assert solution.interrupted
    assert solution.gain > 0
    assert assess(model, solution.analyst_of).fits
