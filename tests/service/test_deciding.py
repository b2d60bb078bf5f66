"""The service decides as the commands do."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import planner
from planner import examples
from planner.core.randomisation import arm_on, held_out
from planner.core.scope import Scope
from planner.core.timetable import Timetable
from planner.service.desks import by_day
from planner.service.desks.worth import DailyWorth, LoneDailyWorth
from planner.service.forecast import QueueForecast
from planner.service.records import Case
from planner.solver import solve
from tests.service.support import DAILY, LIVE, case, cases, logged, work_all

either = pytest.mark.parametrize("base", [DAILY, LIVE], ids=["daily", "deadline"])


@pytest.fixture(scope="module")
def backtested():
    orders = pd.read_csv(examples.ORDERS)
    orders = orders[orders["paid_at"].between("2026-12-15T05", "2026-12-18T17")].copy()
    orders["customer"] = [f"k{number % 40}" for number in range(len(orders))]
    more = {
        "analysts.early.minutes": 200,
        "audit.share": 0.1,
        "bundle": {"by": "customer", "extra_minutes": 0.5},
        "rules": [{"where": "amount < 60", "at_most": 2}],
    }
    scenario = planner.load_scenario(examples.SCENARIOS / "orders_live.yaml", more)
    log = planner.backtest(orders, scenario, start="2026-12-17", refit=1).logs["live"].table()
    log["at"] = log["time"].map(pd.Timestamp.timestamp)
    return orders, scenario, log


@pytest.mark.slow
def test_a_history_under_a_simulated_clock_is_decided_as_in_the_backtest(start, clock, backtested):
    """Two servers take turns, and one is started afresh now and then."""
    orders, scenario, log = backtested
    is_earlier = orders["paid_at"] < "2026-12-17T05"
    rows = {
        row["case_id"]: row for row in orders[~is_earlier].drop(columns="label").to_dict("records")
    }

    clock.now = log["at"].min()
    history = "earlier.csv", orders[is_earlier].to_csv(index=False).encode()
    servers, actions, taken = [start(scenario, history=history), start()], {}, []
    days = [None, None]
    turns = log[log["event"].isin(["finished", "arrived", "started"])]
    turns = turns.assign(turn=turns["event"].map({"finished": 0, "arrived": 1, "started": 2}))
    for step, event in enumerate(turns.sort_values(["at", "turn"], kind="stable").itertuples()):
        clock.now = event.at
        if step % 300 == 299:
            servers[0] = start()
        service = servers[step % 2]
        if event.time.date() != days[step % 2]:
            service.upkeep.run()  # It tunes the policy on the day that has ended.
            days[step % 2] = event.time.date()
        if event.event == "arrived":
            actions[event.case_id] = service.intake([rows[event.case_id]])[0].action
        elif event.event == "started":
            taken.append((event.case_id, service.next(event.analyst).case_id))
        else:
            service.outcome(event.case_id, event.analyst, "negative")
    clock.wait(days=1)

    def ids(event):
        return set(log["case_id"][log["event"] == event])

    assert len(taken) > 40 and all(theirs == ours for theirs, ours in taken)
    assert {key for key, action in actions.items() if action == "review"} == ids("held")
    assert set(logged(service, "expired")) == ids("expired")


def test_a_day_is_worked_as_plan_has_it(start):
    day = pd.read_csv(examples.CARD_CASES).drop(columns="date").head(400)
    planned = planner.plan(day, examples.CARD_SCENARIO).queue
    service = start(planner.load_scenario(examples.CARD_SCENARIO))
    answers = service.intake(service.read_upload("day.csv", day.to_csv(index=False).encode()))
    assert {each.case_id for each in answers if each.action == "review"} == set(planned["case_id"])
    for analyst, queue in planned.groupby("analyst"):
        assert work_all(service, analyst) == queue["case_id"].tolist()


def test_a_better_arrival_takes_the_room_and_unfinished_reviews_carry_over(start, clock):
    service = start(DAILY)
    assert [each.action for each in service.intake(cases(40, 30, 20, 10))] == [
        *["review"] * 3,
        "pass",
    ]
    service.mark_absent("bo", True, "lead")
    service.intake([case(5, 500)])
    service.outcome(service.next("ana").case_id, "ana", "positive")
    today = service.today()
    assert (today.done, today.open, today.at_risk, today.expected_saving) == (1, 3, 2, 249 + 19)
    clock.wait(days=1)
    states = [service.case(f"c{number}").state for number in range(1, 6)]
    assert states == ["open", "passed", "passed", "passed", "done"]
    assert logged(service, "passed") == ["c2", "c3"]
    assert not any(load.absent or load.minutes for load in start().today().loads)


def test_a_backlog_waits_its_days_and_then_expires(start, clock):
    team = {"analysts": [{"name": "ana", "cases": 1}], "backlog": {"days": 1}}
    service = start(DAILY | team)
    answers = service.intake([*cases(300, 200, 100), case(4, 900, date="2027-01-01")])
    assert answers[2].due.isoformat() == "2027-01-13T00:00:00+00:00"
    assert (answers[3].reason, work_all(service, "ana")) == ("too_old", ["c1"])
    clock.wait(days=1)
    assert work_all(service, "ana") == ["c2"]
    clock.wait(days=1)
    assert logged(service, "expired") == ["c3"]


@either
def test_a_bundle_goes_to_one_analyst(start, base):
    team = [{"name": "ana", "minutes": 15}, {"name": "bo", "minutes": 0}]
    service = start(base | {"analysts": team, "bundle": {"by": "owner", "extra_minutes": 0.5}})
    service.intake([case(1, 300, owner="k1"), case(2, 100, owner="k2"), case(3, 200, owner="k1")])
    assert service.next("ana").case_id == "c1"
    assert (service.case("c3").state, work_all(start(), "ana")) == ("in_review", ["c1", "c3"])


@either
def test_asking_again_after_a_restart_gives_the_same_case_of_several(start, base):
    service = start(base)
    service.intake(cases(100, 200))
    for case_id in "c2", "c1":
        service.reassign(case_id, "ana", "lead")
    assert service.next("ana").case_id == start().next("ana").case_id == "c2"


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_case_is_worth_what_it_is_in_a_batch(seed):
    random = np.random.default_rng(seed)
    junior = {"name": "ana", "handles": "amount < 300", "catch_rate": 0.8}
    junior["escalates"] = {"to": "bo", "share": 0.2, "minutes": 5}
    more = {
        "analysts": [junior, {"name": "bo", "speed": 0.5, "handles": "channel == 'web'"}],
        "auto_block": "amount > 50",
        "costs": {"miss": "amount", "review": 4, "false_block": 90},
        "rules": [
            {"where": "amount > 400", "review": "all"},
            {"where": "amount < 30", "review": "none"},
        ][: seed + 1],
    }
    forecast = QueueForecast.of(planner.load_scenario(DAILY | more), None)
    timetable = Timetable(forecast.scenario, ["bo"] * (seed == 2))
    drawn = random.random(30), random.uniform(1, 500, 30), random.choice(["web", "app"], 30)
    rows = [
        case(number, float(amount), score=float(score), channel=str(channel))
        for number, (score, amount, channel) in enumerate(zip(*drawn, strict=True), 10)
    ]
    stored = [Case(*each, day=0, version=1) for each in forecast.reader.plain(rows, 0)]
    scope = Scope(forecast.reader.cases(stored), forecast.scenario)
    together = DailyWorth.of(scope, forecast.probability(scope.cases), timetable, 0)
    lone = LoneDailyWorth(timetable, None, 0)
    alone = [lone.of(forecast.reader.plain_cells(each)) for each in stored]
    np.testing.assert_allclose(np.hstack(alone), together)


def test_the_audit_is_drawn_once(start, clock):
    service = start(DAILY | {"analysts": [{"name": "ana", "cases": 10}], "audit": {"share": 0.2}})
    service.intake(cases(*range(100, 140)))
    service.next("ana")
    drawn = {each.case_id for each in service.queue() if each.reason == "audit"}
    service.intake([case(41, 900)])
    assert len(drawn) == 2 and drawn < set(work_all(start(), "ana"))
    chance = service.history().set_index("case_id")["inclusion_probability"]
    assert chance[list(drawn)].tolist() == [2 / 32] * 2 and chance["c41"] == 1


def test_the_audit_covers_later_arrivals_and_cases_that_lose_their_place(start, clock):
    service = start(DAILY | {"analysts": [{"name": "ana", "cases": 10}], "audit": {"share": 0.2}})
    service.intake(cases(*range(100, 140)))
    service.next("ana")
    service.intake([case(n, 900 if n < 48 else 50) for n in range(41, 101)])
    assert len(work_all(service, "ana")) == 10
    clock.wait(days=1)
    sample = [each.case_id for each in start().queue()]
    assert len(sample) == 2 and work_all(service, "ana") == sample
    # The first draw was 2 of 32. The second was of 53 later cases, and 7 that lost their place.
    history = service.history()
    assert Counter(history["inclusion_probability"]) == {1: 8, 2 / 32: 32, 2 / 60: 60}
    assert (1 / history["inclusion_probability"][history["label"].notna()]).sum() == 100
    assert service.results().audit.covered == 92


@pytest.mark.parametrize("more", [{}, {"backlog": {"days": 0}}], ids=["plain", "backlog"])
def test_a_weekends_samples_share_mondays_reserve(start, clock, more):
    weekdays = {"name": "ana", "cases": 30, "days_off": ["2027-01-16", "2027-01-17"]}
    clock.wait(days=4)
    service = start(DAILY | {"analysts": [weekdays], "audit": {"share": 0.2}} | more)
    for day in range(3):
        service.intake([case(f"{day}-{n}", 1) for n in range(20)])
        clock.wait(days=1)
    assert Counter(key[:2] for key in work_all(service, "ana")) == {"c0": 2, "c1": 2, "c2": 2}
    assert set(service.history()["inclusion_probability"]) == {2 / 20}


def test_a_sample_that_nobody_works_does_not_pile_up_or_pass_for_evidence(start, clock):
    service = start(DAILY | {"analysts": [{"name": "ana", "cases": 10}], "audit": {"share": 0.2}})
    for day in range(3):
        service.intake([case(f"{day}-{n}", 1) for n in range(20)])
        clock.wait(days=1)
    assert [each.case_id[:2] for each in service.queue() if each.analyst] == ["c2", "c2"]
    assert not service.history()["inclusion_probability"].any()


def test_a_chargeback_on_a_passed_case_is_no_part_of_the_sample(start, clock):
    service = start(DAILY)
    service.intake(cases(100, 1, 1))
    work_all(service, "ana")
    service.label([{"case_id": "c2", "label": 1}], "shop")
    assert service.history()["inclusion_probability"].tolist() == [1, 0, 0]


@either
def test_an_escalated_case_goes_to_the_senior_role(start, base):
    junior = {"name": "ana", "cases": 1, "escalates": {"to": "bo", "share": 0.1, "minutes": 5}}
    service = start(base | {"analysts": [junior, {"name": "bo", "minutes": 100}]})
    service.intake(cases(100, 200))
    service.reassign("c1", "ana", "lead")
    for _ in range(2):
        assert service.outcome("c1", "ana", "escalated").state == "open"
    for server in service, start():
        assert server.next("ana") is None
        given = server.next("bo")
        assert (given.case_id, given.reason, given.minutes) == ("c1", "escalated", 5)
    with pytest.raises(planner.InputError, match="no role to escalate to"):
        service.outcome("c1", "bo", "escalated")


@either
def test_a_holdout_passes_its_share(start, clock, base):
    roomy = {"analysts": [{"name": "ana"}], "handling_minutes": 0.1}
    service = start(base | roomy | {"experiment": {"holdout": 0.3}})
    answers = service.intake(cases(*[100] * 20))
    ids = [each.case_id for each in answers]
    out = held_out(ids, service.today().now.date(), service.scenario())
    assert [each.reason == "held_out" for each in answers] == out.tolist() and out.any()
    assert set(work_all(service, "ana")) == set(np.array(ids)[~out])
    clock.wait(days=1)
    assert service.history().set_index("case_id")["held_out"][ids].tolist() == out.tolist()
    with pytest.raises(planner.InputError, match="changed midway"):
        service.change_scenario(base | roomy | {"experiment": {"holdout": 0.1}}, "lead", "Less.")


@either
def test_each_day_follows_its_arm(start, clock, base):
    arms = {"arms": ["optimal", "age < 30"], "start": "2027-01-11"}
    service, followed = start(base | {"analysts": [{"name": "ana"}], "experiment": arms}), set()
    for week in range(2):
        service.intake([case(f"{week}old", 100, age=60), case(f"{week}new", 1, age=2)])
        followed.add(arm := arm_on(service.today().now.date(), service.scenario()))
        assert work_all(service, "ana") == [f"c{week}{'old' if arm == 'optimal' else 'new'}"]
        clock.wait(days=7)
    assert len(followed) == 2


@either
@pytest.mark.parametrize("second, after", [("optimal", "optimal"), ("age < 9", "age < 30")])
def test_no_untested_policy_follows_an_experiment(start, clock, base, second, after):
    arms = {"arms": ["age < 30", second], "start": "2027-01-11", "days": 2}
    service = start(base | {"analysts": [{"name": "ana"}], "experiment": arms})
    clock.wait(days=1)
    assert service.today().after_the_arms is None
    clock.wait(days=1)
    service.intake([case(1, 100, age=60), case(2, 1, age=20)])
    assert work_all(service, "ana") == ["c1" if after == "optimal" else "c2"]
    assert service.today().after_the_arms == after


def test_a_deadline_expires_a_case_with_its_best_unreviewed_action(start, clock):
    blocking = {"auto_block": True, "costs": {"miss": "amount", "false_block": 50}}
    service = start(LIVE | blocking)
    late = case(3, 100, date="2027-01-11T04:55:00-03:00")
    assert [each.action for each in service.intake([*cases(100, 40), late])] == [
        "review",
        "review",
        "block",
    ]
    clock.wait(minutes=61)
    expired = [(each.case_id, each.action) for each in start().events() if each.event == "expired"]
    assert expired == [("c1", "block"), ("c2", "pass")]


def test_an_analyst_does_not_wait_for_a_slow_plan(start, monkeypatch):
    """With no time at all the solver finds nothing, and a simple policy's plan stands in."""
    service = start(DAILY | {"handling_minutes": "5 + amount / 100"})
    service.intake(cases(*range(100, 110)))
    monkeypatch.setattr(by_day, "_QUICK_SECONDS", 1e-9)
    monkeypatch.setattr(solve, "_LAST_CHANCE", -1)
    late = start()
    assert late.next("ana") and late.today().is_stale
    monkeypatch.undo()
    late.upkeep.run()
    assert not late.today().is_stale


def test_a_score_is_calibrated_on_the_history(start):
    scenario = planner.load_scenario(examples.CARD_SCENARIO, {"probability": None})
    history = pd.read_csv(examples.CARD_HISTORY).tail(3000)
    service = start(scenario, history=("history.csv", history.to_csv(index=False).encode()))
    start().intake([case(1)])
    planned = planner.plan(pd.DataFrame([case(1)]), scenario, history=history)
    assert service.case("c1").probability == planned.decisions["probability"][0] != 0.5


def test_results_value_each_case_at_the_costs_of_its_time(start, clock):
    service = start(LIVE | {"costs": {"miss": "amount", "review": 1, "expiry": 3}})
    service.intake(cases(300, 200, 100, 1))
    service.outcome(service.next("ana").case_id, "ana", "positive")
    clock.wait(minutes=1)
    service.change_scenario(LIVE | {"costs": {"miss": "amount", "review": 5}}, "lead", "A fee.")
    service.outcome(service.next("bo").case_id, "bo", "positive")
    clock.wait(minutes=60)
    service.label([{"case_id": f"c{n}", "label": label} for n, label in [(2, 0), (3, 1)]], "shop")
    result = service.results()
    assert (result.done, result.expired, result.overturned, result.positives_missed) == (2, 1, 1, 1)
    assert result.realised_saving == (300 - 1) - 5 - 3
    assert "291" in result.page.answer


@pytest.mark.parametrize("at_once", [1, 4])
def test_the_days_saving_counts_its_blocks(start, at_once):
    costs = {"miss": "amount", "review": 30, "false_block": 20}
    service = start(DAILY | {"costs": costs, "auto_block": "amount < 500"})
    rows = cases(900, 100, 60, 10)
    for first in range(0, 4, at_once):
        service.intake(rows[first : first + at_once])
    assert (service.today().blocked, service.today().expected_saving) == (2, 420 + 40 + 20)
    assert start().what_if({}).expected_saving == 420 + 40 + 20
    # Blocks then lose money, and the second case is worth a review.
    assert service.what_if_totals({"costs.false_block": 200}, 0).expected_saving == 420 + 20


@pytest.mark.parametrize("base", [DAILY | {"backlog": {"days": 2}}, LIVE], ids=["backlog", "live"])
def test_earlier_days_that_cannot_be_costed_never_stop_the_queue(start, clock, base):
    """A history file is refused. Stored cases cannot be mended, so they are left out."""
    service = start(DAILY)
    file = "past.csv", b"case_id,date,score,amount\nh1,2027-01-08 10:00,0.5,-5"
    with pytest.raises(planner.InputError, match=r"past\.csv.*'h1'"):
        service.change_scenario(base, "lead", "To forecast arrivals.", history=file)
    service.intake([case(1, 1, fee=-5)])
    clock.wait(days=1)
    service.change_scenario(base | {"costs": {"miss": "fee"}}, "lead", "The fee is the loss.")
    service.intake([case(2, fee=100)])
    assert service.next("ana").case_id == "c2"


def test_a_passed_case_that_a_new_rule_requires_is_open_though_it_has_no_place(start):
    service = start(DAILY)
    assert {each.action for each in service.intake(cases(1, 1, 1, 1, 1))} == {"pass"}
    service.change_scenario(DAILY | {"rules": [{"where": "amount > 0", "review": "all"}]}, "a", "b")
    today = service.today()
    assert (today.open, today.at_risk, today.passed) == (5, 2, 0)
    assert {service.case(f"c{number}").state for number in range(1, 6)} == {"open"}


def test_an_escalated_case_says_so_while_its_senior_is_away(start):
    team = [{"name": "ana", "escalates": {"to": "bo", "share": 0, "minutes": 5}}, {"name": "bo"}]
    service = start(DAILY | {"analysts": team})
    service.intake(cases(100))
    service.reassign("c1", "ana", "lead")
    service.mark_absent("bo", True, "lead")
    service.outcome("c1", "ana", "escalated")
    assert [(each.reason, each.at_risk) for each in service.queue()] == [("no_senior", True)]
