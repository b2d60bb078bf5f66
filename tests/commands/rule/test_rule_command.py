import sqlite3

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import planner

SCENARIO = {"probability": "score", "costs": {"miss": "amount", "review": 2}}
TIMED = SCENARIO | {
    "handling_minutes": 30,
    "deadline": {"minutes": 120},
    "analysts": [{"name": "ana", "shift": "08:00-16:00"}],
}


@pytest.fixture(scope="module")
def history():
    draw, size = np.random.default_rng(1), 1000
    score = draw.beta(0.4, 3, size).round(4)
    seconds = pd.to_timedelta(draw.integers(0, 10 * 86400, size), "s")
    columns = {"date": pd.Timestamp("2027-02-01") + seconds, "score": score}
    columns |= {"amount": draw.lognormal(4, 1, size).round(), "label": draw.random(size) < score}
    return pd.DataFrame({"case_id": range(size), **columns})


def later(history):
    return history[history.date >= "2027-02-06"]


def test_with_no_limit_it_holds_whatever_pays_and_needs_no_labels(history):
    result = planner.rule(history.drop(columns="label"), SCENARIO)
    gain = (later(history).score * later(history).amount - 2).clip(lower=0)
    assert result.tested.expected_saving == pytest.approx(gain.sum())
    assert result.rule.decide({"score": 0.1, "amount": 21}).action == "review"
    assert result.rule.decide({"score": 0.1, "amount": 20}).action == "pass"


def test_with_no_deadline_a_daily_limit_is_priced(history):
    result = planner.rule(history, SCENARIO | {"capacity": {"cases": 10}})
    days = later(history).join(result.rule.decide(later(history).drop(columns="date")).action)
    days = days.assign(gain=days.score * days.amount - 2, day=days.date.dt.date)

    def best_ten(cases):
        return cases.sort_values("gain").groupby("day").tail(10).gain.sum()

    assert result.tested.expected_saving == pytest.approx(best_ten(days[days.action == "review"]))
    assert result.tested.expected_saving > 0.95 * best_ten(days)
    assert result.tested.held < 2 * 50
    assert "priced, not counted" in result.not_kept[0]


def test_a_day_off_holds_nothing(history):
    rule = planner.rule(history, SCENARIO | {"capacity": {"cases": {"mon": 9, "tue": 9}}}).rule
    case = {"score": 0.9, "amount": 5000}
    days = ("2027-03-01", "2027-03-03", "2027-03-07")
    assert [rule.decide(case | {"date": day}).action for day in days] == ["review", "pass", "pass"]


def test_it_is_the_rule_that_a_backtest_replays(history):
    scenario = TIMED | {"probability": None}
    result, tested = planner.rule(history, scenario), planner.backtest(history, scenario)
    assert result.tested.expected_saving == pytest.approx(tested.scores["rule"].forecast_saving)
    held = result.rule.decide(later(history)).action == "review"
    assert held.sum() == tested.scores["rule"].held > 0


def test_later_days_do_not_change_the_rule(history):
    changed = history.assign(amount=history.amount.where(history.date < "2027-02-06", 1))
    assert planner.rule(changed, TIMED).sql == planner.rule(history, TIMED).sql


def test_the_bands_save_what_is_reported_when_applied_by_hand(history):
    costs = SCENARIO["costs"] | {"false_block": 10, "effectiveness": 0.8}
    result = planner.rule(history, SCENARIO | {"costs": costs, "auto_block": True})
    bands = result.bands.fillna({"amount_from": -1, "score_from": -1}).fillna(np.inf)
    rows = later(history).merge(bands, how="cross")
    rows = rows.query("amount_from <= amount < amount_to and score_from <= score < score_to")
    loss = rows.score * rows.amount
    saving = (rows.action == "review") * (0.8 * loss - 2)
    saving += (rows.action == "block") * (loss - 10 * (1 - rows.score))
    assert len(rows) == len(later(history))
    assert set(rows.action) == {"pass", "review", "block"}
    assert result.banded.expected_saving == pytest.approx(saving.sum())
    assert 0 < result.bands_give_up < 0.05 * result.tested.expected_saving


def test_the_saved_files_decide_alike(history, tmp_path):
    planner.rule(history, TIMED, table="main.paid", dialect="sqlite").save(tmp_path / "out")
    database = sqlite3.connect(":memory:")
    history.to_sql("paid", database)
    in_sql = pd.read_sql((tmp_path / "out" / "rule.sql").read_text(), database)
    decided = planner.load_rule(tmp_path / "out" / "rule.json").decide(history)
    pd.testing.assert_frame_equal(in_sql, decided.drop(columns="reason"))


def test_one_day_is_not_passed_off_as_a_test(history):
    result = planner.rule(history.drop(columns="date"), SCENARIO | {"capacity": {"cases": 10}})
    assert result.split is None
    assert "that it was tuned on" in result.page.answer


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calibrator": LogisticRegression()}, "own estimator cannot be exported"),
        ({"dialect": "postgress"}, "postgres"),
        ({"dialect": "mysql"}, "cannot be written for 'mysql'"),
        ({"table": "a..b"}, "no name of a table"),
    ],
)
def test_what_cannot_be_exported_is_refused(history, options, message):
    with pytest.raises(planner.InputError, match=message):
        planner.rule(history, SCENARIO, **options)


def test_under_a_service_level_the_bands_hold_only_in_hours_that_a_shift_can_reach(history):
    assert planner.rule(history, TIMED).banded.in_time < 0.7
    result = planner.rule(history, TIMED | {"deadline": {"minutes": 120, "service_level": 0.9}})
    holding = result.bands[result.bands.action == "review"]
    assert set(holding.hours) == {"07:00-15:00"}
    cases = later(history)[later(history).date.dt.hour.between(7, 14)]
    ends = holding.fillna({"amount_from": 0, "amount_to": np.inf, "score_to": np.inf})
    held = sum(
        cases.amount.between(band.amount_from, band.amount_to, "left")
        & cases.score.between(band.score_from, band.score_to, "left")
        for band in ends.itertuples()
    )
    assert result.banded.held == held.sum() > 0
    assert result.banded.in_time >= 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_cases_that_nobody_handles_leave_every_band_a_priority(history):
    team = [{"name": "ana", "handles": "score < 0.5 or amount < 100"}]
    bands = planner.rule(history, TIMED | {"analysts": team}).bands
    assert (bands.priority[bands.action == "review"] >= 0).all()
    assert bands.priority.max() > 0
