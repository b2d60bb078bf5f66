"""Ctrl-C stops a study. It never cuts one of its plans short and goes on."""

import pytest

import planner
from planner.solver import solve
from tests.histories import STATED, simulated

TEAM = STATED | {
    "capacity": None,
    "handling_minutes": "2 + log1p(amount)",
    "analysts": [{"name": "senior", "minutes": 30}, {"name": "junior", "minutes": 20}],
}
DAY = {"date": "2026-03-05"}
STUDIES = {
    "backtest": {"scenario": TEAM},
    "feasibility": {"scenario": TEAM, "threshold": 0},
    "staffing": {"scenario": TEAM, **DAY},
    "sensitivity": {"scenario": TEAM, "vary": {"costs.review": (1, 9, 3)}, **DAY},
    "compare": {"scenarios": [TEAM | {"name": name} for name in "ab"], **DAY},
}


@pytest.fixture
def ctrl_c(monkeypatch):
    def interrupt(best, start):
        raise KeyboardInterrupt

    monkeypatch.setattr(solve, "_search", interrupt)


@pytest.mark.parametrize("command", STUDIES)
def test_a_study_stops(ctrl_c, command):
    with pytest.raises(KeyboardInterrupt):
        getattr(planner, command)(simulated(days=4), **STUDIES[command])


def test_a_plan_keeps_its_best_queue(ctrl_c):
    summary = planner.plan(simulated(days=4), TEAM, **DAY).summary
    assert (summary["status"], summary["cut_short_by"]) == ("time_limit", "interrupt")
    assert summary["reviews"] > 0
