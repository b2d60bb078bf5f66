"""Over many days the solver spares its last step, and says how far that may leave it."""

import pytest

import planner
from benchmarks.generator import build
from planner.policies import recommended


@pytest.mark.slow
def test_a_long_backtest_gives_its_true_gap_and_a_time_limit_plans_in_full(monkeypatch):
    cases, scenario = build("investigations", n=40, days=3)
    scenario |= {"analysts": scenario["analysts"][:5], "rules": []}

    def optimal(**options):
        return planner.backtest(cases, scenario, start="2026-01-06", **options).scores["optimal"]

    full = optimal()
    monkeypatch.setattr(recommended, "_MOST_DAYS_IN_FULL", 1)
    brief = optimal()
    assert full.largest_gap < brief.largest_gap <= 0.02
    assert brief.forecast_saving >= full.forecast_saving * (1 - brief.largest_gap)
    assert optimal(time_limit=20).forecast_saving == pytest.approx(full.forecast_saving, rel=5e-4)
