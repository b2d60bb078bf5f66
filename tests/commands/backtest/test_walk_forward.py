"""Who decides what, and on what knowledge."""

import numpy as np
import pandas as pd
import pytest

import planner
from planner.files.case_file import load_history
from planner.policies.simple import ByScore, Threshold
from planner.replay.day import Day
from tests.histories import MONEY, STATED, simulated, table

TEAM = {
    "costs": {"miss": "amount", "review": 5, "false_alarm": 3, "false_block": 40},
    "auto_block": "amount < 100",
    "handling_minutes": "2 + log1p(amount)",
    "analysts": [
        {"name": "senior", "minutes": {"mon": 30, "wed": 20, "fri": 40, "sat": 30}},
        {"name": "junior", "cases": 4, "catch_rate": 0.8, "review_cost": 2},
    ],
    "rules": [
        {"name": "large", "where": "amount > 500", "review": "all"},
        {"name": "south", "where": "region == 'south'", "at_least": 1, "at_most": 4},
    ],
}
BACKLOG = {"backlog": {"days": 2, "decay": 0.1}}


def decided(result, policy):
    return result.decisions[result.decisions.policy == policy]


@pytest.mark.parametrize(
    "scenario", [MONEY, TEAM, MONEY | BACKLOG], ids=["money", "team", "backlog"]
)
@pytest.mark.parametrize("day", ["2026-03-05", "2026-03-07"])
def test_labels_of_a_day_or_later_never_change_its_decisions(scenario, day):
    history = simulated(days=6, per_day=40)
    flipped = history.assign(label=history.label.where(history.date < day, 1 - history.label))
    first, second = (planner.backtest(rows, scenario, refit=1) for rows in (history, flipped))
    fair = "policy != 'hindsight' and date <= @day"
    assert len(first.decisions.query(fair))
    assert (
        first.decisions.query(fair).values.tolist() == second.decisions.query(fair).values.tolist()
    )
    assert first.summary["policies"] != second.summary["policies"]


@pytest.mark.parametrize(
    ("options", "scenario"), [({"label_delay": 1}, MONEY), ({}, MONEY | BACKLOG)]
)
def test_a_label_that_is_late_or_still_in_the_backlog_is_not_learned_from(options, scenario):
    history = simulated(days=6, per_day=40)
    flipped = history.assign(label=history.label.mask(history.date == "2026-03-06", 1))
    first, second = (
        planner.backtest(rows, scenario, refit=1, **options).summary["fits"]
        for rows in (history, flipped)
    )
    assert first[-1]["date"] == "2026-03-07"
    assert first == second


def test_each_refit_learns_what_a_single_fit_on_that_day_would():
    history = simulated(days=8, per_day=20)
    fits = planner.backtest(history, MONEY, start="2026-03-03", refit=2).summary["fits"]
    assert len({fit["tuned_threshold"] for fit in fits}) > 1
    for fit in fits:
        assert [fit] == planner.backtest(history, MONEY, start=fit["date"]).summary["fits"]


def test_a_random_split_learns_from_one_half_only():
    history = simulated().drop(columns="date")
    first = planner.backtest(history, MONEY)
    tested = history.case_id.isin(first.decisions.case_id)
    second = planner.backtest(history.assign(label=history.label.mask(tested, 0)), MONEY)
    assert first.summary["fits"][0]["cases"] == len(history) / 2
    assert first.summary["fits"] == second.summary["fits"]


def test_refitting_takes_in_the_days_since():
    fits = planner.backtest(simulated(), MONEY, refit=3, history_from="2026-03-04").summary["fits"]
    assert [(fit["date"], fit["calibration"]["cases"]) for fit in fits] == [("2026-03-07", 180)]
    fits = planner.backtest(simulated(), MONEY, refit=3).summary["fits"]
    assert [(fit["date"], fit["days"]) for fit in fits] == [("2026-03-06", 4), ("2026-03-09", 7)]


@pytest.mark.parametrize("scenario", [TEAM, MONEY | {"audit": {"share": 0.2}}])
def test_optimal_is_the_plan_of_that_day(scenario):
    history = simulated(days=5)
    made = decided(planner.backtest(history, scenario, refit=1), "optimal")
    for date, acts in made.groupby("date"):
        plan = planner.plan(history, scenario, date=date.date(), history=history).decisions
        columns = ["case_id", "action", "probability"]
        assert (
            sorted(plan[plan.action != "pass"][columns].values.tolist())
            == acts[columns].values.tolist()
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("extra", [{}, {"bundle": {"by": "customer", "extra_minutes": 0.3}}])
def test_tuned_threshold_matches_trying_every_cut_off(seed, extra):
    frame = simulated(days=4, per_day=30, seed=seed).round({"score": 1})
    frame["customer"] = (np.arange(len(frame)) // 2).astype(str)
    scenario = planner.load_scenario(TEAM | extra | {"probability": "score"})
    history = load_history(frame, scenario).data
    savings = dict.fromkeys([np.inf, *sorted(set(frame.score), reverse=True)], 0.0)
    for date, cases in list(history.cases.by_day.items())[:3]:
        problem = Day(history.cases.take(cases), scenario, date.item()).problem()
        for cut_off in savings:
            made = planner.Evaluation(problem, Threshold(cut_off).decide(problem))
            savings[cut_off] += made.savings(history.labels[cases]).sum()
    best = max(savings, key=lambda cut_off: round(savings[cut_off], 6))
    [fit] = planner.backtest(frame, scenario, start="2026-03-05").summary["fits"]
    assert fit["tuned_threshold"] == (None if best == np.inf else best)


@pytest.mark.parametrize(("last_amount", "tuned"), [(10, 0.9), (10.5, 0.7)])
def test_a_tie_takes_the_higher_cut_off(last_amount, tuned):
    rows = [("a", 1, 0.9, 50, 1), ("b", 1, 0.8, 9, 0), ("c", 1, 0.7, last_amount, 1)]
    summary = planner.backtest(table([*rows, ("d", 2, 0.5, 9, 1)]), STATED).summary
    assert summary["fits"][0]["tuned_threshold"] == tuned


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_with_a_backlog_the_tuned_threshold_matches_working_every_cut_off(seed):
    history = simulated(days=6, per_day=15, seed=seed).round({"score": 1})
    scenario = STATED | BACKLOG | {"rules": [{"where": "amount > 300", "review": "all"}]}
    cut_offs = sorted(set(history.score), reverse=True)
    worked = planner.backtest(
        history[history.date < "2026-03-07"],
        scenario,
        policies={f"from_{cut_off:g}": ByScore(cut_off) for cut_off in cut_offs},
        start="2026-03-03",
    ).summary["policies"]
    best = max(cut_offs, key=lambda t: round(worked[f"from_{t:g}"]["realised_saving"], 6))
    tuned = planner.backtest(history, scenario, start="2026-03-07", history_from="2026-03-03")
    assert tuned.summary["fits"][0]["tuned_threshold"] == best


def test_each_policy_carries_its_own_backlog():
    rows = [
        ("past", 1, 0.1, 100, 1),
        ("likely", 2, 0.9, 100, 1),
        ("large", 2, 0.6, 1000, 1),
        ("small", 2, 0.55, 20, 1),
        ("fresh", 3, 0.8, 200, 0),
    ]
    scenario = STATED | {"capacity": {"cases": 1}, "backlog": {"days": 1, "decay": 0.5}}
    result = planner.backtest(table(rows), scenario, start="2026-03-02")
    expected = {
        "optimal": (["large", "fresh"], 995 - 5),
        "top_score": (["likely", "fresh"], 95 - 5),
        "oldest_first": (["likely", "large"], 95 + 495),
        "earliest_due": (["likely", "large"], 95 + 495),
        "hindsight": (["large", "likely"], 995 + 45),
    }
    for policy, (cases, saving) in expected.items():
        assert decided(result, policy).case_id.tolist() == cases
        assert result.summary["policies"][policy]["realised_saving"] == saving
    assert result.summary["policies"]["threshold_0.5"]["overflow"] == 2
    assert result.summary["policies"]["oldest_first"]["left_open"] == 1


def test_with_a_backlog_no_policy_is_above_hindsight():
    # Taking the best of each day leaves "urgent" to expire, and the second day idle.
    rows = [
        ("past", 1, 0.1, 100, 1),
        ("urgent", 2, 0.9, 100, 1),
        ("patient", 2, 0.8, 1000, 1),
        ("clean", 3, 0.01, 10, 0),
    ]
    scenario = STATED | {"capacity": {"cases": 1}, "backlog": {"days": "1 if amount > 500 else 0"}}
    policies = planner.backtest(table(rows), scenario, start="2026-03-02").summary["policies"]
    assert policies["hindsight"]["realised_saving"] == 95 + 995
    assert all(policy["realised_saving"] <= 95 + 995 for policy in policies.values())


def test_with_a_backlog_no_case_is_acted_on_twice_or_after_it_expires():
    history = simulated(days=8, per_day=30)
    acts = planner.backtest(history, MONEY | BACKLOG).decisions
    waited = acts.date - pd.to_datetime(acts.case_id.map(history.set_index("case_id").date))
    assert not acts.duplicated(["policy", "case_id"]).any()
    assert set(waited.dt.days) == {0, 1, 2}


def test_a_file_without_dates_is_split_by_its_seed_and_not_by_its_order():
    history = simulated().drop(columns="date")
    result = planner.backtest(history, MONEY)
    assert (result.summary["split"], result.summary["test_cases"]) == ("random", 240)
    assert "random half" in result.page.answer
    assert result.decisions.equals(planner.backtest(history[::-1], MONEY).decisions)
    assert not result.decisions.equals(planner.backtest(history, MONEY, seed=1).decisions)


@pytest.mark.slow
def test_workers_do_not_change_the_result(cluster):
    history = simulated(days=14, per_day=20)
    alone, shared = (
        planner.backtest(history, MONEY, refit=1, cluster=at) for at in (None, cluster)
    )
    assert alone.summary | {"seconds": None} == shared.summary | {"seconds": None}
    assert alone.decisions.equals(shared.decisions)


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        (simulated(days=1), {}, "only 2026-03-02"),
        (simulated(), {"start": "2026-03-02"}, "no days to learn from"),
        (simulated(), {"start": "2027-01-01"}, "no days to test on"),
        (simulated(), {"refit": 0}, "`refit`"),
        (simulated(), {"label_delay": 4}, "label_delay=4"),
        (simulated(), {"base_rate": 0.1}, "states its own"),
        (simulated(), {"by": "regoin"}, "Did you mean 'region'"),
        (simulated().assign(label=None), {}, "no labels"),
        (simulated().drop(columns="date"), {"start": "2026-03-04"}, "no days"),
        (simulated().drop(columns="date"), {"refit": 2}, "`refit`"),
    ],
)
def test_bad_input_is_refused(history, options, message):
    with pytest.raises(planner.InputError, match=message):
        planner.backtest(history, STATED, **options)
