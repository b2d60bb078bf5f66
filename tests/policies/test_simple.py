"""Each simple policy against a naive walk of its definition."""

import math

import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks.generator import build
from planner.core.problem import Problem
from planner.files.case_file import load_cases
from planner.policies import walk
from planner.policies.modelling import as_model
from planner.policies.simple import baselines_on
from tests.oracle import Oracle
from tests.random_days import random_day


def naive(oracle, priority, wanted=lambda item: True, at_a_loss=False):
    assignment = {}
    ranking = sorted(filter(oracle.able, oracle.items), key=lambda item: -priority(item))

    def place(item, least_gain=-math.inf):
        for analyst in sorted(oracle.able(item), key=lambda name: -oracle.gain(item, name)):
            added = dict.fromkeys(item, analyst)
            if item[0] not in assignment and oracle.gain(item, analyst) > least_gain:
                assignment.update(added if oracle.fits(assignment | added) else {})

    required = set().union(*(cases for cases, fewest, _ in oracle.demands if fewest == len(cases)))
    for item in ranking:
        if required.intersection(item):
            place(item)
    for cases, fewest, _ in oracle.demands:
        for item in ranking:
            if cases.intersection(item) and len(cases & assignment.keys()) < fewest:
                place(item)
    for item in filter(wanted, ranking):
        place(item, -math.inf if at_a_loss else 0)
    return assignment


def naive_policies(oracle):
    def score(item):
        return max(oracle.cases[case]["score"] for case in item)

    def miss(item):
        return sum(oracle.value(oracle.costs["miss"], case) for case in item)

    def value(item):
        return max(oracle.gain(item, name) for name in oracle.able(item))

    def rate(item):
        return max(
            oracle.gain(item, name) / oracle.minutes(item, name) for name in oracle.able(item)
        )

    return {
        "threshold_0.5": naive(oracle, score, lambda item: score(item) >= 0.5, at_a_loss=True),
        "top_score": naive(oracle, score, at_a_loss=True),
        "top_miss_cost": naive(oracle, miss, at_a_loss=True),
        "top_value": naive(oracle, value),
        "value_per_minute": naive(oracle, rate),
    }


def baselines(frame, mapping):
    scenario = planner.load_scenario(mapping)
    cases = load_cases(frame, scenario).data
    oracle = Oracle(frame, mapping)
    probability = [oracle.value(mapping["probability"], case) for case in cases.ids]
    return baselines_on(Problem.of(cases, scenario, probability, oracle.date))


@pytest.mark.parametrize("seed", range(45))
def test_each_policy_makes_the_reviews_of_its_definition(monkeypatch, seed):
    # Small blocks, so that small days cross their edges.
    monkeypatch.setattr(walk, "_BLOCK_OPTIONS", 2 ** (seed % 5 * 3))
    monkeypatch.setattr(walk, "_FEW_ITEMS", 1 + seed % 2 * 31)
    cases, scenario = random_day(seed, size=12 + seed % 3 * 14)
    oracle = Oracle(cases, scenario)
    expected = naive_policies(oracle)
    for name, evaluation in baselines(cases, scenario).items():
        problem = evaluation.problem
        names = [problem.team.roster.names[analyst] for analyst in evaluation.analysts]
        assert (
            dict(zip(problem.cases.ids[evaluation.reviewed], names, strict=True)) == expected[name]
        )
        assert evaluation.expected_saving == pytest.approx(oracle.total_saving(expected[name]))
        assert evaluation.shortfall == oracle.shortfall(expected[name])


def test_value_per_minute_beats_the_known_greedy_plan_of_desk():
    cases, scenario = build("desk")
    evaluation = baselines(cases, scenario)["value_per_minute"]
    # The known figures take options by saving a minute, so a case goes to whoever is quickest.
    model = as_model(evaluation.problem)
    analysts, items = np.nonzero(model.gain(np.arange(12)[:, None], np.arange(5000)) > 0)
    gains, minutes = model.gain(analysts, items), model.minutes(analysts, items)
    room, taken = [analyst["minutes"] for analyst in scenario["analysts"]], {}
    for option in np.argsort(-gains / minutes):
        if items[option] not in taken and minutes[option] <= room[analysts[option]]:
            room[analysts[option]] -= minutes[option]
            taken[items[option]] = gains[option]
    assert (len(items), round(sum(taken.values()), 2)) == (11_183, 33_058.40)
    assert 33_058.40 < evaluation.expected_saving < 33_747.25


def test_a_threshold_counts_the_alerts_that_overflow():
    cases = pd.DataFrame({"case_id": list("abcde"), "score": [0.9, 0.8, 0.7, 0.6, 0.1]})
    scenario = {
        "probability": "score",
        "costs": {"miss": 10},
        "capacity": {"cases": 1},
        "rules": [{"where": "score == 0.9", "review": "none"}],
        "thresholds": [0.6, 0.95],
    }
    rows = planner.plan(cases, scenario).summary["baselines"]
    counts = [
        [rows[f"threshold_{t}"][key] for key in ("alerts", "reviews", "overflow")]
        for t in (0.6, 0.95)
    ]
    assert counts == [[4, 1, 2], [0, 0, 0]]


def test_scores_beyond_1_have_no_default_threshold():
    cases = pd.DataFrame({"case_id": ["a"], "score": [700]})
    summary = planner.plan(cases, {"probability": "score / 1000", "costs": {"miss": 1}}).summary
    assert list(summary["baselines"]) == [
        "top_score",
        "top_miss_cost",
        "top_value",
        "value_per_minute",
    ]


def test_where_lower_is_riskier_thresholds_flag_downward_in_the_scores_own_units():
    cases = pd.DataFrame({"case_id": list("abcd"), "score": [700, 300, 550, 500]})
    scenario = {
        "probability": "1 - score / 1000",
        "lower_is_riskier": True,
        "costs": {"miss": 100},
        "capacity": {"cases": 2},
        "thresholds": [300, 550],
    }
    rows = planner.plan(cases, scenario).summary["baselines"]
    assert [rows["threshold_300"][key] for key in ("threshold", "alerts", "reviews")] == [300, 1, 1]
    assert [rows["threshold_550"][key] for key in ("alerts", "overflow")] == [3, 1]
    for name in ("threshold_550", "top_score"):
        assert rows[name]["expected_saving"] == pytest.approx(70 + 50)


@pytest.mark.parametrize(("name", "cases"), [("languages", 2500), ("quotas", 3000)])
def test_first_fit_gives_a_large_team_the_same_queues(monkeypatch, name, cases):
    frame, scenario = build(name, n=cases)
    scenario["analysts"] = [one | {"minutes": 60, "cases": 7} for one in scenario["analysts"][:40]]
    scenario["rules"] = [
        *scenario.get("rules", [])[:5],
        {"name": "cards", "where": "channel == 'card'", "at_most": 70},
        {"name": "large", "where": "amount > 500", "at_most": 50},
    ]
    swept = baselines(frame, scenario)
    monkeypatch.setattr(walk, "_FEW_ITEMS", cases)
    for policy, evaluation in baselines(frame, scenario).items():
        assert evaluation.fits
        assert (evaluation.plan.analyst_of == swept[policy].plan.analyst_of).all()
