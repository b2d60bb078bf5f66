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


def test_a_case_that_expires_and_is_then_blocked_costs_one_expiry():
    cases = pd.DataFrame({"case_id": ["night"], "date": ["2027-01-04 03:00"], "score": 0.9})
    scenario = {
        "probability": "score",
        "costs": {"miss": 100, "expiry": 3, "false_block": 10},
        "auto_block": True,
        "handling_minutes": 20,
        "deadline": {"minutes": 60},
        "analysts": [{"name": "ana", "shift": "09:00-17:00"}],
        "rules": [{"review": "all"}],
    }
    plan = planner.plan(cases, scenario)
    result = planner.results([plan], labels={"night": 1}, done="all")
    assert plan.expected_saving == pytest.approx(0.9 * 100 - 0.1 * 10 - 3)
    assert result.summary["realised_saving"] == 100 - 3
    assert result.summary["planned_saving"] == pytest.approx(plan.expected_saving)
    assert result.summary["versus"]["threshold_0.5"]["known_difference"] == 0
