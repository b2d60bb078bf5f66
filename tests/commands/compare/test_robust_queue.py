"""The robust queue against every possible decision, costed here from the table in the manual."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import planner
from planner import examples

PEOPLE = ["ana", "ben"]


def draw_cases(rng, size):
    return pd.DataFrame(
        {
            "case_id": [f"c{i}" for i in range(size)],
            "score": rng.uniform(0.05, 0.9, size).round(2),
            "x": rng.integers(5, 200, size),
            "y": rng.integers(5, 200, size),
            "short": rng.integers(1, 9, size),
            "long": rng.integers(2, 14, size),
            "red": rng.integers(0, 2, size),
            "blue": rng.integers(0, 2, size),
            "shop": rng.integers(0, 5, size).astype(str),
            "card": rng.integers(0, 6, size).astype(str),
        }
    )


def draw_scenario(rng, name, features):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    scenario = {
        "name": name,
        "probability": "score",
        "costs": {
            "miss": pick("x", "y", 80),
            "review": pick(0, 5, 30),
            "false_alarm": pick(0, 20),
            "false_block": pick(20, 150, "y"),
        },
        "handling_minutes": pick("short", "long") if "times" in features else "short",
        "analysts": [
            {"name": "ana", "minutes": pick(10, 14), "catch_rate": pick(0.7, 1)},
            {"name": "ben", "cases": pick(1, 2), "catch_rate": pick(0.8, 0.9)},
        ],
        "rules": [],
    }
    if "blocks" in features:
        scenario["auto_block"] = pick(True, True, "red")
    if "rosters" in features:
        ana, ben = scenario["analysts"]
        scenario["analysts"] = pick([ben, ana], [ana], [ana, ben | {"handles": "blue"}], [])
        scenario["capacity"] = pick({"cases": 2}, {"minutes": 15}, {"cases": 4})
    if "rules" in features:
        demand = pick({"at_least": 1}, {"at_least": 2}, {"at_most": 1}, {"review": "all"})
        scenario["rules"] = [{"name": "rule", "where": pick("red", "blue")} | demand]
    if "bundles" in features:
        scenario["bundle"] = pick(None, {"by": "shop"}, {"by": "card"})
    return scenario


def judge(cases, scenario, actions):
    """For each row of (decisions, cases) actions: its saving, if it is allowed, what it lacks."""

    def value(given):
        return cases[given].to_numpy() if isinstance(given, str) else np.full(len(cases), given)

    p, costs = value("score"), {name: value(cost) for name, cost in scenario["costs"].items()}
    blocked, reviewed = actions == "block", np.isin(actions, PEOPLE)
    saving = blocked @ (p * costs["miss"] - (1 - p) * costs["false_block"])
    allowed = ~(blocked & (value(scenario.get("auto_block", False)) == 0)).any(axis=1)
    minutes = value(scenario["handling_minutes"])
    roster = {analyst["name"]: analyst for analyst in scenario["analysts"]}
    for name in PEOPLE:
        mine, analyst = actions == name, roster.get(name, {"cases": 0} if roster else {})
        caught = p * costs["miss"] * analyst.get("catch_rate", 1)
        saving = saving + mine @ (caught - costs["review"] - (1 - p) * costs["false_alarm"])
        allowed &= within(mine, minutes, analyst)
        allowed &= ~(mine & (value(analyst.get("handles", 1)) == 0)).any(axis=1)
    allowed &= within(reviewed, minutes, scenario.get("capacity", {}))
    if bundle := scenario.get("bundle"):
        who = np.where(reviewed, actions, "")
        for members in cases.groupby(bundle["by"]).indices.values():
            allowed &= (who[:, members] == who[:, members[:1]]).all(axis=1)
    shortfall = np.zeros(len(actions))
    for rule in scenario["rules"]:
        covered = value(rule["where"])
        shortfall += np.maximum(0, min(rule.get("at_least", 0), covered.sum()) - reviewed @ covered)
        if "review" in rule:  # On these days, 1% of the work is less than a minute.
            shortfall += ~reviewed @ required_work(cases, scenario, covered)
        allowed &= reviewed @ covered <= rule.get("at_most", math.inf)
    return saving, allowed, shortfall


def required_work(cases, scenario, covered):
    if not any("minutes" in each for each in [*scenario["analysts"], scenario.get("capacity", {})]):
        return covered
    if bundle := scenario.get("bundle"):
        covered = pd.Series(covered).groupby(cases[bundle["by"]]).transform("max").to_numpy()
    return covered * cases[scenario["handling_minutes"]].to_numpy()


def within(reviews, minutes, limits):
    in_time = reviews @ minutes <= limits.get("minutes", math.inf)
    return in_time & (reviews.sum(axis=1) <= limits.get("cases", math.inf))


def without_oversize_bundles(cases, scenarios):
    """The planner would split them, and `judge` keeps every bundle whole."""
    cases = cases.copy()
    for scenario in (each for each in scenarios if each.get("bundle")):
        by = scenario["bundle"]["by"]
        for key in cases[by].unique():
            members = cases[by] == key
            alone = np.array([np.where(members, name, "pass") for name in PEOPLE])
            if not judge(cases, scenario, alone)[1].any():
                cases.loc[members, by] = cases["case_id"]
    return cases


def worst_regrets(cases, scenarios, actions):
    """Of each row of `actions`, which holds every decision. Infinite where it does not fit."""
    regrets = []
    for scenario in scenarios:
        saving, allowed, shortfall = judge(cases, scenario, actions)
        fits = allowed & (shortfall == shortfall[allowed].min())
        regrets.append(np.where(fits, saving[fits].max() - saving, np.inf))
    return np.max(regrets, axis=0)


EVERY_DECISION = np.array(list(itertools.product(["pass", "block", *PEOPLE], repeat=6)))
FEATURES = ["costs", "blocks", "times", "rosters", "rules", "bundles blocks"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("features", [*FEATURES, " ".join(FEATURES)])
def test_it_matches_brute_force(features, seed):
    rng = np.random.default_rng([seed, len(features), ord(features[1])])
    cases = draw_cases(rng, 6)
    scenarios = [draw_scenario(rng, name, features) for name in "abc"[: 2 + seed % 2]]
    cases = without_oversize_bundles(cases, scenarios)
    worst = worst_regrets(cases, scenarios, EVERY_DECISION)

    result = planner.compare(cases, scenarios)

    robust = result.summary["robust"]
    if worst.min() == math.inf:
        assert robust == {"status": "none_fits", "max_regret": None}
        return
    assert robust["status"] == "optimal"
    assert robust["max_regret"] == pytest.approx(worst.min(), abs=1e-6)
    assert robust["regret_bound"] == pytest.approx(worst.min(), abs=1e-6)
    written = result.decisions["analyst"].replace("team", "ana").fillna(result.decisions["action"])
    [row] = np.flatnonzero((written.to_numpy(str) == EVERY_DECISION).all(axis=1))
    assert worst[row] == pytest.approx(worst.min(), abs=1e-6)


def two_views(cases, **shared):
    views = [{"name": name, "probability": 1, "costs": {"miss": name}} | shared for name in "xy"]
    return planner.compare(pd.DataFrame(cases).assign(score=0.5), views)


def test_it_can_be_a_queue_that_no_weighing_of_the_scenarios_would_choose():
    cases = {"case_id": ["a", "b", "c"], "x": [10, 0, 4], "y": [0, 10, 4]}
    result = two_views(cases, capacity={"cases": 1})
    assert result.queue["case_id"].tolist() == ["c"]
    assert result.summary["robust"]["max_regret"] == 6
    assert result.summary["regret"] == {"x": {"x": 0, "y": 10}, "y": {"x": 10, "y": 0}}


def test_a_solvers_tolerance_lets_nothing_extra_in():
    cases = {"case_id": list("abc"), "x": [10, 0, 4], "y": [0, 10, 4], "t": 30.0000004}
    result = two_views(cases, capacity={"minutes": 60}, handling_minutes="t")
    assert result.queue["case_id"].tolist() == ["c"]


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_size_of_the_money_makes_no_difference(unit):
    savings = {"x": np.array([10, 0, 4]) * unit, "y": np.array([0, 10, 4]) * unit}
    result = two_views({"case_id": list("abc")} | savings, capacity={"cases": 1})
    assert result.queue["case_id"].tolist() == ["c"]


def test_it_matches_a_general_solver_on_a_larger_day():
    from scipy.optimize import Bounds, LinearConstraint, milp

    rng = np.random.default_rng(0)
    gains = rng.lognormal(3, 1, (2, 400))
    cases = {"case_id": [f"c{i:03}" for i in range(400)], "x": gains[0], "y": gains[1]}
    robust = two_views(cases, capacity={"cases": 30}).summary["robust"]

    best = np.sort(gains)[:, -30:].sum(axis=1)
    is_case = np.append(np.ones(400), 0)
    rows = [LinearConstraint(np.c_[gains, [1, 1]], lb=best), LinearConstraint(is_case, ub=30)]
    bounds = Bounds(0, np.where(is_case, 1, np.inf))
    least = milp(
        1 - is_case,
        constraints=rows,
        integrality=is_case,
        bounds=bounds,
        options={"mip_rel_gap": 0},
    )
    assert robust["max_regret"] == pytest.approx(least.fun)
    assert robust["regret_bound"] <= least.fun + 1e-6


def test_a_team_with_many_options_gets_a_queue_that_every_scenario_can_work():
    views = [
        {"extends": str(examples.CARD_SCENARIO), "name": name, "costs": {"miss": miss}}
        | {"analysts": [{"name": "associate", "count": 4}]}
        for name, miss in (("flat", 300), ("amount", "amount"))
    ]
    result = planner.compare(examples.CARD_CASES, views, gap=0.002)
    robust, plans = result.summary["robust"], result.summary["plans"]
    assert robust["status"] in ("optimal", "within_gap")
    assert robust["max_regret"] < min(plan["max_regret"] for plan in plans.values())
    for view in views:
        checked = planner.check(result.queue, view, cases=examples.CARD_CASES, gap=0.01).summary
        lost = plans[view["name"]]["expected_saving"] - checked["expected_saving"]
        assert checked["feasible"]
        assert lost == pytest.approx(robust["regret"][view["name"]])
