"""Which part of `--history` a day's plan may know."""

import planner
from tests.histories import MONEY, simulated

TODAY, YESTERDAY = "2026-03-07", "2026-03-06"
BACKLOG = MONEY | {"backlog": {"days": 1}}
ROOMY = BACKLOG | {"capacity": {"cases": 12}}


def planned(cases, scenario, history, date=None):
    summary = planner.plan(cases, scenario, history=history, date=date).summary
    return summary["calibration"], summary["objective"]


def test_the_history_of_today_and_later_changes_neither_the_fit_nor_the_arrivals_expected():
    history = simulated()
    earlier = history[history.date < TODAY]
    busier = history.assign(amount=history.amount.where(history.date < TODAY, 10_000))
    assert planned(history, ROOMY, busier, TODAY) == planned(history, ROOMY, earlier, TODAY)


def test_a_case_that_is_still_open_lends_no_label():
    history = simulated()
    calibration, _ = planned(history, BACKLOG, history, TODAY)
    assert calibration["cases"] == (history.date < YESTERDAY).sum()


def test_without_dates_the_cases_being_planned_lend_no_label():
    history = simulated().drop(columns="date")
    calibration, _ = planned(history[:100], MONEY, history)
    assert calibration["cases"] == len(history) - 100
