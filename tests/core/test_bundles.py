import itertools

import pytest

import planner
from tests.oracle import Oracle, assignment_of
from tests.random_days import keyed_by_part, random_day
from tests.small_days import MON, PLAIN, TUE, cases, column, listing, queues

DAY = cases(
    {"a": 100, "b": 900, "c": 20, "d": 300, "e": 250, "f": 10},
    customer=["k", "", "k", "", "k", "m"],
    effort=[10, 10, 20, 10, 4, 10],
)
BUNDLED = PLAIN | {"handling_minutes": "effort", "bundle": {"by": "customer", "extra_minutes": 0.5}}


def with_minutes(minutes, *rules):
    return BUNDLED | {"capacity": {"minutes": minutes}, "rules": list(rules)}


@pytest.mark.parametrize("seed", range(12))
def test_bundled_plans_match_brute_force_and_stay_adjacent(seed, saved):
    day, scenario = random_day(1000 + seed)
    scenario["bundle"] = {"by": "customer", "extra_minutes": 0.3}
    plan = planner.plan(day, scenario)
    oracle = Oracle(keyed_by_part(day, saved(plan)), scenario)
    oracle.check(plan)
    assert (plan.summary["shortfall"], plan.summary["expected_saving"]) == pytest.approx(
        oracle.best()
    )
    stretches = [item for item, _ in itertools.groupby(plan.queue["case_id"], oracle.item_of.get)]
    assert len(stretches) == len(set(stretches))


def test_only_the_longest_case_takes_its_full_time_and_blank_keys_stay_apart():
    plan = planner.plan(DAY, with_minutes(47))
    assert list(plan.queue["case_id"]) == ["b", "d", "a", "c", "e"]
    assert list(plan.queue["minutes"]) == [10, 10, 5, 20, 2]
    assert set(queues(planner.plan(DAY, with_minutes(10)))) == {"b"}


def test_a_forbidden_member_leaves_and_a_required_one_brings_the_rest():
    rule = {"name": "c", "where": "effort == 20"}
    assert set(queues(planner.plan(DAY, with_minutes(32, rule | {"review": "none"})))) == set(
        "abde"
    )
    assert set(queues(planner.plan(DAY, with_minutes(32, rule | {"review": "all"})))) == set("ace")


def test_the_rest_of_a_bundle_and_its_new_arrivals_stay_together(saved):
    team = [{"name": "ana", "minutes": 40}, {"name": "ben", "minutes": 40}]
    first = planner.plan(DAY, BUNDLED | {"analysts": team})
    arrival = cases({"new": 500}, customer="k", effort=2)
    noon = planner.replan(saved(first), done=listing("c"), cases=arrival)
    assert len({assignment_of(noon)[case] for case in ("a", "c", "e", "new")}) == 1
    assert {"a": 10, "c": 20, "e": 2, "new": 1}.items() <= column(noon.decisions, "minutes").items()


def test_a_waiting_case_bundles_with_the_next_days_arrival(saved):
    scenario = with_minutes(12) | {"backlog": {"days": 1}}
    monday = planner.plan(
        cases({"a": 900, "b": 50}, customer=["m", "k"], effort=10, date=MON), scenario
    )
    arrival = cases({"c": 60}, customer="k", effort=4, date=TUE)
    tuesday = planner.plan(arrival, carry=saved(monday), done="all")
    assert column(tuesday.queue, "minutes") == {"b": 10, "c": 2}
