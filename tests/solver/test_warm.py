from dataclasses import replace

import pytest

from planner.solver.bounds import assess
from planner.solver.model import Settings, relative_gap
from planner.solver.solve import solve
from tests.solver.enumeration import best_by_enumeration, crowded_model, random_model

DEFAULTS = Settings()


def test_a_plan_that_still_proves_the_gap_is_kept_without_pricing_again(monkeypatch):
    model = crowded_model(0, 6, 2000, 400)
    start = solve(model, DEFAULTS)
    tripled = replace(model, gain=lambda *pair: 3 * model.gain(*pair), ceiling=3 * model.ceiling)
    monkeypatch.delattr("planner.solver.solve.relax_pooled")
    solution = solve(tripled, DEFAULTS, start)
    assert (solution.analyst_of == start.analyst_of).all()
    assert solution.bound == pytest.approx(3 * start.bound)


@pytest.mark.parametrize(
    ("analysts", "minutes"), [(6, 397), (6, 403), (6, 200), (4, 400), (8, 400)]
)
def test_a_start_from_another_roster_gives_what_a_fresh_solve_does(analysts, minutes):
    start = solve(crowded_model(0, 6, 2000, 400), DEFAULTS)
    model = crowded_model(0, analysts, 2000, minutes)
    warm, cold = solve(model, DEFAULTS, start), solve(model, DEFAULTS)
    assert assess(model, warm.analyst_of).fits
    assert relative_gap(warm.gain, warm.bound) <= DEFAULTS.gap
    assert warm.bound >= cold.gain


@pytest.mark.parametrize("seed", range(40))
def test_a_misleading_start_does_no_harm(seed):
    model = random_model(seed)
    start = solve(model, DEFAULTS)
    start = replace(start, analyst_of=start.analyst_of[::-1], prices=3 * start.prices[::-1])
    shortfall, gain = best_by_enumeration(model)
    choice = assess(model, solve(model, DEFAULTS, start).analyst_of)
    assert (choice.fits, choice.shortfall) == (True, shortfall)
    assert choice.gain == pytest.approx(gain, rel=1e-9, abs=1e-20)
