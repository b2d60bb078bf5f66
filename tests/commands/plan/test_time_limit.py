"""What gives way when the time is up. The clock is a stand-in, so nothing here is timed."""

import itertools
import time

import pytest

import planner
from benchmarks.generator import build
from planner.commands.plan.page import shortfall_notice
from tests.small_days import MON, PLAIN, cases, queues

DAY = cases({"large": 1000, "urgent": 800, "small": 10}, date=MON, due=[1, 0, 1])
ONE_REVIEW = PLAIN | {"capacity": {"cases": 1}}


@pytest.fixture
def slow_machine(monkeypatch):
    ticks = itertools.count(time.monotonic())
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))


@pytest.mark.parametrize("more", [{}, {"audit": {"share": 0.5}}])
def test_simple_policies_are_left_out_and_never_cut_short(slow_machine, more):
    plan = planner.plan(DAY, ONE_REVIEW | more, time_limit=1)
    assert list(plan.versus) == ["threshold_0.5"]
    assert plan.versus["threshold_0.5"].reviews == 1
    assert any("no time left to compare with top_score" in each for each in plan.warnings)


def test_without_time_for_a_forecast_nothing_is_put_off(slow_machine):
    plan = planner.plan(DAY, ONE_REVIEW | {"backlog": {"days": "due"}}, time_limit=1)
    assert set(queues(plan)) == {"large"}
    assert plan.objective.value == pytest.approx(500)
    assert "The time limit cut the backlog's forecast short." in plan.warnings


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_large_days_sample_gives_the_forecast_of_all_its_cases(seed, monkeypatch):
    table, scenario = build("desk", seed, n=3000)
    scenario["backlog"] = {"days": 3}
    whole = planner.plan(table, scenario).evaluation.problem.waiting_value
    monkeypatch.setattr("planner.policies.outlook._MANY_CASES", 0)
    sampled = planner.plan(table, scenario).evaluation.problem.waiting_value
    assert sampled.sum() == pytest.approx(whole.sum(), rel=0.03)


def test_an_impossible_rule_is_called_so_though_the_closest_plan_is_not_proven(slow_machine):
    table, scenario = build("overload", n=2000)
    plan = planner.plan(table, scenario, time_limit=1)
    assert (plan.status, plan.cut_short_by) == ("time_limit", "deadline")
    assert plan.rules_cannot_be_met
    assert shortfall_notice(plan).startswith("The rules cannot all be met.")
