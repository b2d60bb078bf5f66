import json

import numpy as np
import pandas as pd
import pytest

import planner
from planner import examples
from tests.live_checker import World

SEEDS = range(10)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_every_review_could_have_been_made_and_later_arrivals_change_nothing(seed):
    world = World.random(seed)
    result = planner.backtest(world.cases, world.scenario)
    for name, score in result.scores.items():
        own = result.decisions[result.decisions["policy"] == name]
        saving = world.check(own, result.split.first_day)
        assert score.forecast_saving == pytest.approx(saving)
        assert saving <= result.foresight_bound + 1e-6
        assert (score.reviews, score.expired) == tuple(
            (own["action"] == action).sum() for action in ("review", "expired")
        )
        assert not result.logs[name].is_open.any()

    moment = pd.Timestamp(result.split.first_day, tz="UTC") + pd.Timedelta(hours=38)
    later = pd.to_datetime(world.cases["date"]) > moment
    changed = world.cases.assign(
        score=world.cases["score"].mask(later, 0.9), amount=world.cases["amount"].mask(later, 200)
    )
    changed = changed[~later | (np.arange(len(changed)) % 3 > 0)]
    again = planner.backtest(changed, world.scenario, start=result.split.first_day)
    for name in result.scores:
        before, after = (_until(moment, each.logs[name].table()) for each in (result, again))
        pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize("column", ["start", "end"])
def test_the_checker_refuses_a_review_at_an_impossible_time(column):
    world = World.random(0)
    result = planner.backtest(world.cases, world.scenario)
    rows = result.decisions[result.decisions["policy"] == "live"]
    with pytest.raises(AssertionError):
        world.check(rows.assign(**{column: rows["due"]}), result.split.first_day)


def _until(moment, events):
    early = events[pd.to_datetime(events["time"], utc=True) <= moment]
    return early.sort_values(["time", "event", "case_id"]).reset_index(drop=True)


def day(*rows, **settings):
    """Yesterday's one case, and today's (time, score, amount), for one analyst from 9 to 10."""
    times, scores, amounts = zip(("09:00", 0.5, 100), *rows, strict=True)
    cases = pd.DataFrame({"score": scores, "amount": amounts, "label": 0})
    cases["date"] = [f"2027-01-0{5 if n else 4} {time}" for n, time in enumerate(times)]
    cases["case_id"] = [f"c{number}" for number in range(len(cases))]
    scenario = {
        "probability": "score",
        "costs": {"miss": "amount", "false_alarm": 2, "expiry": 3},
        "handling_minutes": 20,
        "deadline": {"minutes": 45},
        "analysts": [{"name": "ana", "shift": "09:00-10:00"}],
    }
    return cases, scenario | settings


BURST = ("09:00", 0.6, 10), ("09:00", 0.7, 20), ("09:00", 0.8, 1000), ("20:00", 0.9, 50)


def test_a_burst_worked_on_paper(saved):
    result = planner.backtest(*day(*BURST))
    rows = result.decisions.set_index(["policy", "case_id"])
    assert rows.loc["threshold_0.5", "action"].tolist() == ["review"] * 2 + ["expired"] * 2
    assert rows.loc["threshold_0.5", "end"].dt.strftime("%H:%M").tolist()[:2] == ["09:20", "09:40"]
    score = result.scores["threshold_0.5"]
    assert (score.held, score.expired, score.in_time, score.unreachable) == (4, 2, 0.5, 1)
    assert (score.realised_saving, score.blocks) == (-2 * 2 - 2 * (3 + 2), 0)
    assert rows.loc[("live", "c3"), "start"] == pd.Timestamp("2027-01-05 09:00")
    assert ("live", "c4") not in rows.index
    # The two best, and a quarter of the third in the five minutes that are left.
    assert result.foresight_bound == pytest.approx(799.6 + 13.4 + 5.2 / 4)

    hours = result.hours.set_index(["policy", "hour"]).loc["threshold_0.5"]
    assert hours.loc[9, ["arrivals", "expired", "wait_minutes", "analysts"]].tolist() == [
        3,
        1,
        10,
        1,
    ]
    assert hours.loc[9, "waiting_minutes"] == pytest.approx(20 * (20 + 45) / 60)
    summary = json.loads((saved(result) / "summary.json").read_text())
    assert set(summary["versus"]) == {"rule", "tuned_threshold", "threshold_0.5"}
    assert {"waiting_by_hour", "price_by_hour"} <= set(result.figures)


def test_a_day_with_nobody_in_holds_only_what_is_required():
    analysts = [{"name": "ana", "days_off": ["2027-01-05"]}]
    rules = [{"where": "amount > 500", "review": "all"}]
    result = planner.backtest(*day(*BURST, analysts=analysts, rules=rules))
    live = result.scores["live"]
    assert (live.held, live.expired, live.shortfall, result.foresight_bound) == (1, 1, 1, 0)


def test_a_review_that_overruns_its_deadline_is_broken_off():
    result = planner.backtest(*day(*BURST[:2], actual_minutes="60 if amount == 10 else 5"))
    events = result.logs["threshold_0.5"].table()
    assert events.loc[events["event"] == "started", "case_id"].tolist() == ["c1"]
    assert result.scores["threshold_0.5"].expired == 2


class Largest(planner.LivePolicy):
    def holds(self, case, queue):
        return case.gain > 10 and case.reachable

    def priority(self, case):
        return case.gain


def test_users_policies_decide_on_arrival():
    own = {
        "subclass": Largest(),
        "formula": "amount - 15 if hour < 10 else 0",
        "function": lambda cases: (cases["amount"] - 15) * (cases["amount"] != 50),
    }
    rows = planner.backtest(*day(*BURST), policies=own).decisions
    for name in own:
        assert rows[rows["policy"] == name].sort_values("start")["case_id"].tolist() == ["c3", "c2"]


@pytest.mark.parametrize(
    ("policy", "settings", "message"),
    [
        (lambda cases: cases["amount"].rank(), {}, "later cases are not yet known"),
        ("top_value", {}, "plans a whole day"),
        (Largest(), {"deadline": None}, "Give the scenario a `deadline`"),
    ],
)
def test_a_policy_of_the_wrong_kind_is_refused(policy, settings, message):
    with pytest.raises(planner.InputError, match=message):
        planner.backtest(*day(*BURST, **settings), policies={"mine": policy})


@pytest.mark.slow
def test_refits_and_further_scores_work_under_a_deadline():
    history = pd.read_csv(examples.ORDERS).head(2500).assign(noise=lambda c: c["amount"] % 1)
    result = planner.backtest(history, examples.LIVE_SCENARIO, refit=3, score=["score", "noise"])
    assert len(result.fits) > 1
    assert result.scores["live"].realised_saving > result.scores["live_noise"].realised_saving


@pytest.mark.slow
def test_the_example_keeps_its_service_level_where_a_threshold_cannot():
    level = {"deadline.service_level": "95%"}
    scores = planner.backtest(examples.ORDERS, examples.LIVE_SCENARIO, overrides=level).scores
    assert scores["live"].in_time >= 0.94 > scores["threshold_0.1"].in_time
    assert scores["live"].forecast_saving == max(each.forecast_saving for each in scores.values())


@pytest.mark.slow
def test_a_lead_over_a_threshold_that_holds_nothing_says_so():
    assert (
        "sent no case" not in planner.backtest(examples.ORDERS, examples.LIVE_SCENARIO).page.answer
    )
    dear = {"costs.review": 1e6}
    result = planner.backtest(examples.ORDERS, examples.LIVE_SCENARIO, overrides=dear)
    assert "That threshold sent no case to review." in result.page.answer
