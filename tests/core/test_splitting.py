"""Bundles that fit nobody, on paper and against the plain-Python checker."""

import pytest

import planner
from tests.oracle import Oracle
from tests.random_days import any_day, fitting_nobody, keyed_by_part
from tests.small_days import PLAIN, cases, listing, queues

SIX = cases({"a": 10, "b": 600, "c": 50, "d": 400, "e": 300, "f": 200}, customer="k", kind="card")
BUNDLED = PLAIN | {"handling_minutes": 10, "bundle": {"by": "customer", "extra_minutes": 0.5}}


def team(*minutes):
    names = ["ana", "ben"]
    return {"analysts": [{"name": names[k], "minutes": each} for k, each in enumerate(minutes)]}


def test_the_valuable_case_of_a_bundle_that_fits_nobody_is_reviewed(fault):
    fault("oversize-bundle")
    plan = planner.plan("cases.csv", "scenario.yaml")
    assert set(queues(plan)) == {"big", "x"}
    assert plan.summary["expected_saving"] == pytest.approx(80_999 + 49)
    split = {"bundles": 1, "cases": 16, "reviewed": 1, "first_keys": ["c0"]}
    assert plan.summary["split_bundles"] == split
    assert "Split into parts" in plan.page.blocks[0].text


@pytest.mark.parametrize(
    "limit",
    [
        team(20),
        {"capacity": {"minutes": 24}},
        {"capacity": {"cases": 3}},
        {"analysts": [{"name": "ana", "cases": 3}]},
        {"rules": [{"name": "cap", "at_most": 3}]},
    ],
)
def test_whatever_the_limit_the_most_valuable_stay_together(limit):
    plan = planner.plan(SIX, BUNDLED | limit)
    assert (set(queues(plan)), plan.summary["minutes"]) == (set("bde"), 10 + 5 + 5)


def test_a_case_that_a_cap_keeps_out_does_not_hold_back_the_others():
    cap = {"name": "cap", "where": "amount > 350", "at_most": 1}
    assert set(queues(planner.plan(SIX, BUNDLED | team(20) | {"rules": [cap]}))) == set("bef")


def test_members_that_no_one_analyst_handles_go_to_those_who_do():
    day = SIX.assign(kind=["card", "wire", "card", "wire", "odd", "card"])
    roles = [{"name": kind, "handles": f"kind == '{kind}'"} for kind in ("card", "wire")]
    plan = planner.plan(day, BUNDLED | {"analysts": roles})
    assert queues(plan) == dict.fromkeys("acf", "card") | dict.fromkeys("bd", "wire")
    assert plan.summary["minutes"] == 20 + 15


def test_required_parts_are_cut_so_that_they_fit_side_by_side():
    rules = {"rules": [{"name": "all", "review": "all"}]}
    plan = planner.plan(SIX, BUNDLED | team(15, 25) | rules)
    assert queues(plan) == dict.fromkeys("bdef", "ben") | dict.fromkeys("ac", "ana")


def test_a_part_leaves_room_for_required_work_and_for_the_audit():
    day = SIX.assign(customer=["", *"kkkkk"])
    rule = {"name": "small", "where": "amount == 10", "review": "all"}
    assert set(queues(planner.plan(day, BUNDLED | team(25) | {"rules": [rule]}))) == set("abd")
    audited = planner.plan(day, BUNDLED | team(30) | {"audit": {"share": 0.34}})
    assert set(queues(audited)) == set("bdea")


def test_with_nobody_on_shift_nothing_is_split():
    assert planner.plan(SIX, BUNDLED | team(20), absent="ana").summary["split_bundles"] is None


def test_a_replan_keeps_the_parts_and_cuts_again_when_time_runs_short(saved):
    morning = planner.plan(SIX, BUNDLED | team(20, 20))
    assert queues(planner.replan(saved(morning))) == queues(morning)
    noon = planner.replan(saved(morning), done=listing("b"), left={"ana": 10, "ben": 0})
    assert set(queues(noon)) == {"d"}
    assert planner.explain(saved(noon), "d").summary["bundled_with"] == []


def test_a_queue_from_elsewhere_may_cut_such_a_bundle_in_its_own_way():
    def verdict(queue, minutes):
        return planner.check(queue, BUNDLED | team(*minutes), cases=SIX).summary["verdict"]

    assert verdict(listing("abc").assign(analyst="ana"), (20, 20)) == "feasible"
    assert verdict(listing("abcd").assign(analyst="ana"), (20, 20)) == "infeasible"
    assert verdict(listing("ab"), (20, 20)) == "feasible"
    assert verdict(listing("abcdef"), (10, 10)) == "infeasible"
    # Two and two would fit, so it is no violation that the planner's own parts do not.
    assert verdict(listing("abcf"), (15, 15)) != "infeasible"


def test_scenarios_that_value_the_members_differently_still_share_a_queue():
    small_first = {"name": "small", "costs": {"miss": "1000 - amount"}}
    scenarios = [BUNDLED | team(20) | each for each in ({"name": "large"}, small_first)]
    summary = planner.compare(SIX, scenarios).summary
    assert all(misfit is None for row in summary["misfits"].values() for misfit in row.values())


@pytest.mark.parametrize("seed", range(25))
def test_only_what_fits_nobody_is_split_and_every_part_fits_someone(seed, saved):
    day, scenario = any_day(seed, size=10)
    day["customer"] = day["customer"].replace({"k2": "k0", "k3": "k0", "k4": "k1"})
    scenario["bundle"] = {"by": "customer", "extra_minutes": [0, 0.3, 1][seed % 3]}
    plan, whole = planner.plan(day, scenario), Oracle(day, scenario)
    parts = Oracle(keyed_by_part(day, saved(plan)), scenario)
    parts.check(plan)
    too_big = fitting_nobody(whole)
    for case in whole.cases.keys() - too_big:
        assert parts.item_of[case] == whole.item_of[case]
    singly = Oracle(day.assign(customer=""), scenario)
    for case in fitting_nobody(parts):
        assert not any(singly.fits({case: who}) for who in singly.people)
    checked = planner.check(plan.queue[["case_id"]], scenario, cases=day).summary
    assert checked["feasible"] == plan.summary["rules_met"]
