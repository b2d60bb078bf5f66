import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks.week import arrivals_on, missed_positives
from benchmarks.workloads import Draw, Workload
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario
from planner.policies.audit import under_audit
from planner.policies.simple import Ranked
from planner.replay.day import Day
from tests.oracle import Oracle, assignment_of
from tests.random_days import any_day, keyed_by_part, random_day
from tests.small_days import MON, PLAIN, TUE, cases, column, listing, queues

HUNDRED = cases({f"c{number:02}": 1000 - number for number in range(100)})


def sample_of(plan):
    return set(plan.decisions.query("reason == 'audit'")["case_id"])


@pytest.mark.parametrize("seed", range(15))
def test_every_draw_fits_and_the_stated_chances_are_exact(seed, monkeypatch, saved):
    day, scenario = random_day(seed, size=12)
    scenario["audit"] = {"share": random.Random(seed).choice([0.05, 0.3, 0.6])}
    draws, starts = Counter(), [1]
    usual_generator = np.random.default_rng

    def plan_from(start):
        def integers(count):
            starts[0] = count
            return start

        def generator(seed):
            return (
                SimpleNamespace(integers=integers)
                if isinstance(seed, list)
                else usual_generator(seed)
            )

        monkeypatch.setattr(np.random, "default_rng", generator)
        return planner.plan(day, scenario)

    first = plan_from(0)
    stated = column(first.decisions, "inclusion_probability")
    for plan in (first, *map(plan_from, range(1, starts[0]))):
        parts = keyed_by_part(day, saved(plan)) if "bundle" in scenario else day
        Oracle(parts, scenario).check(plan)
        assert column(plan.decisions, "inclusion_probability") == stated
        draws.update(assignment_of(plan).keys())
    assert {case: draws[case] / starts[0] for case in stated} == pytest.approx(stated)
    unaudited = planner.plan(day, scenario | {"audit": None}).summary
    assert first.summary["shortfall"] == unaudited["shortfall"]


def test_a_tenth_of_twenty_reviews_is_two_of_the_eighty_two_that_would_pass():
    plan = planner.plan(HUNDRED, PLAIN | {"capacity": {"cases": 20}, "audit": {"share": 0.1}})
    assert list(plan.decisions["inclusion_probability"]) == [1] * 18 + [2 / 82] * 82
    audit, sample = plan.summary["audit"], HUNDRED[HUNDRED["case_id"].isin(sample_of(plan))]
    assert (audit["sampled"], audit["covered"], audit["not_covered"]) == (2, 82, 0)
    assert audit["cost"] == pytest.approx((982 + 981 - sample["amount"].sum()) / 2)


def test_the_draw_goes_by_seed_and_date_and_not_by_row_order():
    def draw(day, date=MON, seed=0):
        audit = {"audit": {"share": 0.1, "seed": seed}}
        return sample_of(planner.plan(day, PLAIN | {"capacity": {"cases": 20}} | audit, date=date))

    assert draw(HUNDRED) == draw(HUNDRED[::-1])
    assert draw(HUNDRED, TUE) != draw(HUNDRED) != draw(HUNDRED, seed=1)


def test_however_small_the_share_one_case_is_drawn():
    scenario = PLAIN | {
        "handling_minutes": 10,
        "capacity": {"minutes": 50},
        "audit": {"share": 0.001},
    }
    plan = planner.plan(HUNDRED, scenario)
    assert (plan.summary["reviews"], len(sample_of(plan))) == (5, 1)


def test_without_a_limit_the_share_is_of_the_reviews():
    scenario = PLAIN | {"costs": {"miss": "amount", "review": 480.2}, "audit": {"share": 0.1}}
    plan = planner.plan(HUNDRED, scenario)
    assert (plan.summary["reviews"], len(sample_of(plan))) == (44, 4)


def test_cases_that_the_reserve_cannot_take_are_reported_as_not_covered():
    day = HUNDRED.assign(effort=[5] * 97 + [500, 5, 5], kind=["x"] * 98 + ["secret", "odd"])
    scenario = PLAIN | {
        "handling_minutes": "effort",
        "analysts": [{"name": "ana", "minutes": 100, "handles": "kind != 'odd'"}],
        "rules": [{"name": "secret", "where": "kind == 'secret'", "review": "none"}],
        "audit": {"share": 0.2},
    }
    plan = planner.plan(day, scenario)
    assert list(plan.decisions["inclusion_probability"]) == [1] * 16 + [4 / 81] * 81 + [0] * 3
    assert plan.summary["audit"]["not_covered"] == 3


def test_with_a_backlog_only_what_expires_tonight_has_passed():
    scenario = PLAIN | {
        "capacity": {"cases": 10},
        "backlog": {"days": "due"},
        "audit": {"share": 0.2},
    }
    plan = planner.plan(HUNDRED.assign(due=[0] * 50 + [1] * 50, date=MON), scenario)
    assert list(plan.decisions["inclusion_probability"]) == [1] * 8 + [2 / 42] * 42 + [0] * 50


@pytest.mark.parametrize(("seed", "share"), [(0, 0.02), (1, 0.02), (2, 0.05), (3, 0.2)])
def test_on_a_desk_most_of_the_share_is_spent_and_nearly_all_is_covered(seed, share):
    desk = Draw(seed).generated("desk").with_scenario(audit={"share": share})
    audit = desk.plan(gap=0.005)["audit"]
    reserve = share * sum(analyst["minutes"] for analyst in desk.scenario["analysts"])
    assert 0.4 * reserve <= audit["minutes"] <= reserve
    assert audit["not_covered"] <= 0.015 * audit["covered"]


@pytest.mark.slow
def test_weights_estimate_the_missed_positives_and_the_labels_alone_do_not():
    day = arrivals_on(pd.DatetimeIndex([MON] * 400), seed=0)
    workload = Workload(day, PLAIN | {"capacity": {"cases": 100}})
    found = pd.DataFrame(missed_positives(workload, seed, share=0.4) for seed in range(25))
    errors = (found.mean() - found["true"].mean()).abs() / found.sem().clip(lower=1e-9)
    assert errors["weighted"] < 3
    assert errors["naive"] > 20


class TestBundlesOfWhichPartCanWait:
    # Twenty customers, each with a case that expires tonight and one that does not.
    DAY = HUNDRED[:40].assign(customer=[f"k{k // 2}" for k in range(40)], due=[0, 1] * 20, date=MON)
    SCENARIO = PLAIN | {
        "handling_minutes": 10,
        "capacity": {"minutes": 100},
        "bundle": {"by": "customer", "extra_minutes": 0.5},
        "backlog": {"days": "due"},
    }

    def plan(self, seed=0):
        return planner.plan(self.DAY, self.SCENARIO | {"audit": {"share": 0.4, "seed": seed}})

    @pytest.mark.slow
    def test_each_expiring_member_is_drawn_as_often_as_is_stated(self):
        plans = [self.plan(seed) for seed in range(40)]
        # 60 minutes take four bundles, and the other 40 four of the sixteen that then expire.
        stated = [1] * 8 + [4 / 16, 0] * 16
        for plan in plans:
            assert list(plan.decisions["inclusion_probability"]) == stated
            assert (plan.summary["minutes"], plan.summary["audit"]["not_covered"]) == (100, 0)
        seen = np.mean([plan.decisions["action"] == "review" for plan in plans], axis=0)
        assert not seen[9::2].any()
        assert np.abs(seen[8::2] - 1 / 4).max() < 3 * (1 / 4 * 3 / 4 / len(plans)) ** 0.5

    def test_a_replan_and_a_check_take_the_sample_as_it_was_drawn(self, saved):
        morning = self.plan()
        noon = planner.replan(saved(morning), done=listing([min(sample_of(morning))]))
        for name in ("action", "minutes", "inclusion_probability"):
            assert noon.decisions[name].equals(morning.decisions[name])
        other_draw = self.SCENARIO | {"audit": {"share": 0.4, "seed": 5}}
        assert planner.check(morning.queue, other_draw, cases=self.DAY).summary["feasible"]


def test_a_simple_policy_pays_for_the_same_sample():
    plan = planner.plan(HUNDRED, PLAIN | {"capacity": {"cases": 20}, "audit": {"share": 0.1}})
    drawn = HUNDRED[HUNDRED["case_id"].isin(sample_of(plan))]["amount"].sum()
    rival = plan.summary["baselines"]["top_value"]
    assert (rival["reviews"], rival["plan_gain"]) == (20, 0)
    assert rival["expected_saving"] == (sum(range(983, 1001)) + drawn) / 2


def test_a_rule_with_cases_of_its_own_pays_for_a_sample_of_what_it_passes():
    scenario = load_scenario(PLAIN | {"capacity": {"cases": 20}, "audit": {"share": 0.1}})
    problem = Day(load_cases(HUNDRED, scenario).data, scenario).problem()
    made = under_audit(problem)(Ranked(lambda rest: -rest.costs.miss))
    assert list(made.plan.sample.inclusion) == [2 / 82] * 82 + [1] * 18
    assert len(made.reviewed) == 20


@pytest.mark.parametrize("seed", [*range(12), 43, 109, 121])
def test_no_simple_policy_is_beyond_the_bound_of_a_plan_or_a_replan(seed, saved):
    day, scenario = any_day(seed, size=16)
    scenario["audit"] = {"share": [0.1, 0.3][seed % 2]}
    scenario["bundle"] = {"by": "customer", "extra_minutes": 0.3}
    if seed % 3:
        scenario["backlog"] = {"days": "0 if effort > 7 else 2"}
    morning = planner.plan(day[:12], scenario)
    done = listing(morning.queue["case_id"][:1])
    noon = planner.replan(saved(morning), done=done, cases=day[12:], stability=0.3)
    for summary in (morning.summary, noon.summary):
        for rival in summary["baselines"].values():
            if not rival["shortfall"]:
                saving = rival["expected_saving"] + rival.get("expected_later", 0)
                assert saving <= summary["saving_bound"] + 1e-6 or not summary["rules_met"]
    assert planner.explain(saved(noon), day["case_id"][0]).summary["reason"]


class TestReplan:
    @pytest.fixture
    def morning(self):
        team = [{"name": "ana", "cases": 10}, {"name": "ben", "cases": 10}]
        return planner.plan(HUNDRED, PLAIN | {"analysts": team, "audit": {"share": 0.2, "seed": 2}})

    def test_the_sample_and_its_chances_are_kept(self, morning, saved):
        done = listing(["c00", max(sample_of(morning))])
        noon = planner.replan(saved(morning), done=done)
        later = planner.replan(saved(noon))
        for plan in (noon, later):
            assert assignment_of(plan) == assignment_of(morning)
            assert plan.decisions["inclusion_probability"].equals(
                morning.decisions["inclusion_probability"]
            )

    def test_the_sample_outlasts_its_analyst(self, morning, saved):
        (auditor,) = {queues(morning)[case] for case in sample_of(morning)}
        noon = planner.replan(saved(morning), absent=auditor, stability=0)
        assert sample_of(noon) == sample_of(morning)
        assert list(noon.decisions["inclusion_probability"]) == [1] * 6 + [0] * 10 + [4 / 84] * 84

    def test_a_drawn_case_that_the_plan_now_wants_stands_only_for_itself(self, morning, saved):
        wanted = min(sample_of(morning))
        rule = {"name": "now", "where": f"case_id == '{wanted}'", "review": "all"}
        noon = planner.replan(saved(morning), overrides={"rules": [rule]})
        assert sample_of(noon) == sample_of(morning) - {wanted}
        assert column(noon.decisions, "inclusion_probability")[wanted] == 1

    def test_a_sample_that_is_cut_short_has_smaller_chances(self, morning, saved):
        noon = planner.replan(saved(morning), left=0.1)
        assert len(sample_of(noon)) == 2
        assert noon.decisions["inclusion_probability"].iloc[-1] == pytest.approx(2 / 84)


def test_a_day_without_cases_draws_nothing():
    cases = pd.DataFrame({"case_id": ["a"], "score": [0.5], "date": ["2027-01-04"]})
    scenario = {
        "probability": "score",
        "costs": {"miss": 100},
        "handling_minutes": "10 + score",
        "analysts": [{"name": "ana", "minutes": 60}],
        "audit": {"share": 0.2},
    }
    monday = planner.plan(cases, scenario)
    assert planner.plan(cases[:0], carry=monday, done="all").reviews == 0


def test_a_drawn_bundle_stays_whole_though_the_rest_of_the_day_has_no_room_for_it():
    cases = pd.DataFrame(
        {"case_id": list("abcd"), "score": [0, 0, 0, 0.9], "owner": list("kkkm"), "amount": 100}
    )
    scenario = {
        "probability": "score",
        "costs": {"miss": "amount", "review": 1},
        "handling_minutes": 10,
        "analysts": [{"name": "ana", "minutes": 33}],
        "bundle": {"by": "owner", "extra_minutes": 0.5},
        "audit": {"share": 0.7},
    }
    queue = planner.plan(cases, scenario).queue
    assert (len(queue), queue["minutes"].sum()) == (4, 10 + 5 + 5 + 10)
