"""No argument of the wrong type or size gives anything but an InputError."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest

import planner
from tests.histories import STATED, simulated

CASES = pd.DataFrame({"case_id": ["a", "b"], "score": [0.5, 0.2], "date": "2027-01-11"})
SCENARIO = {"probability": "score", "costs": {"miss": 5}}
NEVER_VALID = [math.nan, -math.inf, -1, 10**400, True, "\0", [[1]], object(), np.ones(2), pd.NaT]


@pytest.mark.parametrize(
    "name",
    [
        *["cases", "scenario", "overrides", "date", "absent", "carry", "done", "history"],
        *["label_delay", "history_from", "base_rate", "gap", "time_limit", "solver", "export"],
    ],
)
def test_plan_refuses_nonsense_in_each_argument(name):
    for value in NEVER_VALID:
        with pytest.raises(planner.InputError):
            planner.plan(**{"cases": CASES, "scenario": SCENARIO, name: value})


def test_check_and_explain_refuse_nonsense_for_their_first_argument():
    for value in [*NEVER_VALID, None]:
        with pytest.raises(planner.InputError):
            planner.check(value, SCENARIO, cases=CASES)
        with pytest.raises(planner.InputError):
            planner.explain(value, "a")


def test_a_count_of_days_is_never_rounded_silently():
    with pytest.raises(planner.InputError, match="whole number"):
        planner.plan(CASES, SCENARIO, label_delay=1.5)


@pytest.mark.parametrize(
    "date",
    [datetime.date(2027, 1, 11), pd.Timestamp("2027-01-11 9:30"), np.datetime64("2027-01-11")],
)
def test_dates_and_numbers_may_come_from_numpy_or_pandas(date):
    summary = planner.plan(
        CASES, SCENARIO, date=date, gap=np.float32(0), time_limit=np.int64(5)
    ).summary
    assert (summary["date"], summary["reviews"]) == ("2027-01-11", 2)


STUDY_ARGUMENTS = {
    "thresholds": "min_recall volume base_rate fit date score objective counts",
    "feasibility": "volume base_rate fit history label_delay history_from precision",
    "staffing": "absent date gap",
    "calibrate": "start label_delay base_rate seed",
    "backtest": "start refit by seed",
    "compare": "scenarios",
    "sensitivity": "vary",
}


@pytest.mark.parametrize("command", STUDY_ARGUMENTS)
def test_studies_refuse_nonsense_in_each_argument(command):
    history, scenario = simulated(days=1).drop(columns="date"), STATED | {"thresholds": [0.5]}
    for name in STUDY_ARGUMENTS[command].split():
        for value in [*NEVER_VALID, {"a": 1}]:
            given = {name: value} if command == "compare" else {"scenario": scenario, name: value}
            with pytest.raises(planner.InputError):
                getattr(planner, command)(history, **given)


@pytest.mark.parametrize("name", ["beta", "base_rate"])
def test_a_figure_whose_square_vanishes_is_refused(name):
    with pytest.raises(planner.InputError, match="out of range"):
        planner.thresholds(simulated(), **{name: 1e-300})
