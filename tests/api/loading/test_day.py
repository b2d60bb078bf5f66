"""Which part of `--history` a day's plan may know."""

import pytest

import planner
from tests.histories import MONEY, simulated

TODAY, YESTERDAY = "2026-03-07", "2026-03-06"
BACKLOG = MONEY | {"backlog": {"days": 1}}


def planned(cases, scenario, history, date=None):
    summary = planner.plan(cases, scenario, history=history, date=date).summary
    return summary["calibration"], summary["objective"]


@pytest.mark.parametrize("scenario", [MONEY, BACKLOG], ids=["plain", "backlog"])
def test_the_history_of_today_and_later_changes_nothing(scenario):
    history = simulated()
    earlier = history[history.date < TODAY]
    assert planned(history, scenario, history, TODAY) == planned(history, scenario, earlier, TODAY)


def test_a_case_that_is_still_open_lends_no_label():
    history = simulated()
    calibration, _ = planned(history, BACKLOG, history, TODAY)
    assert calibration["cases"] == (history.date < YESTERDAY).sum()


def test_without_dates_the_cases_being_planned_lend_no_label():
    history = simulated().drop(columns="date")
    calibration, _ = planned(history[:100], MONEY, history)
    assert calibration["cases"] == len(history) - 100
