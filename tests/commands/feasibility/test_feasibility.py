import json

import numpy as np
import pandas as pd
import pytest

import planner
from tests.histories import simulated


def alerts_on(counts, **columns):
    """Alerts by day of March 2026, in which the 2nd is a Monday. Scores fall from row to row."""
    dates = [f"2026-03-{day:02}" for day, count in counts.items() for _ in range(count)]
    return pd.DataFrame({"date": dates, "score": np.linspace(0.99, 0.6, len(dates)), **columns})


def check(cases, scenario, threshold=0.5, **options):
    result = planner.feasibility(cases, scenario, threshold=threshold, **options)
    json.dumps(result.summary, allow_nan=False)
    assert result.page.answer.startswith("Feasible") == result.summary["feasible"]
    assert result.page.evidence()
    return result.summary


def team(count, **limits):
    return {"analysts": [{"name": "analyst", "count": count, **limits}]}


@pytest.mark.parametrize(
    ("fit", "feasible"), [(1, False), (0.8, False), (0.75, True), ("average", True)]
)
def test_one_bad_day_in_four(fit, feasible):
    summary = check(alerts_on({2: 4, 3: 15, 4: 9, 5: 2}), team(2, cases=5), fit=fit)
    assert summary["feasible"] is feasible
    assert (summary["alerts_per_day"], summary["overloaded_days"]) == (7.5, 1)
    assert (summary["highest_load"], summary["analysts_needed"]) == (1.5, 2 if feasible else 3)
    assert summary["backlog"] == pytest.approx({"final": 0, "highest": 5, "expired": None})


def test_skills_decide_though_the_total_fits():
    cases = alerts_on({2: 6}, channel=["wire"] * 4 + ["card"] * 2)
    analysts = [
        {"name": "senior", "cases": 2},
        {"name": "junior", "cases": 10, "handles": "channel == 'card'"},
    ]
    summary = check(cases, {"analysts": analysts})
    assert (summary["feasible"], summary["highest_load"], summary["analysts_needed"]) == (
        False,
        2,
        3,
    )
    assert (cases.score >= summary["lowest_feasible_threshold"]).sum() == 2


def test_reviews_cannot_be_split_between_analysts():
    summary = check(alerts_on({2: 30}), team(20, minutes=60) | {"handling_minutes": 40})
    assert (summary["feasible"], summary["highest_load"]) == (False, 1)
    assert summary["analysts_needed"] == summary["ways_out"]["add_analysts"]["analysts"] == 30


@pytest.mark.slow
def test_uneven_reviews_need_more_analysts_than_their_total():
    cases = alerts_on({2: 7}, effort=[40] * 6 + [1])
    summary = check(cases, team(5, minutes=60) | {"handling_minutes": "effort"})
    assert (summary["feasible"], summary["analysts_needed"]) == (False, 6)


@pytest.mark.parametrize(
    ("minutes", "limit", "feasible"), [([30.0000004] * 2, 60, False), ([0.1, 0.2], 0.3, True)]
)
@pytest.mark.parametrize("named", [False, True])
def test_limits_hold_to_the_last_digit(minutes, limit, feasible, named):
    limits = team(1, minutes=limit) if named else {"capacity": {"minutes": limit}}
    summary = check(alerts_on({2: 2}, effort=minutes), limits | {"handling_minutes": "effort"})
    assert summary["feasible"] is feasible


@pytest.mark.parametrize(("days", "expired"), [(0, 7), (1, 4), (2, 1), (3, 0)])
def test_a_backlog_counts_working_days(days, expired):
    # Friday's 8 meet 3 reviews a day, on Friday and from Monday. Saturday's 2 wait behind them.
    weekdays = dict.fromkeys(["mon", "tue", "wed", "thu", "fri"], 3)
    scenario = {"capacity": {"cases": weekdays}, "backlog": {"days": days}}
    summary = check(alerts_on({6: 8, 7: 2}), scenario)
    assert summary["backlog"]["expired"] == expired
    assert summary["feasible"] is (expired == 0)
    assert (summary["overloaded_days"], summary["highest_load"]) == (2, None)


def test_a_lone_day_cannot_hide_behind_a_backlog():
    summary = check(alerts_on({2: 8}), {"capacity": {"cases": 5}, "backlog": {"days": 3}})
    assert summary["feasible"] is False


def test_work_that_nobody_handles():
    summary = check(alerts_on({2: 2}, amount=[9, 1]), team(3, cases=9, handles="amount < 5"))
    assert summary["feasible"] is False
    assert summary["highest_load"] is summary["analysts_needed"] is None
    assert summary["lowest_feasible_threshold"] is summary["ways_out"]["add_analysts"] is None
    assert "nobody on shift handles" in summary["warnings"][0]


def test_with_no_roster_capacity_is_what_grows():
    summary = check(alerts_on({2: 4, 3: 15}), {"capacity": {"cases": 10}})
    assert summary["analysts_needed"] is None
    assert summary["ways_out"]["add_analysts"]["capacity"] == pytest.approx({"cases": 15})


def test_with_no_limit_everything_fits():
    summary = check(alerts_on({2: 4}), None)
    assert (summary["feasible"], summary["highest_load"]) == (True, 0)
    assert summary["lowest_feasible_threshold"] == 0


MIXED = {
    "handling_minutes": "2 + log1p(amount)",
    "analysts": [
        {"name": "north", "count": 2, "minutes": 25, "handles": "region == 'north'"},
        {"name": "any", "minutes": 40, "cases": 7, "speed": 1.3},
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        (MIXED, {}),
        (MIXED, {"fit": 0.7}),
        (MIXED, {"fit": "average"}),
        (MIXED, {"volume": 200}),
        (MIXED, {"base_rate": 0.05}),
        (MIXED | {"backlog": {"days": 2}}, {}),
        (MIXED | {"backlog": {"days": "1 if amount > 50 else 3"}}, {"volume": 200, "fit": 0.7}),
    ],
)
def test_the_lowest_feasible_threshold_fits_and_the_next_does_not(scenario, options):
    cases = simulated()
    lowest = check(cases, scenario, 0.9, **options)["lowest_feasible_threshold"]
    assert check(cases, scenario, lowest, **options)["feasible"]
    below = cases.score[cases.score < lowest].max()
    assert not check(cases, scenario, below, **options)["feasible"]
    scan = planner.thresholds(cases, scenario, **options).scan
    assert scan.threshold[scan.feasible].min() == lowest


def test_the_ways_out_on_paper():
    cases = pd.DataFrame(
        {
            "score": [0.9, 0.8, 0.7, 0.6, 0.1],
            "amount": [10, 20, 300, 400, 5],
            "label": [1, 0, 1, 1, 0],
        }
    )
    costs = {"miss": "amount", "review": 1, "false_block": 50}
    scenario = team(1, cases=2, daily_cost=70) | {"costs": costs, "probability": "score"}
    ways = check(cases, scenario)["ways_out"]
    raised, blocked, ranked, added = ways.values()
    assert (raised["threshold"], raised["saving_per_day"]) == (0.8, 8)
    assert (raised["positives_lost_per_day"], raised["saving_lost_per_day"]) == (2, 698)
    assert (blocked["block_threshold"], blocked["false_blocks_per_day"]) == (0.8, 1)
    assert blocked["saving_per_day"] == 10 - 50 + 698
    assert ranked["expected_saving_per_day"] == pytest.approx(210 + 240 - 2)
    assert ranked["threshold_expected_saving_per_day"] == pytest.approx(9 + 16 - 2)
    assert (added["added"], added["wages_per_day"], added["saving_per_day"]) == (1, 70, 706)

    tenfold = check(cases, scenario, volume=50, overrides={"analysts.analyst.count": 10})
    assert tenfold["ways_out"]["rank_better"]["expected_saving_per_day"] == pytest.approx(4480)
    only_large = check(cases, scenario | {"auto_block": "amount > 350"})
    assert only_large["ways_out"]["auto_block"] is None


def test_probabilities_stand_in_for_labels():
    cases = pd.DataFrame({"score": [0.8, 0.6, 0.2]})
    summary = check(cases, {"probability": "score"})
    assert (summary["basis"], summary["caught_per_day"]) == ("probabilities", pytest.approx(1.4))
    assert check(cases, None)["caught_per_day"] is None


def test_a_base_rate_moves_the_volume():
    cases = pd.DataFrame({"score": [0.9, 0.8, 0.2, 0.1, 0.1], "label": [1, 0, 0, 0, 0]})
    summary = check(cases, None, base_rate=0.01, volume=1000)
    assert summary["alerts_per_day"] == pytest.approx(10 + 990 / 4)


def test_audit_weights_never_change_the_volume():
    cases = pd.DataFrame({"score": [0.9, 0.8, 0.7], "label": [1, 1, None]})
    summary = check(cases.assign(inclusion_probability=[1, 0.5, 0.5]), None)
    assert (summary["alerts_per_day"], summary["caught_per_day"]) == (3, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a file"),
        ({"cases": alerts_on({2: 1})}, "threshold=0.5"),
        ({"cases": alerts_on({2: 1}), "precision": 0.5}, "either a file"),
        ({"cases": alerts_on({2: 1}), "threshold": 0.5, "base_rate": 0.1}, "`base_rate`"),
        ({"precision": 0.5, "recall": 0.5}, "also need"),
        ({"precision": 0, "recall": 0.5}, "`precision`"),
        ({"precision": 0.01, "recall": 1, "base_rate": 0.5, "volume": 9}, "more false alarms"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(planner.InputError, match=message):
        planner.feasibility(**arguments)


def test_demand_over_capacity_is_the_load_and_the_scan_agrees():
    analysts = [{"name": "fast", "minutes": 40, "speed": 2}, {"name": "slow", "minutes": 20}]
    scenario, cases = {"analysts": analysts, "handling_minutes": 10}, alerts_on({2: 30}, label=1)
    summary = check(cases, scenario)
    assert (summary["minutes_per_day"], summary["capacity"]["minutes"]) == (300, 100)
    assert summary["highest_load"] == pytest.approx(3)
    assert planner.thresholds(cases, scenario, at=0.5).summary["at"][0]["minutes_per_day"] == 300


@pytest.mark.parametrize(
    ("changes", "load"),
    [
        ({"capacity.minutes": 50}, 30 / 9),
        ({"analysts.slow.handling_minutes": 20}, 30 / 9),
        ({"audit.share": 0.25}, 4),
    ],
)
def test_demand_and_capacity_keep_one_basis(changes, load):
    analysts = [{"name": "fast", "minutes": 40, "speed": 2}, {"name": "slow", "minutes": 20}]
    scenario, cases = {"analysts": analysts, "handling_minutes": 10}, alerts_on({2: 30}, label=1)
    summary = check(cases, scenario, overrides=changes)
    assert summary["highest_load"] == pytest.approx(load)
    assert summary["minutes_per_day"] / summary["capacity"]["minutes"] == pytest.approx(load)
    [row] = planner.thresholds(cases, scenario, at=0.5, overrides=changes).summary["at"]
    assert row["minutes_per_day"] == pytest.approx(summary["minutes_per_day"])


@pytest.mark.parametrize(
    ("window", "days"), [({}, 4), ({"label_delay": 1}, 3), ({"history_from": "2026-03-04"}, 2)]
)
def test_a_short_file_can_be_its_own_history(window, days):
    cases, scenario = simulated(days=8), {"costs": {"miss": "amount"}, "capacity": {"cases": 2}}
    summary = check(cases, scenario, history=cases, **window)
    assert summary["calibration"]["cases"] == 60 * days
    assert summary["ways_out"]["rank_better"]["days"] == 4
