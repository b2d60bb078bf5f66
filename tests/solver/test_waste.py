import numpy as np
import pytest

from planner.core.arrays import NOBODY
from planner.core.limit import Limit
from planner.solver.pricing.scan import scan
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from planner.solver.waste import forced_waste
from tests.solver.enumeration import best_by_enumeration, random_model, table_model


def test_the_minutes_that_no_queue_can_fill_come_off_the_bound():
    # At 1 a minute every item breaks even. Of 10 minutes, whole items fill at most 4 + 4.5.
    model = table_model([4, 4.5, 7], [4, 4.5, 7], [Limit("minutes", upper=10, analyst=0)])
    rows, prices = Rows.of(model), Prices(np.ones(1), 1e3)
    found = scan(model, rows, prices)
    waste = forced_waste(model, rows, prices, found, np.array([0, NOBODY, NOBODY]), 0.0)
    assert (found.bound, waste) == pytest.approx((10, 1.5))


@pytest.mark.slow
@pytest.mark.parametrize("options", [2, 2000])
def test_no_plan_beats_the_bound_less_the_waste_at_any_prices(options, monkeypatch):
    monkeypatch.setattr("planner.solver.waste._OPTIONS", options)
    tightened = 0
    for seed in range(150):
        model, rng = random_model(seed), np.random.default_rng(seed)
        rows, size = Rows.of(model), np.abs(model.ceiling[model.ceiling > -np.inf]).max(initial=0)
        prices = Prices(size * rng.random(len(rows.room)) / 5, size)
        found, plan = scan(model, rows, prices), np.full(len(model.ceiling), NOBODY)
        plan[0] = 0
        waste = forced_waste(model, rows, prices, found, plan, 0.0)
        shortfall, gain = best_by_enumeration(model)
        assert found.bound - waste + prices.penalty * shortfall >= gain - 1e-9 * size
        tightened += waste > 0
    assert tightened > 30
