"""Feasibility under a deadline, against arithmetic on paper and a plain simulation."""

import numpy as np
import pandas as pd
import pytest

import planner

MONDAY = pd.Timestamp("2027-03-01")
DESK = {"name": "desk", "shift": "09:00-17:00"}


def orders(minutes, scores=0.9):
    times = MONDAY + pd.to_timedelta(minutes, "min")
    ids = [f"c{number:03d}" for number in range(len(times))]
    return pd.DataFrame({"case_id": ids, "date": times, "score": scores})


def shop(level=None, **more):
    deadline = {"minutes": 60, "service_level": level}
    return {"handling_minutes": 20, "deadline": deadline, "analysts": [DESK]} | more


def reviewed_in_time(minutes):
    """One analyst of `shop`, first come first served."""
    free = done = 0
    for arrival in sorted(minutes):
        start = max(free, arrival)
        day, minute = divmod(start, 1440)
        start = 1440 * day + (max(minute, 540) if minute <= 1000 else 1440 + 540)
        if start + 20 <= arrival + 60:
            free, done = start + 20, done + 1
    return done


BURST = orders([180, 600, 600, 600, 600, 900], [0.5, 0.9, 0.8, 0.7, 0.6, 0.95])
"""One order at night, four at ten of which three fit in the hour, and one in the afternoon."""


def test_it_tells_the_unreachable_from_those_lost_to_the_queue(tmp_path):
    result = planner.feasibility(BURST, shop(), threshold=0.5)
    assert not result.feasible
    assert (result.held, result.expired, result.unreachable) == (6, 2, 1)
    assert result.in_time == pytest.approx(4 / 6)
    hours = result.hours.set_index("hour")
    assert hours.loc[[3, 10, 15], ["alerts", "expired"]].to_numpy().tolist() == [
        [1, 1],
        [4, 1],
        [1, 0],
    ]
    assert hours.loc[10, ["wait_minutes", "load"]].tolist() == pytest.approx([20, 80 / 60])
    assert result.lowest_feasible_threshold == 0.7
    result.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "hours.csv")) == 24
    assert "expiries_by_hour" in result.figures


def test_each_way_out_works_when_it_is_taken():
    ways = planner.feasibility(BURST, shop(), threshold=0.5).mitigations
    assert (ways.reachable_only.in_time, ways.reachable_only.feasible) == (0.8, False)
    team, [(name, hours)] = ways.add_analysts.team, ways.add_analysts.shifts.items()
    assert team == {"desk": 2, name: 1}
    analysts = [DESK | {"count": 2}, {"name": "night", "shift": hours}]
    assert planner.feasibility(BURST, shop(analysts=analysts), threshold=0.5).feasible


@pytest.mark.parametrize(("level", "feasible"), [("66%", True), ("67%", False)])
def test_a_service_level_allows_some_to_expire(level, feasible):
    assert planner.feasibility(BURST, shop(level), threshold=0.5).feasible is feasible


def test_a_cap_keeps_alerts_out_and_a_required_case_is_always_held():
    capped = shop(rules=[{"at_most": 2}])
    assert planner.feasibility(BURST, capped, threshold=0.6).in_time == 1
    required = shop(rules=[{"where": "score == 0.5", "review": "all"}])
    result = planner.feasibility(BURST, required, threshold=0.99)
    assert (result.feasible, result.rules_fit, result.unreachable) == (False, False, 1)


def test_a_pool_is_told_the_capacity_that_it_needs():
    pool = shop(analysts=[], capacity={"cases": 4})
    result = planner.feasibility(BURST, pool, threshold=0.5)
    assert (result.expired, result.mitigations.add_analysts.capacity) == (2, {"cases": 6})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("level", [1, 0.8])
def test_every_command_finds_the_cheapest_threshold_that_keeps_the_deadline(seed, level):
    rng = np.random.default_rng(seed)
    minutes = 1440 * rng.integers(2, size=60) + rng.integers(470, 1020, 60)
    cases = orders(minutes, rng.permutation(60) + 1).assign(label=rng.integers(2, size=60))
    scenario = shop(level, costs={"miss": 100, "review": 1})
    costs = {}
    for threshold in range(1, 62):
        flagged = (cases["score"] >= threshold).to_numpy()
        if reviewed_in_time(minutes[flagged]) >= level * flagged.sum() - 1e-9:
            costs[threshold] = flagged.sum() + 100 * cases["label"][~flagged].sum()
    scan = planner.thresholds(cases, scenario, at=[10, 30, 50])
    assert scan.best_feasible.cost == min(costs.values())
    assert [row.feasible for row in scan.at] == [at in costs for at in (10, 30, 50)]
    if seed == 0:
        both = [scenario | {"name": name, "probability": "score / 60"} for name in "ab"]
        compared = planner.compare(cases, both).thresholds
        assert compared["feasible_cost"].tolist() == [min(costs.values())] * 2
        check = planner.feasibility(cases, scenario, threshold=20)
        assert check.held - check.expired == reviewed_in_time(minutes[cases["score"] >= 20])
        assert check.lowest_feasible_threshold == min(costs)


def test_growth_keeps_the_bursts():
    doubled = pd.concat([BURST, BURST.assign(case_id=BURST["case_id"] + "x")])
    grown = planner.feasibility(BURST, shop(), threshold=0.5, growth="100%")
    assert grown.hours.equals(planner.feasibility(doubled, shop(), threshold=0.5).hours)
    assert (grown.held, grown.expired) == (12, 7)
    more = planner.feasibility(BURST, shop(), threshold=0.6, growth="40%")
    assert (more.held, more.alerts_per_day) == (7, pytest.approx(7))


def test_growth_needs_no_deadline():
    result = planner.feasibility(BURST, {"capacity": {"cases": 8}}, threshold=0.5, growth=0.5)
    assert (result.feasible, result.alerts_per_day) == (False, 9)


@pytest.mark.parametrize("growth", ["-100%", 40, "lots"])
def test_a_growth_that_makes_no_sense_is_refused(growth):
    with pytest.raises(planner.InputError, match="growth"):
        planner.feasibility(BURST, shop(), threshold=0.5, growth=growth)


def test_a_vendors_figures_cannot_speak_for_a_deadline():
    with pytest.raises(planner.InputError, match="when alerts arrive"):
        planner.feasibility(None, shop(), precision=0.5, recall=0.5, base_rate=0.1, volume=100)
