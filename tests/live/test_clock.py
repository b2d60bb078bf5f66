import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import planner
from planner.core.cases import Column
from planner.core.timetable import Timetable
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario
from planner.live.bound import foresight_bound
from planner.live.demand import Demand, DemandCurve
from planner.live.dispatcher import Dispatcher
from planner.live.lone import LoneArrivals
from planner.live.policy import LiveThreshold
from planner.live.stream import Stream
from planner.replay.clock import Clock, work
from planner.replay.day import probability_of
from planner.replay.in_order import served_in_order
from planner.replay.tuning import Tuner, audit_rate
from tests.live_checker import SHIFTS, World

SCORE = Column("score", "number")
EVERYTHING = LiveThreshold(-math.inf)


def stream_of(cases, scenario):
    scenario = load_scenario(scenario)
    cases = load_cases(cases, scenario).data
    return Stream.of(cases, Timetable(scenario), cases.score)


def smooth(seed, days, daily, **settings):
    """Poisson arrivals, exponential reviews of ten minutes, and heavy-tailed gains."""
    rng, count = np.random.default_rng(seed), days * daily
    seconds = pd.to_timedelta(rng.integers(days * 86_400, size=count), "s")
    columns = {
        "case_id": np.arange(count),
        "date": pd.Timestamp("2027-01-04") + seconds,
        "score": rng.beta(1, 5, count),
        "amount": rng.lognormal(4, 1, count),
        "effort": rng.exponential(10, count),
    }
    scenario = {
        "costs": {"miss": "amount", "false_alarm": 2},
        "handling_minutes": "effort",
        "deadline": {"minutes": 90},
    }
    return stream_of(pd.DataFrame(columns), scenario | settings)


def halves(stream):
    early = stream.day < np.median(stream.day)
    return stream.take(early), stream.take(~early)


def test_waits_agree_with_erlang_c():
    servers, load = 3, 2.0
    team = [{"name": "a", "count": servers}]
    stream = smooth(0, 400, 288, analysts=team, deadline={"minutes": 10_000})
    reviews = work(stream, EVERYTHING).reviews
    waits = (reviews.start - stream.time[reviews.arrival]) / 60
    queued = load**servers / math.factorial(servers) / (1 - load / servers)
    waiting = queued / (queued + sum(load**k / math.factorial(k) for k in range(servers)))
    assert len(waits) == len(stream)
    assert (waits > 0).mean() == pytest.approx(waiting, rel=0.03)
    assert waits.mean() == pytest.approx(waiting * 10 / (servers - load), rel=0.06)


@pytest.mark.parametrize("seed", range(8))
def test_the_short_cut_gives_the_reviews_of_the_event_loop(seed):
    rng = np.random.default_rng(seed)
    shifts = [list(SHIFTS)[at] for at in rng.integers(len(SHIFTS), size=3)]
    analysts = [
        {"name": f"a{n}", "shift": shift, "count": 1 + n % 2} for n, shift in enumerate(shifts)
    ]
    world = World.random(seed, count=900)
    keys = "costs", "handling_minutes", "deadline"
    scenario = {key: world.scenario[key] for key in keys} | {"timezone": "Europe/London"}
    stream = stream_of(world.cases, scenario | {"analysts": analysts})
    quick = served_in_order(stream, np.ones(len(stream), dtype=bool), by_deadline=False)
    clock = Clock(stream, Dispatcher(stream.timetable, EVERYTHING))
    clock.run(stream.arrivals(np.arange(len(stream))))
    slow = clock.worked().reviews
    assert 0 < len(slow.arrival) < len(stream)
    assert sorted(zip(*quick, strict=True)) == sorted(zip(*slow[:5], strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_a_case_alone_is_the_same_arrival_as_among_others(seed):
    world = World.random(seed)
    whole = replace(stream_of(world.cases, world.scenario), audit_rate=0.5)
    for case in whole.arrivals(np.arange(0, len(whole), 40)):
        alone = stream_of(world.cases[world.cases["case_id"] == case.id], world.scenario)
        (same,) = replace(alone, audit_rate=0.5).arrivals(np.arange(1))
        assert same == case._replace(position=0)


def lone_and_streamed(cases, scenario, calibrator=None):
    """Each case's arrival by both ways."""
    scenario = load_scenario(scenario)
    cases, timetable = load_cases(cases, scenario).data, Timetable(scenario)
    forecast = probability_of(cases, scenario, calibrator)
    stream = replace(Stream.of(cases, timetable, forecast), audit_rate=0.5)
    lone, cells = LoneArrivals(timetable, calibrator, 0.5), {SCORE: cases.score, **cases.columns}
    for case in stream.arrivals(np.arange(0, len(stream), 3)):
        row = {column: values[stream.case[case.position]] for column, values in cells.items()}
        yield lone.of(case.id, case.time, row.__getitem__), case._replace(position=0)


@pytest.mark.parametrize("seed", range(12))
def test_a_lone_case_is_worked_out_as_in_a_stream(seed):
    world = World.random(seed)
    if seed % 3 == 0 and world.scenario["analysts"]:
        world.scenario["analysts"][0]["escalates"] = {"to": "boss", "share": "score", "minutes": 9}
        world.scenario["analysts"].append({"name": "boss", "handles": "amount > 40"})
    for lone, streamed in lone_and_streamed(world.cases, world.scenario):
        assert lone == streamed


def test_a_lone_case_is_calibrated_by_its_own_segment():
    world = World.random(1, count=1500)
    scenario = world.scenario | {"probability": None, "calibration": {"by": "channel"}}
    calibrator = planner.calibrate(world.cases, scenario).calibrator
    assert calibrator.segments
    for lone, streamed in lone_and_streamed(world.cases[:90], scenario, calibrator):
        assert (lone.probability, lone.gain) == pytest.approx((streamed.probability, streamed.gain))


@pytest.mark.parametrize(
    "cells", [{"amount": -1}, {"wait": math.nan}, {"score": 2}, {"vip": math.nan}]
)
def test_a_lone_case_that_a_stream_would_refuse_has_no_arrival(cells):
    scenario = {
        "probability": "score",
        "costs": {"miss": "amount"},
        "deadline": {"minutes": "wait"},
        "rules": [{"review": "all"}, {"where": "vip", "review": "all"}],
    }
    lone, good = LoneArrivals(Timetable(load_scenario(scenario))), {"score": 0.5, "vip": 1}
    good |= {"amount": 10, "wait": 30}
    assert lone.of("a", 0, lambda column: good[column.name]).gain == 5
    assert lone.of("a", 0, lambda column: (good | cells)[column.name]) is None


@pytest.mark.parametrize("seed", range(6))
def test_asking_about_every_case_in_turn_gives_the_decisions_of_the_replay(seed):
    world = World.random(seed)
    earlier, later = halves(stream_of(world.cases, world.scenario))
    for policy in (Tuner(earlier).live(), Tuner(earlier).rule()):
        clock = Clock(later, Dispatcher(later.timetable, policy))
        clock.run(later.arrivals(np.arange(len(later))))
        one_by_one, replayed = clock.worked(), work(later, policy)
        assert (one_by_one.held == replayed.held).all()
        assert all(map(np.array_equal, one_by_one.attempts, replayed.attempts))


def test_a_bundle_is_worked_in_one_sitting():
    cases = pd.DataFrame({"case_id": [*"abc"], "effort": [8, 4, 20], "customer": [*"xyx"]})
    scenario = {
        "costs": {"miss": 100},
        "handling_minutes": "effort",
        "deadline": {"minutes": 60},
        "analysts": [{"name": "ana"}],
        "bundle": {"by": "customer", "extra_minutes": 0.25},
    }
    stream = stream_of(cases.assign(date="2027-01-04 09:00", score=0.5), scenario)
    reviews = work(stream, EVERYTHING).reviews
    assert reviews.arrival.tolist() == [0, 2, 1]
    assert ((reviews.end - stream.time[0]) / 60).tolist() == [8, 20 + 8 / 4, 26]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_live_beats_the_best_fixed_price_on_later_days(seed):
    team = [{"name": "a", "shift": "07:00-15:00"}, {"name": "b", "shift": "12:00-20:00"}]
    earlier, later = halves(smooth(seed, 8, 500, analysts=team))
    fixed = Tuner(later).fixed_price()
    savings = [work(later, policy).expected_saving for policy in (fixed, Tuner(earlier).live())]
    assert savings[0] < savings[1] < foresight_bound(later)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [{"capacity": {"cases": 100}}, {"analysts": [{"name": "a", "count": 20, "cases": 5}]}],
)
def test_a_daily_limit_lasts_the_day_and_buys_nearly_the_best_cases(settings):
    earlier, later = halves(smooth(0, 8, 1200, **settings))
    worked = work(later, Tuner(earlier).live())
    best = pd.Series(later.gain).groupby(later.day).nlargest(100).sum()
    assert worked.expected_saving > 0.97 * best
    assert 0.4 < (worked.reviews.start % 86_400 < 43_200).mean() < 0.6


def test_limits_in_minutes_and_in_cases_last_the_day_together():
    team = [{"name": "a", "count": 2, "minutes": 200}, {"name": "b", "count": 2, "cases": 20}]
    earlier, later = halves(smooth(0, 8, 600, analysts=team, handling_minutes=10))
    worked = work(later, Tuner(earlier).untuned_live())
    assert (
        worked.expected_saving > 0.93 * pd.Series(later.gain).groupby(later.day).nlargest(80).sum()
    )


def test_an_early_shift_spends_its_limit_before_help_comes():
    early = {"name": "early", "shift": "06:00-14:00", "cases": 20}
    team = [early, {"name": "day", "shift": "09:00-14:00", "count": 4, "cases": 20}]
    earlier, later = halves(
        smooth(0, 8, 1200, analysts=team, handling_minutes=2, deadline={"minutes": 10})
    )
    starts = work(later, Tuner(earlier).untuned_live()).reviews.start % 86_400 / 3600
    assert (starts < 9).sum() / 4 > 16  # Spread evenly over its shift, they would be 7.5 a day.


def test_a_late_shift_keeps_its_limit_while_an_early_one_has_some_to_spend():
    early = {"name": "early", "shift": "08:00-12:00", "cases": 30}
    team = [early, {"name": "late", "shift": "08:00-20:00", "cases": 10}]
    earlier, later = halves(
        smooth(0, 8, 600, analysts=team, handling_minutes=2, deadline={"minutes": 10})
    )
    worked = work(later, Tuner(earlier).untuned_live())
    cases = pd.DataFrame({"day": later.day, "hour": later.hour % 24, "gain": later.gain})
    best = sum(
        cases[cases.hour.between(start, end, "left")].groupby("day").gain.nlargest(count).sum()
        for start, end, count in ((8, 12, 30), (12, 20, 10))
    )
    assert worked.expected_saving > 0.9 * best


def test_cases_that_can_wait_for_days_leave_little_of_a_limit_unused():
    team = [{"name": "a", "shift": "09:00-17:00", "cases": 10}]
    earlier, later = halves(smooth(0, 40, 12, analysts=team, deadline={"minutes": 2880}))
    worked = work(later, Tuner(earlier).untuned_live())
    assert len(worked.reviews.arrival) > 0.9 * 10 * 20


def test_a_days_volume_is_told_from_all_its_arrivals_even_while_nobody_is_in():
    stream = smooth(0, 8, 2400, analysts=[{"name": "a", "shift": "12:00-20:00", "cases": 9}])
    # Every other day has a third of the cases: half the usual number, against one and a half.
    stream = stream.take((stream.day % 2 == 0) | (stream.case % 3 == 0))
    demand, by_noon = Demand.of(stream), ((stream.gain > 0) & (stream.hour % 24 < 12)).sum() / 8
    usual = np.mean([demand.busyness(int(by_noon), 24 * day + 12) for day in range(7)])
    assert usual == pytest.approx(1, abs=0.1)
    assert demand.busyness(int(by_noon / 2), 12) < 0.7


def test_the_last_of_a_limit_is_kept_for_a_burst_that_may_come():
    """On one day in four, ten cases worth 100 come together. So the last place is worth 25."""
    day = np.repeat([0, 4, 8, 12, 16], 10)
    prices, work, hour = 100 + np.arange(50) / 1000, np.ones(50), day % 7 * 24 + 15
    curve = DemandCurve.of(prices, work, day, hour, np.full(7, 20 / 7), np.zeros(168, bool))
    assert [curve.is_worth(price, 5, 0, 24, 1) for price in (5, 50)] == [False, True]


def test_the_audit_takes_its_share_and_its_chances_add_up():
    team = [{"name": "a", "count": 4, "shift": "08:00-20:00"}]
    earlier, later = halves(smooth(0, 10, 1000, analysts=team, audit={"share": 0.1}))
    earlier, later = (replace(each, audit_rate=audit_rate(earlier)) for each in (earlier, later))
    worked = work(later, Tuner(earlier).live())
    sample = worked.sampled[worked.reviews.arrival]
    assert worked.reviews.minutes[sample].sum() / (5 * 4 * 720) == pytest.approx(0.1, abs=0.03)
    passing = later.auditable & (worked.sampled | ~worked.held)
    assert sample.sum() / later.audit_rate == pytest.approx(passing.sum(), rel=0.2)


def test_with_no_earlier_days_every_case_worth_a_review_can_be_held():
    stream = smooth(0, 1, 40, analysts=[{"name": "a", "count": 3}])
    tuner = Tuner(stream.take(np.arange(0)))
    for policy in (tuner.live(), tuner.rule()):
        assert (work(stream, policy).held == (stream.gain > 0)).all()
