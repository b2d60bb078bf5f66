"""Under a deadline, the threshold that a plan is compared with keeps to the clock too."""

import pandas as pd
import pytest

import planner


@pytest.mark.parametrize("finished", [2, 3])
def test_results_hold_a_threshold_to_the_clock(finished):
    times = ["03:00", "09:00", "09:30", "10:00"]
    cases = pd.DataFrame({"case_id": list("abcd"), "date": [f"2027-01-04 {at}" for at in times]})
    cases = cases.assign(score=0.9, label=1)
    scenario = {
        "probability": "score",
        "costs": {"miss": 100, "expiry": 3},
        "handling_minutes": 20,
        "deadline": {"minutes": 60},
        "analysts": [{"name": "ana", "shift": "09:00-17:00"}],
        "thresholds": [0.5],
    }
    # The threshold makes the same reviews, and also holds the night's case in vain.
    for policy, lead in ("threshold_0.5", 0), ("optimal", 3):
        plan = planner.plan(cases, scenario, policy=policy)
        outcomes = pd.DataFrame({"case_id": list("dcb")[:finished], "outcome": 1})
        result = planner.results([plan], outcomes=outcomes, labels=cases[["case_id", "label"]])
        assert result.summary["versus"]["threshold_0.5"]["known_difference"] == lead
