"""`feasibility`, `backtest` and `results` must tell one story of the same days."""

import numpy as np
import pandas as pd
import pytest

import planner
from tests.histories import STATED

DAYS = pd.date_range("2026-03-01", periods=14).strftime("%Y-%m-%d")


def fortnight(seed):
    """A quiet case keeps every date in the file. Alerts arrive from Monday to the next Monday."""
    rng = np.random.default_rng(seed)
    dates = [*DAYS, *rng.choice(DAYS[1:9], 11)]
    score = np.where(np.arange(len(dates)) < len(DAYS), 0.01, 0.9)
    cases = pd.DataFrame({"date": dates, "score": score, "amount": 100, "label": 1})
    return cases.assign(case_id=cases.index, patience=rng.integers(0, 4, len(cases)))


@pytest.mark.slow
def test_as_many_alerts_expire_as_when_each_day_is_planned_with_every_alert_required():
    scenario = STATED | {
        "capacity": {"cases": dict.fromkeys(["mon", "tue", "thu", "fri"], 2)},
        "backlog": {"days": "patience"},
        "rules": [{"where": "score > 0.5", "review": "all"}],
    }
    expired, overflow = [], []
    for cases in map(fortnight, range(4)):
        expired.append(planner.feasibility(cases, scenario, threshold=0.5).days.expired.sum())
        policies = planner.backtest(cases, scenario, start=DAYS[1]).summary["policies"]
        overflow.append(policies["optimal"]["overflow"])
    assert expired == overflow
    assert any(expired)


WEEKDAYS = dict.fromkeys(["mon", "tue", "wed", "thu", "fri"], 3)
TEAMS = [
    {"capacity": {"cases": WEEKDAYS}},
    {"capacity": {"minutes": 12}, "handling_minutes": "effort"},
    {"analysts": [{"name": "analyst", "count": 2, "cases": 1}]},
]
RULES = [[], [{"where": "x", "review": "all"}], [{"where": "x", "review": "none"}]]
RULES += [[{"where": "x", "at_least": 1}]]


def random_days(seed):
    """A first day to learn from, a week or so with gaps, and a last case after all have closed."""
    rng = np.random.default_rng(seed)
    dates = [DAYS[0]] * 2 + [*rng.choice(rng.choice(DAYS[1:10], 6, replace=False), 36)]
    cases = pd.DataFrame(
        {
            "date": [*dates, "2026-03-31"],
            "score": [0.1, 0.2, *rng.integers(1, 10, 36) / 10, 0.1],
            "x": [0, 0, *(1 * (rng.random(36) < 0.2)), 0],
            "case_id": [f"c{number:02}" for number in rng.permutation(39)],
            "amount": rng.integers(10, 200, 39),
            "effort": rng.integers(2, 7, 39),
            "patience": rng.integers(0, 4, 39),
        }
    )
    cases["label"] = [0, 1, *(1 * (rng.random(37) < cases.score[2:]))]
    scenario = STATED | TEAMS[seed % 3] | {"rules": RULES[seed % 4], "thresholds": [0.5]}
    return cases, scenario | ({"backlog": {"days": "patience"}} if seed % 5 else {})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(7))
def test_feasibility_loses_the_alerts_that_the_backtest_does(seed):
    cases, scenario = random_days(seed)
    check = planner.feasibility(cases, scenario)
    tested = planner.backtest(cases, scenario, start=DAYS[1])
    score = tested.scores["threshold_0.5"]
    assert check.feasible == (not score.overflow and not score.shortfall)
    if "backlog" in scenario and scenario["rules"] != RULES[3]:
        events = tested.logs["threshold_0.5"].table()
        expired = cases[cases.case_id.isin(events.case_id[events.wanted.eq(True)])]
        by_day = check.days.set_index("date").expired
        assert by_day[by_day > 0].to_dict() == expired.date.value_counts().to_dict()
    if (lowest := check.lowest_feasible_threshold) is not None:
        assert planner.feasibility(cases, scenario, threshold=lowest).feasible
    best = planner.thresholds(cases, scenario).best_feasible
    if best and best.threshold is not None:
        assert planner.feasibility(cases, scenario, threshold=best.threshold).feasible


@pytest.mark.parametrize("backlog", [{}, {"backlog": {"days": 0}}, {"backlog": {"days": 1}}])
def test_an_assignment_that_a_greedy_pass_misses_is_found(backlog):
    # Each day the first analyst would take the card, and leave the wire to nobody.
    cases = pd.DataFrame({"date": DAYS[:4].repeat(2), "score": [0.9, 0.8] * 4})
    cases["channel"] = ["card", "wire"] * 4
    analysts = [
        {"name": "senior", "cases": 1},
        {"name": "junior", "cases": 1, "handles": "channel == 'card'"},
    ]
    check = planner.feasibility(cases, {"analysts": analysts} | backlog, threshold=0.5)
    assert (check.feasible, check.backlog.highest, check.overloaded_days) == (True, 0, 0)
    # One more alert on the first day costs one review, and no more.
    more = pd.concat([cases, cases[:1]], ignore_index=True)
    check = planner.feasibility(more, {"analysts": analysts} | backlog, threshold=0.5)
    assert check.backlog.highest <= 1


def test_the_team_needed_is_one_that_the_replay_passes():
    # Two of these fill more than a shift, though a fluid queue would work them.
    cases = pd.DataFrame({"date": DAYS[:4].repeat(7), "score": 0.9, "effort": ([40] * 6 + [1]) * 4})
    scenario = {"handling_minutes": "effort", "backlog": {"days": 1}}
    scenario["analysts"] = [{"name": "analyst", "count": 2, "minutes": 60}]
    needed = planner.feasibility(cases, scenario, threshold=0.5).analysts_needed
    assert needed == 5  # 24 long reviews in five days.


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_days_worked_as_planned_give_the_same_results_as_the_backtest(seed):
    cases, scenario = random_days(seed)
    tested, runs = planner.backtest(cases, scenario, start=DAYS[1]), []
    events = tested.logs["threshold_0.5"].table()
    for date in tested.days.query("policy == 'threshold_0.5'").date.astype(str):
        carry = {"carry": runs[-1], "done": "all"} if runs and "backlog" in scenario else {}
        today = cases[cases.date == date]
        runs.append(planner.plan(today, scenario, date=date, policy="threshold_0.5", **carry))
    found = planner.results(runs, labels=cases, done="all")

    def finished(events):
        own = events[events.event == "finished"]
        return sorted(zip(own.case_id, own.time, strict=True))

    assert finished(found.log.table()) == finished(events) != []
    assert found.realised_saving == pytest.approx(tested.scores["threshold_0.5"].realised_saving)
    if "backlog" in scenario and scenario["rules"] != RULES[3]:
        check = planner.feasibility(cases, scenario)
        assert check.backlog.expired == check.days.reviews.sum() - found.done
