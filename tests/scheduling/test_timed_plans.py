"""Timed plans against the independent checker, and against brute force on small days."""

import datetime as dt
import math
from functools import cache

import numpy as np
import pandas as pd
import pytest

import planner
from tests.live_checker import World


def one_day(seed, count=260):
    """The busiest local day of a random world."""
    world = World.random(seed, count)
    world.scenario.pop("actual_minutes", None)
    days = pd.to_datetime(world.cases["date"]).dt.tz_convert(world.zone).dt.date
    day = days.mode()[0]
    return World(world.cases[days == day].drop(columns="label"), world.scenario), day


def checked_saving(world, result, day):
    rows = result.decisions
    rows = rows.assign(action=rows["action"].mask(rows["reason"] == "expired", "expired"))
    return world.check(rows[rows["action"] != "pass"], day)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 3, 5, 11, 18])
def test_a_plan_can_be_kept_and_so_can_its_replan(seed, tmp_path):
    world, day = one_day(seed, 100)
    plan = planner.plan(world.cases, world.scenario)
    assert checked_saving(world, plan, day) == pytest.approx(plan.expected_saving)
    live = plan.versus["live"]
    assert (-plan.shortfall, plan.expected_saving + 1e-9) >= (-live.shortfall, live.expected_saving)
    assert plan.saving_bound >= plan.expected_saving

    plan.save(tmp_path / "run")
    pd.testing.assert_frame_equal(planner.load_run(tmp_path / "run").queue, plan.queue)
    check = planner.check(tmp_path / "run" / "queue.csv", world.scenario, cases=world.cases)
    assert check.expected_saving == pytest.approx(plan.expected_saving)
    assert {fault.kind for fault in check.faults} <= (set() if plan.rules_met else {"rule"})

    if len(queue := plan.queue):
        now = queue["end"].sort_values().iloc[len(queue) // 3]
        done = queue["case_id"][queue["end"] <= now].tolist()[1:]
        later = planner.replan(tmp_path / "run", done=done, now=now)
        assert checked_saving(world, later, day) == pytest.approx(later.expected_saving)
        begun = later.queue[later.queue["start"] < now][["case_id", "analyst", "start", "end"]]
        assert len(begun.merge(queue)) == (begun["end"] > now).sum() == len(begun)


def best_by_brute_force(cases, shifts, limit):
    """Over every assignment and order: the most required reviews, and then the most saving."""
    rows = list(cases.itertuples())

    @cache
    def rest(left, analyst, free, minutes):
        if analyst == len(shifts):
            lost = [rows[at] for at in left if rows[at].must]
            return -len(lost), -sum(3 + 2 * (1 - case.score) for case in lost)
        found = [rest(left, analyst + 1, 0, 0)]
        for at in left:
            case = rows[at]
            for first, last in shifts[analyst]:
                end = max(free, case.minute, first) + case.effort
                if end <= min(last, case.minute + case.wait) and minutes + case.effort <= limit:
                    met, saving = rest(left - {at}, analyst, end, minutes + case.effort)
                    found.append((met, saving + case.score * case.amount - 2 * (1 - case.score)))
        return max(found)

    return rest(frozenset(range(len(rows))), 0, 0, 0)


@pytest.mark.parametrize("seed", range(16))
def test_small_days_get_the_best_schedule_and_a_true_bound(seed):
    rng, count = np.random.default_rng(seed), 8
    cases = pd.DataFrame(
        {
            "case_id": np.arange(count),
            "minute": rng.integers(500, 640, count),
            "score": rng.random(count).round(2),
            "amount": rng.integers(1, 100, count),
            "effort": rng.integers(10, 45, count),
            "wait": rng.choice([40, 70, 200] if seed % 2 else [70], count),
            "must": 1 * (rng.random(count) < 0.25),
        }
    )
    cases["date"] = pd.Timestamp("2027-01-04") + pd.to_timedelta(cases["minute"], "min")
    limit = 70 if seed % 4 > 1 else None
    shifts = {"09:00-10:00, 10:20-11:00": [(540, 600), (620, 660)], "09:30-11:00": [(570, 660)]}
    scenario = DAY | {
        "handling_minutes": "effort",
        "deadline": {"minutes": "wait"},
        "analysts": [
            {"name": f"a{at}", "shift": shift, "minutes": limit} for at, shift in enumerate(shifts)
        ],
        "rules": [{"name": "must", "where": "must == 1", "review": "all"}],
    }
    met, saving = best_by_brute_force(cases, list(shifts.values()), limit or math.inf)
    plan = planner.plan(cases, scenario, gap=0)
    assert (plan.shortfall, plan.expected_saving) == (-met, pytest.approx(saving))
    assert plan.saving_bound >= saving - 1e-6


def test_a_bundle_that_fits_only_back_to_back_is_planned_so():
    cases = arriving("09:00", "09:00", "09:00").assign(card="x")
    plan = planner.plan(cases, DAY | {"bundle": {"by": "card", "extra_minutes": 0.5}})
    assert plan.queue["minutes"].tolist() == [30, 15, 15]
    assert plan.saving_bound == pytest.approx(3 * 49)


def test_a_replan_moves_only_the_reviews_of_whoever_has_gone():
    team = {"analysts": [{"name": "ana", "count": 3, "shift": "08:00-16:00"}]}
    plan = planner.plan(arriving(*["09:00"] * 5, amount=[10, 20, 30, 40, 50]), DAY | team)
    later = planner.replan(plan, absent=["ana-1"], stability=1)
    assert (later.reviews, later.moved) == (4, 0)


DAY = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 0, "false_alarm": 2, "expiry": 3},
    "handling_minutes": 30,
    "deadline": {"minutes": 60},
    "analysts": [{"name": "ana", "shift": "08:00-16:00"}],
}
LARGE = {"rules": [{"name": "large", "where": "amount > 500", "review": "all"}]}


def arriving(*times, amount=100, day="2027-01-04", ids="abcdef"):
    dates = [f"{day} {time}" for time in times]
    return pd.DataFrame(
        {"case_id": [*ids[: len(times)]], "date": dates, "score": 0.5, "amount": amount}
    )


def starts(result):
    return dict(
        zip(result.queue["case_id"], result.queue["start"].dt.strftime("%d %H:%M"), strict=True)
    )


def test_a_required_case_that_nobody_can_reach_expires_and_is_named():
    plan = planner.plan(arriving("09:00", "19:20", "19:30", amount=[100, 900, 100]), DAY | LARGE)
    assert plan.decisions["reason"].tolist() == ["worth_reviewing", "expired", "unreachable"]
    assert plan.expected_saving == plan.saving_bound == (50 - 1) - (3 + 1)
    assert plan.timing.expired == ["b"] and not plan.rules_met
    assert planner.explain(plan, "a").end == "2027-01-04 09:30:00"
    assert planner.explain(plan, "b").expected_saving == -4


def test_now_leaves_only_what_can_still_be_reached():
    cases = arriving("09:00", "09:45")
    assert starts(planner.plan(cases, DAY, now="9:50")) == {"b": "04 09:50"}
    assert starts(planner.plan(cases, DAY, now=dt.time(15))) == {}


def test_a_new_arrival_shows_that_it_is_at_least_that_late():
    plan, new = planner.plan(arriving("09:00", "09:10"), DAY), arriving("11:00", ids="x")
    for done in None, ["a"]:
        later = planner.replan(plan, cases=new, done=done)
        assert later.timing.now == "2027-01-04 11:00:00"
        assert starts(later) == {"x": "04 11:00"}


def test_a_night_shift_keeps_its_limit_and_its_time_across_a_carry(tmp_path):
    night = DAY | {"analysts": [{"name": "ana", "shift": "22:00-06:00", "cases": 3}]}
    first = planner.plan(arriving("23:50", "23:55", amount=[200, 100]), night)
    assert starts(first) == {"a": "04 23:50", "b": "05 00:20"}
    new = arriving("00:00", "03:00", amount=[90, 80], day="2027-01-05", ids="xy")
    planner.plan(new, carry=first, done=["a"]).save(tmp_path / "run")
    # Only one of b and x fits after a, and the shift has room for two more.
    assert starts(planner.replan(tmp_path / "run")) == {"b": "05 00:20", "y": "05 03:00"}


def test_a_late_case_goes_to_tomorrows_shift_and_is_carried_there():
    scenario = DAY | {"deadline": {"minutes": 720}}
    first = planner.plan(arriving("09:00", "21:00"), scenario)
    assert starts(first) == {"a": "04 09:00", "b": "05 08:00"}
    second = planner.plan(arriving("08:10", day="2027-01-05", ids="x"), carry=first)
    assert starts(second) == {"b": "05 08:00", "x": "05 08:30"}
    assert second.carry.expired_unfinished == 1


@pytest.mark.parametrize(
    ("times", "faults"),
    [
        (["15:00", "15:30"], []),
        (["14:50", "15:30"], ["arrival"]),
        (["15:00", "15:20"], ["overlap"]),
        (["15:00", "15:35"], ["shift"]),
        (["15:40", "15:10"], ["deadline", "shift"]),
    ],
)
def test_check_judges_the_times_that_a_queue_gives(times, faults):
    queue = arriving(*times).rename(columns={"date": "start"})
    check = planner.check(queue, DAY, cases=arriving("15:00", "15:10"))
    assert [fault.name for fault in check.faults] == faults


@pytest.mark.parametrize(("third", "verdict"), [("09:30", "feasible"), ("09:29", "infeasible")])
def test_check_finds_times_for_a_queue_or_proves_that_there_are_none(third, verdict):
    cases = arriving("09:00", "09:00", third)
    assert planner.check(cases[["case_id"]], DAY, cases=cases).verdict == verdict


def test_what_knows_no_clock_stops_and_says_so(tmp_path):
    cases = arriving("09:00")
    calls = [
        lambda: planner.plan(cases, DAY, solver="highs"),
        lambda: planner.plan(cases, DAY, policy="top_score"),
        lambda: planner.plan(cases, DAY, export=tmp_path / "model.lp"),
        lambda: planner.plan(cases, DAY | {"deadline": None}, now="10:00"),
        lambda: planner.replan(planner.plan(cases, DAY), left=0.5),
        lambda: planner.replan(planner.plan(cases, DAY | {"deadline": None}), DAY),
        lambda: planner.plan(cases, DAY | {"deadline": None}, policy="live"),
        lambda: planner.compare(cases, [DAY, DAY | {"name": "other", "deadline": None}]),
    ]
    for call in calls:
        with pytest.raises(planner.InputError, match="`deadline`"):
            call()


def test_the_policy_live_issues_the_queue_of_that_baseline(tmp_path):
    cases = arriving("09:00", "09:01", "09:02", "09:03", "09:40")
    plan = planner.plan(cases, DAY, policy="live")
    baselines = planner.plan(cases, DAY).baselines.set_index("policy")
    assert plan.expected_saving == baselines.loc["live", "expected_saving"] > 0
    plan.save(tmp_path / "run")
    assert planner.replan(tmp_path / "run", now="09:30").policy == "live"


@pytest.mark.parametrize("earlier_days", ["none", "in the file", "carried"])
def test_no_later_arrival_changes_what_live_has_issued(earlier_days, tmp_path):
    hours = np.tile(np.arange(9, 17, 0.25), 2) + np.repeat([0, 24], 32)
    times = pd.Timestamp("2027-01-03") + pd.to_timedelta(hours, "h")
    cases = pd.DataFrame({"case_id": range(64), "date": times, "score": 0.5, "amount": hours % 24})
    scenario, carry = DAY | {"analysts": [], "capacity": {"cases": 8}}, {}
    if earlier_days == "carried":
        planner.plan(cases[:32], scenario).save(tmp_path / "run", report=False)
        carry = {"carry": tmp_path / "run", "done": "all"}
    first = 0 if earlier_days == "in the file" else 32
    whole, morning = (
        planner.plan(cases[first:end], scenario, policy="live", date="2027-01-04", **carry)
        for end in (64, 44)
    )
    before_noon = whole.queue["case_id"][whole.queue["start"] < "2027-01-04 12:00"]
    assert set(before_noon) == set(morning.queue["case_id"])
    assert len(before_noon) == (8 if earlier_days == "none" else 0)
    assert any("no earlier days" in each for each in whole.warnings) == (earlier_days == "none")


def test_a_plan_follows_a_live_policy_of_ones_own():
    class WhenIdle(planner.LivePolicy):
        def holds(self, case, queue):
            return not queue.under_way

    plan = planner.plan(arriving("09:00", "09:10", "10:00"), DAY, policy=WhenIdle())
    assert plan.queue["start"].dt.strftime("%H:%M").tolist() == ["09:00", "10:00"]


@pytest.mark.parametrize("policy", ["optimal", "live"])
def test_a_review_that_is_under_way_keeps_its_analyst_and_its_times(policy):
    scenario = DAY | {"deadline": {"minutes": 40}}
    plan = planner.plan(arriving("09:00"), scenario, policy=policy)
    urgent = arriving("09:05", "09:20", amount=[9000, 500], ids="yz")
    later = planner.replan(plan, cases=urgent, now="09:20")
    assert starts(later) == {"a": "04 09:00", "z": "04 09:30"}
    assert (later.done, later.kept, later.expected_saving) == (0, 1, 49 + 249)
    assert starts(planner.replan(later, now="09:25")) == starts(later)
    assert starts(planner.replan(plan, now="09:20", absent="ana")) == {}


def test_live_holds_no_more_than_the_work_that_is_done_has_left_room_for():
    scenario = DAY | {"capacity": {"cases": 2}}
    plan = planner.plan(arriving("09:00", "11:00", "13:00"), scenario, policy="live")
    later = planner.replan(plan, done=["a"], now="10:00")
    assert (starts(later), later.timing.expired) == ({"b": "04 11:00"}, [])


def test_an_analyst_who_is_behind_starts_again_in_the_same_order():
    plan = planner.plan(arriving("09:00", "09:25"), DAY | {"deadline": {"minutes": 240}})
    assert starts(planner.replan(plan, now="09:40")) == {"a": "04 09:40", "b": "04 10:10"}
    assert starts(planner.replan(plan, now="09:40", done=["a"])) == {"b": "04 09:30"}


def test_without_a_deadline_a_plan_keeps_to_the_length_of_a_shift():
    short = {"deadline": None, "analysts": [{"name": "ana", "shift": "08:00-08:40, 09:00-09:30"}]}
    assert planner.plan(arriving(*["19:00"] * 4), DAY | short).minutes == 60


def test_results_charge_for_a_required_case_that_expired():
    plan = planner.plan(arriving("09:00", "19:20", amount=[100, 900]), DAY | LARGE)
    assert planner.results(plan, labels={"a": 1, "b": 0}, done="all").realised_saving == 100 - 5
