"""Where `review: all` cannot be met, the plan does as much required work as fits."""

import time

import numpy as np
import pandas as pd
import pytest

import planner
from planner.policies import overload
from tests.oracle import Oracle, assignment_of
from tests.random_days import overloaded_day

ALL = {"name": "all", "review": "all"}
DAY = {"big1": (900, 30), "big2": (800, 30), "s0": (3, 20), "s1": (2, 20), "s2": (1, 20)}


def frame(day):
    """From each case's saving and minutes."""
    rows = [(case, 1.0, saving + 10, minutes) for case, (saving, minutes) in day.items()]
    return pd.DataFrame(rows, columns=["case_id", "score", "amount", "effort"])


def scenario(*rules, **more):
    costs = {"probability": "score", "costs": {"miss": "amount", "review": 10}}
    timed = {"handling_minutes": "effort", "capacity": {"minutes": 60}}
    return costs | timed | {"rules": list(rules)} | more


def reviewed(day, *rules, **more):
    return sorted(planner.plan(frame(day), scenario(*rules, **more)).queue["case_id"])


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_the_shortest_cases_are_not_picked_for_their_number(fault, solver):
    fault("cherry-picking")
    result = planner.plan("cases.csv", "scenario.yaml", solver=solver)
    summary = result.summary
    assert sorted(result.queue["case_id"]) == ["big1", "big2"]
    assert (summary["expected_saving"], summary["saving_bound"]) == pytest.approx((152_998,) * 2)
    assert (summary["status"], summary["shortfall"]) == ("short", 3)


def test_at_least_counts_cases_even_where_it_asks_for_all_of_them():
    assert reviewed(DAY, {"name": "five", "at_least": 5}) == ["s0", "s1", "s2"]


def test_at_least_chooses_among_the_plans_that_do_enough_work():
    assert reviewed(DAY, ALL, {"name": "three", "at_least": 3}) == ["s0", "s1", "s2"]


def test_at_least_does_not_displace_required_cases():
    large = ALL | {"where": "amount > 100"}
    small = {"name": "small", "where": "amount < 100", "at_least": 3}
    assert reviewed(DAY, large, small) == ["big1", "big2"]


def test_a_case_that_two_rules_require_is_the_same_work():
    assert reviewed(DAY, ALL, ALL | {"name": "again", "where": "amount < 100"}) == ["big1", "big2"]


@pytest.mark.parametrize(("minutes", "best"), [(59.4, "dear"), (59.3, "long")])
def test_one_percent_of_the_work_may_be_given_up_and_no_more(minutes, best):
    assert reviewed({"long": (1, 60), "dear": (500, minutes)}, ALL) == [best]


def test_limits_in_cases_do_not_favour_the_longest():
    day = {"long": (1, 50), "dear": (500, 5)}
    assert reviewed(day, ALL, capacity={"cases": 1}) == ["dear"]
    team = [{"name": "ana", "cases": 1}, {"name": "off", "minutes": 0}]
    assert reviewed(day, ALL, analysts=team, capacity={}) == ["dear"]


def test_a_slow_analyst_earns_no_credit_for_being_slow():
    team = [{"name": "ana", "minutes": 60}, {"name": "ben", "minutes": 60, "handling_minutes": 60}]
    day = {"a": (1, 60), "b": (2, 30), "c": (3, 30), "d": (900, 10)}
    # Ben is most use on the case that would take Ana longest.
    assert reviewed(day, ALL, analysts=team, capacity={}) == ["a", "b", "c"]


def test_a_case_that_nobody_can_take_is_no_reason_to_drop_another():
    day = {"endless": (5, 99), "most": (5, 59.5), "loss": (-5, 0.5), "optional": (900, 0.5)}
    assert reviewed(day, ALL | {"where": "amount < 100"}) == ["loss", "most"]


@pytest.mark.parametrize("minutes", [0, 0.25])
def test_a_required_case_that_fits_in_the_room_left_is_reviewed_at_a_loss(minutes):
    day = {"a": (9, 59.5), "b": (8, 59.5), "loss": (-5, minutes)}
    assert reviewed(day, ALL) == ["a", "loss"]


@pytest.mark.parametrize("seed", range(10))
def test_the_queue_for_two_scenarios_has_the_least_regret_of_the_closest_plans(seed):
    cases, one = overloaded_day(seed)
    one.pop("auto_block", None)
    two = one | {"name": "two", "costs": one["costs"] | {"miss": "20 * effort"}}
    oracles = Oracle(cases, one), Oracle(cases, two)
    closest = oracles[0].closest(oracles[0].plans)
    bests = [max(map(oracle.total_saving, closest)) for oracle in oracles]

    def regret(plan):
        return max(best - o.total_saving(plan) for o, best in zip(oracles, bests, strict=True))

    queue = assignment_of(planner.compare(cases, [one, two]))
    assert queue in closest
    assert regret(queue) == pytest.approx(min(map(regret, closest)), abs=1e-6)


def test_staffing_hires_until_the_required_work_is_done():
    day = {"a": (9, 60), "b": (8, 60), "c": (7, 60)}
    team = [{"name": "ana", "count": 1, "minutes": 60, "daily_cost": 500}]
    summary = planner.staffing(frame(day), scenario(ALL, analysts=team, capacity={})).summary
    assert (summary["best_team"]["analysts"], summary["best_team"]["shortfall"]) == (3, 0)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_overloaded_day_gets_the_plan_that_brute_force_finds(seed):
    cases, scenario = overloaded_day(seed)
    oracle = Oracle(cases, scenario)
    result = planner.plan(cases, scenario, solver="highs" if seed % 5 == 0 else "auto")
    oracle.check(result)
    summary, (shortfall, saving) = result.summary, oracle.best()
    assert assignment_of(result) in oracle.closest(oracle.plans)
    assert summary["expected_saving"] == pytest.approx(saving, abs=1e-7)
    assert summary["saving_bound"] >= saving - 1e-7
    assert (summary["status"] == "short") == (shortfall > 0)


@pytest.mark.slow
def test_a_day_far_over_capacity_is_filled_and_beats_every_simple_policy():
    rng = np.random.default_rng(0)
    savings, minutes = rng.lognormal(3, 1.5, 3000) - 5, rng.uniform(4, 25, 3000).round(1)
    cases = frame({f"c{k}": pair for k, pair in enumerate(zip(savings, minutes, strict=True))})
    cases["flag"] = rng.random(3000) < 0.4
    team = [{"name": f"a{k}", "minutes": 400, "speed": 1 + k / 10} for k in range(4)]
    result = planner.plan(cases, scenario(ALL | {"where": "flag"}, analysts=team, capacity={}))
    summary, taken = result.summary, cases["case_id"].isin(result.queue["case_id"])
    assert cases["effort"][taken & cases["flag"]].sum() >= 0.99 * 400 * (1 + 1.1 + 1.2 + 1.3)
    assert summary["status"] == "short"
    assert summary["gap"] < 0.005
    assert all(rival["plan_gain"] > 0 for rival in summary["baselines"].values())


def test_no_time_is_kept_back_once_the_rules_are_met(monkeypatch):
    deadlines, solve = [], overload.solve

    def recorded(model, settings, start):
        deadlines.append(settings.until)
        return solve(model, settings, start)

    monkeypatch.setattr(overload, "solve", recorded)
    cases = pd.DataFrame({"case_id": ["a", "b", "c"], "score": [0.1, 0.5, 0.9]})
    scenario = {
        "probability": "score",
        "costs": {"miss": 100},
        "capacity": {"cases": 2},
        "rules": [{"where": "score < 0.2", "review": "all"}],
    }
    started = time.monotonic()
    result = planner.plan(cases, scenario, time_limit=900)
    assert result.expected_saving == pytest.approx(10 + 90)
    assert deadlines[-1] >= started + 900


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_time_that_no_required_case_fits_goes_to_the_others(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(1, 110, 240)
    day = {f"c{k}": (100 * amount, 80 + amount) for k, amount in enumerate(amounts)}
    team = [
        {"name": "senior", "count": 12, "minutes": 450, "speed": 1.15},
        {"name": "junior", "count": 30, "minutes": 450, "handles": "amount < 7000"},
    ]
    large = {"where": "amount > 4100", "review": "all"}
    result = planner.plan(frame(day), scenario(large, capacity=None, analysts=team), time_limit=1)
    left = frame(day).query("amount < 7000 and case_id not in @result.queue.case_id")
    juniors = result.analysts[result.analysts["analyst"].str.startswith("junior")]
    assert result.rules_cannot_be_met
    assert (450 - juniors["minutes"]).max() < left["effort"].min()
