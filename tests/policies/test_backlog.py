import datetime
import itertools
import random

import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks.week import RIVALS, Month
from tests.small_days import (
    FRI,
    MON,
    NEXT_MON,
    PLAIN,
    SAT,
    THU,
    TUE,
    WED,
    WEEKDAYS,
    cases,
    column,
    listing,
    queues,
)

MANDATE = {"rules": [{"name": "must", "where": "must", "review": "all"}]}


def daily(reviews, **backlog):
    capacity = {"capacity": {"cases": dict.fromkeys(WEEKDAYS, reviews)}}
    return PLAIN | capacity | ({"backlog": backlog} if backlog else {})


@pytest.mark.parametrize("seed", range(8))
def test_a_case_is_open_for_its_working_days_and_decays_by_the_calendar(seed):
    rng = random.Random(seed)
    working = rng.sample([*WEEKDAYS, "sat", "sun"], rng.randint(1, 6))
    today = datetime.date(2027, 1, 11) + datetime.timedelta(rng.randrange(7))
    terms = list(itertools.product(range(15), range(5)))
    day = cases(
        {f"{age} {due}": 100 for age, due in terms},
        date=[today - datetime.timedelta(age) for age, _ in terms],
        due=[due for _, due in terms],
    )
    scenario = PLAIN | {
        "costs": {"miss": "amount", "review": 1000},
        "capacity": {"cases": dict.fromkeys(working, 99)},
        "backlog": {"days": "due"},
    }

    def working_days_left(age, due):
        later = (today + datetime.timedelta(step) for step in range(1 - age, 60))
        open_on = [date for date in later if date.strftime("%a").lower() in working][:due]
        if age == 0 or (open_on and open_on[-1] >= today):
            return sum(date > today for date in open_on)
        return None

    left = {f"{age} {due}": working_days_left(age, due) for age, due in terms}
    expected = {case: days for case, days in left.items() if days is not None}
    assert column(planner.plan(day, scenario).backlog, "days_left") == expected


def test_decay_takes_from_the_benefit_and_not_from_the_cost():
    day = cases({"old": 1000, "new": 1000}, date=[FRI, NEXT_MON])
    scenario = daily(2, days=1, decay=0.1) | {"costs": {"miss": "amount", "review": 7}}
    savings = column(planner.plan(day, scenario).queue, "expected_saving")
    assert savings == pytest.approx({"new": 493, "old": 500 * 0.9**3 - 7})


def test_a_larger_case_waits_when_tomorrow_has_room_and_not_when_it_has_none():
    day = cases({"large": 1000, "urgent": 800}, date=NEXT_MON, due=[1, 0])
    scenario = daily(1, days="due")

    def plan(usual_amount):
        past = cases(dict.fromkeys("abcdefgh", usual_amount), date=[MON, TUE, WED, THU] * 2, due=0)
        return planner.plan(day, scenario, history=past.assign(label=[0] * 4 + [1] * 4))

    quiet, busy = plan(10), plan(5000)
    assert (set(queues(quiet)), set(queues(busy))) == ({"urgent"}, {"large"})
    assert column(quiet.backlog, "fate") == {"large": "carried"}
    assert column(busy.backlog, "fate") == {"urgent": "expires"}
    assert quiet.summary["expected_saving"] == pytest.approx(400)
    assert quiet.summary["objective"]["name"] == "saving_today_and_later"
    assert quiet.summary["saving_bound"] >= quiet.summary["objective"]["value"] > 400


@pytest.mark.parametrize("seed", range(4))
def test_no_mandatory_case_expires_if_any_schedule_would_have_saved_it(seed, saved):
    rng, dates = random.Random(seed), [MON, TUE, WED, THU]
    week = cases(
        {f"c{number}": rng.choice([1, 1000]) for number in range(14)},
        day=[*range(4), *(rng.choice([0, 0, 1, 2]) for _ in range(10))],
        must=[rng.random() < 0.6 for _ in range(14)],
    )
    week["due"] = [rng.randint(0, 3 - day) for day in week["day"]]
    blocking = {"auto_block": "must", "costs": {"miss": "amount", "false_block": 5}}
    scenario = daily(2, days="due", decay=0.2) | MANDATE | (blocking if seed % 2 else {})
    reviewed, earlier = set(), {}
    for day, date in enumerate(dates):
        plan = planner.plan(week[week["day"] == day].assign(date=date), scenario, **earlier)
        reviewed |= queues(plan).keys()
        earlier = {"carry": saved(plan), "done": "all"}

    must = week[week["must"]]
    windows = ([None, *range(case.day, case.day + case.due + 1)] for case in must.itertuples())
    loads = {(0, 0, 0, 0)}
    for window in windows:
        grown = (
            tuple(n + (d == day) for d, n in enumerate(load)) for load in loads for day in window
        )
        loads = {load for load in grown if max(load) <= 2}
    assert len(reviewed & set(must["case_id"])) == max(map(sum, loads))


def test_a_mandatory_case_that_can_wait_is_postponed_and_one_that_cannot_is_short():
    day = cases({"a": 1, "b": 900, "c": 5}, date=MON, must=True, due=[0, 2, 0])
    scenario = daily(2, days="due") | MANDATE
    plan = planner.plan(day, scenario)
    assert plan.summary["rules_met"]
    assert column(plan.decisions, "reason")["b"] == "postponed"
    short = planner.plan(day, scenario | {"capacity": {"cases": 1}})
    assert column(short.decisions, "reason") == {"a": "overflow", "b": "postponed", "c": "required"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("review_cost", [0, 10_000])
def test_a_large_team_overloaded_with_mandatory_cases_does_those_due_first(seed, review_cost):
    rng = np.random.default_rng(seed)
    day = cases(dict(enumerate(rng.lognormal(5, 1.5, 900))), date=MON, must=True)
    day = day.assign(effort=rng.uniform(10, 60, 900), due=rng.choice(3, 900, p=[0.1, 0.1, 0.8]))
    speeds = {f"a{k}": rng.uniform(0.8, 1.3) for k in range(30)}
    team = [{"name": name, "minutes": 400, "speed": speed} for name, speed in speeds.items()]
    scenario = PLAIN | MANDATE | {"analysts": team, "handling_minutes": "effort"}
    scenario |= {"backlog": {"days": "due"}, "costs": PLAIN["costs"] | {"review": review_cost}}
    plan = planner.plan(day, scenario)

    assert plan.summary["rules_met"]
    is_reviewed = day["case_id"].astype(str).isin(plan.queue["case_id"])
    assert is_reviewed[day["due"] < 2].all()
    assert day["effort"][is_reviewed].sum() >= 0.96 * 400 * sum(speeds.values())
    idle = (400 - plan.queue.groupby("analyst")["minutes"].sum()) * pd.Series(speeds)
    assert idle.max() < day["effort"][~is_reviewed].min()


@pytest.mark.parametrize(
    ("team", "decay", "history"), [("pooled", 0.03, True), ("pooled", 0, False)]
)
def test_looking_ahead_beats_every_rival_over_a_fortnight(team, decay, history):
    month = Month.drawn(0, team, decay, length=14)
    saving = month.saving(history=history)
    assert all(saving > month.saving(rival) for rival in RIVALS.values())
    assert saving <= month.best_knowing_all()


class TestCarry:
    monday = cases({"a": 800, "b": 600, "c": 400, "d": 200})
    tuesday = cases({"e": 500, "f": 10})

    def test_a_backlog_brings_in_all_that_is_open(self, saved):
        first = planner.plan(self.monday.assign(date=MON), daily(2, days=1))
        second = planner.plan(self.tuesday.assign(date=TUE), carry=saved(first), done=listing("a"))
        assert sorted(second.decisions["case_id"]) == list("bcdef")
        assert second.summary["carry"]["unfinished"] == 1
        third = planner.plan(cases({}), carry=saved(second), done=listing("b"))
        assert third.summary["date"] == WED
        assert sorted(third.decisions["case_id"]) == list("ef")
        assert third.summary["carry"]["expired"] == 2

    @pytest.mark.parametrize(
        ("first", "second"), [*itertools.product([{}, {"date": MON}], [{}, {"date": TUE}])]
    )
    def test_without_a_backlog_only_unfinished_reviews_come(self, saved, first, second):
        scenario = PLAIN | {"capacity": {"cases": 2}}
        plan = planner.plan(self.monday.assign(**first), scenario)
        later = planner.plan(self.tuesday.assign(**second), carry=saved(plan), done=listing("a"))
        assert sorted(later.decisions["case_id"]) == list("bef")
        assert set(queues(planner.replan(saved(later)))) == {"b", "e"}

    def test_without_done_nothing_is_lost_and_the_plan_says_so(self, saved):
        plan = planner.plan(self.monday.assign(date=MON), daily(2))
        noon = planner.replan(saved(plan), done=listing("b"))
        later = planner.plan(self.tuesday, carry=saved(noon))
        assert set(queues(later)) == {"a", "e"}
        assert "Without `done`, all 1 open" in later.summary["warnings"][0]

    def test_an_unfinished_review_stays_with_its_analyst(self, saved):
        team = [{"name": "ana", "cases": 1}, {"name": "ben", "cases": 1, "catch_rate": 0.99}]
        plan = planner.plan(self.monday.assign(date=MON), PLAIN | {"analysts": team})
        later = planner.plan(self.tuesday, carry=saved(plan), done=listing("a"))
        assert queues(later) == {"b": "ben", "e": "ana"}
        assert later.summary["carry"]["kept_with_analyst"] == 1

    def test_friday_is_carried_over_the_weekend_with_its_arrivals(self, saved):
        plan = planner.plan(self.monday.assign(date=FRI), daily(2, days=1))
        weekend = self.tuesday.assign(date=[SAT, NEXT_MON])
        later = planner.plan(weekend, carry=saved(plan), done="all")
        assert sorted(later.decisions["case_id"]) == list("cdef")

    def test_earlier_days_arrivals_are_remembered_without_a_history(self, saved):
        """Today alone would suggest that tomorrow is as busy, and review the larger case now."""
        scenario, earlier = daily(1, days="due"), {}
        for date in (MON, TUE, WED):
            plan = planner.plan(cases({date: 10}, date=date, due=0), scenario, **earlier)
            earlier = {"carry": saved(plan), "done": "all"}
        day = cases({"large": 1000, "urgent": 800}, date=THU, due=[1, 0])
        assert set(queues(planner.plan(day, scenario))) == {"large"}
        assert set(queues(planner.plan(day, **earlier))) == {"urgent"}

    def test_one_file_may_hold_every_day(self, saved):
        week = pd.concat([self.monday.assign(date=MON), self.tuesday.assign(date=TUE)])
        plan = planner.plan(week, daily(2, days=3), date=MON)
        later = planner.plan(week, carry=saved(plan), done="all")
        assert sorted(later.decisions["case_id"]) == list("cdef")

    def test_a_mandatory_review_that_was_left_undone_does_not_expire_in_silence(self, saved):
        day = self.monday.assign(date=MON, must=[False, False, False, True])
        plan = planner.plan(day, daily(2, days=0) | MANDATE)
        later = planner.plan(self.tuesday.assign(must=False), carry=saved(plan), done=listing("a"))
        assert later.summary["warnings"] == [
            "Mandatory cases have expired unreviewed: 1, such as 'd'."
        ]

    @pytest.mark.parametrize(
        ("arrivals", "options", "message"),
        [
            (tuesday.assign(date=MON), {}, "cannot be carried into"),
            (monday[:1].assign(date=TUE), {}, "already in the earlier run"),
            (tuesday, {"done": listing("e")}, "'e' is not among the day's cases"),
            (tuesday, {"carry": None, "done": listing("a")}, "Name that run with `carry`"),
        ],
    )
    def test_bad_input_is_named(self, saved, arrivals, options, message):
        folder = saved(planner.plan(self.monday.assign(date=MON), daily(2)))
        with pytest.raises(planner.InputError, match=message):
            planner.plan(arrivals, daily(2), **{"carry": folder} | options)


def test_rules_that_clash_are_reported_at_once_and_not_postponed():
    cases = pd.DataFrame({"case_id": ["a"], "score": [0.5], "date": "2027-01-11"})
    rules = [{"name": "all", "review": "all"}, {"name": "none", "review": "none"}]
    scenario = {
        "probability": "score",
        "costs": {"miss": 9},
        "backlog": {"days": 3},
        "rules": rules,
    }
    result = planner.plan(cases, scenario)
    assert (result.summary["status"], result.decisions["reason"].tolist()) == (
        "short",
        ["overflow"],
    )
