"""Reviews that rules require take capacity, and cases that they forbid take none."""

import itertools

import numpy as np
import pandas as pd
import pytest

import planner

TEN = pd.DataFrame({"case_id": list("abcdefghij"), "n": range(10), "label": 1})
TEN["score"] = (9.5 - TEN.n) / 10
COSTS = {"costs": {"miss": 10, "review": 1}}


def ruled(*rules, cases=4):
    return COSTS | {"capacity": {"cases": cases}, "rules": list(rules)}


def check(scenario, threshold=0.5, **options):
    result = planner.feasibility(TEN, scenario, threshold=threshold, **options)
    assert result.page.evidence()
    return result.summary


def test_required_reviews_fill_the_day(fault):
    fault("rule-load")
    result = planner.feasibility("cases.csv", "scenario.yaml", threshold=0.5)
    summary = result.summary
    assert (summary["feasible"], summary["highest_load"]) == (False, 2)
    assert (summary["reviews_per_day"], summary["capacity"]["cases"]) == (8, 4)
    assert (summary["lowest_feasible_threshold"], summary["rules_fit"]) == (None, True)
    assert summary["ways_out"]["add_analysts"]["capacity"] == {"cases": 8}
    assert "4 alerts a day, which the rules make 8 reviews" in result.page.answer


@pytest.mark.parametrize(
    ("rules", "reviews"),
    [
        ([{"where": "n >= 8", "review": "all"}], 7),
        ([{"where": "n < 2", "review": "all"}], 5),
        ([{"where": "n < 2", "review": "none"}], 3),
        ([{"where": "n >= 4", "at_least": 3}], 7),
        ([{"where": "n >= 8", "at_least": 5}], 7),
        ([{"where": "n >= 4", "at_least": 3}, {"where": "n >= 8", "review": "all"}], 7),
        ([{"where": "n < 4", "at_most": 1}], 2),
        ([{"at_most": 3}, {"where": "n == 9", "review": "all"}], 3),
    ],
)
def test_five_alerts_under_rules(rules, reviews):
    summary = check(ruled(*rules))
    assert (summary["alerts_per_day"], summary["reviews_per_day"]) == (5, reviews)
    assert summary["feasible"] is (reviews <= 4)


@pytest.mark.parametrize(
    ("rule", "reviews"),
    [({"where": "n >= 5", "at_least": 15}, 65), ({"where": "n < 3", "at_most": 4}, 24)],
)
def test_a_rules_count_is_of_real_cases_in_a_scaled_sample(rule, reviews):
    assert check(ruled(rule), volume=100)["reviews_per_day"] == pytest.approx(reviews)


def test_a_minimum_passes_over_a_case_that_fits_no_shift():
    scenario = {"capacity": {"minutes": 60}, "handling_minutes": "90 if n == 5 else 10"}
    summary = check(scenario | {"rules": [{"where": "n >= 5", "at_least": 1}]})
    assert (summary["feasible"], summary["minutes_per_day"]) == (True, 60)


def test_the_audit_sample_takes_its_share():
    scenario = ruled(cases=10) | {"audit": {"share": 0.25}}
    assert check(scenario, 0.25)["capacity"]["cases"] == 8
    assert check(scenario, 0.25)["feasible"]
    assert not check(scenario, 0.15)["feasible"]


def test_a_required_review_is_never_blocked():
    scenario = ruled({"where": "n == 0 or n == 9", "review": "all"})
    tiers = check(scenario, overrides={"costs.false_block": 1})["ways_out"]["auto_block"]
    assert (tiers["blocked_per_day"], tiers["reviews_per_day"]) == (2, 4)
    assert (TEN.score >= tiers["block_threshold"]).sum() == 3


def test_rules_that_contradict_each_other_are_named():
    summary = check(ruled({"where": "n > 7", "review": "all"}, {"where": "n > 8", "at_most": 0}))
    assert summary["reviews_per_day"] == 6
    assert "contradict each other: 1 of" in summary["warnings"][0]


def test_every_command_finds_the_same_room():
    scenario = ruled({"where": "n >= 7", "review": "all"})
    assert check(scenario)["lowest_feasible_threshold"] == 0.9
    assert planner.thresholds(TEN, scenario).summary["best_feasible"]["threshold"] == 0.9
    both = planner.compare(TEN, [scenario | {"name": "ruled"}, ruled() | {"name": "free"}])
    assert [row["feasible_flagged"] for row in both.summary["thresholds"].values()] == [1, 4]


def test_no_threshold_fits_where_the_rules_alone_overload():
    scenario = ruled({"where": "n >= 5", "review": "all"})
    summary = check(scenario, threshold=2)
    assert (summary["feasible"], summary["rules_fit"]) == (False, False)
    assert summary["ways_out"]["raise_threshold"] is summary["ways_out"]["auto_block"] is None

    scan = planner.thresholds(TEN, scenario)
    assert scan.summary["best_feasible"] is None
    assert not scan.scan.feasible.any()
    assert "No threshold fits" in scan.page.answer
    assert scan.page.evidence()

    both = planner.compare(TEN, [scenario | {"name": "ruled"}, ruled() | {"name": "free"}])
    assert both.summary["thresholds"]["ruled"]["feasible_cost"] is None
    assert both.summary["safest_threshold"] is None
    assert "cannot make the required reviews in time" in str(both.page.blocks)


def one_by_one(day, rules, threshold):
    """The ids that are reviewed. A rule's `where` names a column of 0 and 1."""
    cases, taken = day.sort_values(["score", "case_id"], ascending=[False, True]), []

    def count(rule):
        return sum(case[rule["where"]] for case in taken)

    def take(case):
        caps = [
            (rule, 0 if rule.get("review") == "none" else rule.get("at_most")) for rule in rules
        ]
        full = any(case[rule["where"]] and count(rule) == cap for rule, cap in caps)
        if case not in taken and not full:
            taken.append(case)

    cases = cases.to_dict("records")
    for case in cases:
        if any(case[rule["where"]] and rule.get("review") == "all" for rule in rules):
            take(case)
    for rule, case in itertools.product(rules, cases):
        if case[rule["where"]] and count(rule) < rule.get("at_least", 0):
            take(case)
    for case in cases:
        if case["score"] >= threshold:
            take(case)
    return [case["case_id"] for case in taken]


@pytest.mark.parametrize("seed", range(20))
def test_random_rules_agree_with_taking_the_cases_one_by_one(seed):
    rng = np.random.default_rng(seed)
    cases = pd.DataFrame(rng.random((24, 3)) < 0.3, columns=list("xyz")).astype(int)
    cases = cases.assign(
        case_id=[f"c{number:02}" for number in rng.permutation(24)],
        date=["2026-03-02", "2026-03-03"] * 12,
        score=rng.integers(1, 6, 24),
        effort=rng.integers(1, 9, 24),
        label=1,
    )
    demands = [{"review": "all"}, {"review": "none"}, {"at_least": 2}, {"at_most": 2}]
    demands += [{"at_least": 1, "at_most": 1}, {"at_least": 3}]
    rules = [{"where": column} | rng.choice(demands) for column in "xyz"]
    scenario = {"rules": rules, "handling_minutes": "effort", "capacity": {"minutes": 30}}

    def minutes(threshold):
        return [
            day.effort[day.case_id.isin(one_by_one(day, rules, threshold))].sum()
            for _, day in cases.groupby("date")
        ]

    assert list(planner.feasibility(cases, scenario, threshold=4).days.minutes) == minutes(4)
    for row in planner.thresholds(cases, scenario).scan.fillna({"threshold": 9}).itertuples():
        by_day = minutes(row.threshold)
        assert (row.minutes, row.feasible) == (sum(by_day), max(by_day) <= 30)
