"""Cost scenarios under a deadline, against arithmetic on paper."""

import pandas as pd
import pytest

import planner

DAYS = 6
SCENARIO = {
    "name": "dear",
    "probability": "score",
    "costs": {"miss": "amount", "review": 30},
    "handling_minutes": 10,
    "deadline": {"minutes": 60},
    "analysts": [{"name": "ana", "shift": "08:00-18:00"}],
}
CHEAP = SCENARIO | {"name": "cheap", "costs": {"miss": "amount", "review": 10}}


def arrivals():
    """Each day, reviews that stop 20, 100 and 25, and one at night that nobody can reach."""
    day = pd.DataFrame({"hour": [9, 13, 17, 22], "amount": [40, 200, 50, 900], "score": 0.5})
    cases = pd.DataFrame({"day": pd.date_range("2027-01-04", periods=DAYS)}).merge(day, "cross")
    date = cases.pop("day") + pd.to_timedelta(cases.pop("hour"), "h")
    return cases.assign(case_id=[f"c{99 - at}" for at in cases.index], date=date)


def test_compare_values_each_scenarios_decisions_by_the_others_costs(tmp_path):
    result = planner.compare(arrivals(), [SCENARIO, CHEAP])
    assert result.plans["expected_saving"].tolist() == [DAYS * 70, DAYS * (10 + 90 + 15)]
    assert result.regrets == {
        "dear": {"dear": 0, "cheap": DAYS * (10 + 15)},
        "cheap": {"dear": DAYS * (10 + 5), "cheap": 0},
    }
    assert (result.replayed.safest, result.replayed.days) == ("cheap", DAYS)
    assert result.cases[:3].to_numpy().tolist() == [
        ["c99", 1, True, "pass", "review"],
        ["c98", 2, False, "review", "review"],
        ["c97", 1, True, "pass", "review"],
    ]
    result.save(tmp_path / "out")
    assert "costs of cheap" in (tmp_path / "out/report.html").read_text()
    assert planner.compare(arrivals(), [SCENARIO, CHEAP], date="2027-01-05").replayed.cases == 4


def test_wrong_costs_meet_the_true_team_and_block_only_where_that_is_allowed():
    blocking = CHEAP | {
        "auto_block": "amount > 500",
        "costs": CHEAP["costs"] | {"false_block": 100},
    }
    night = SCENARIO | {"analysts": [{"name": "bo", "shift": "12:00-23:00"}]}
    regrets = planner.compare(arrivals(), [night, blocking]).regrets
    assert regrets["cheap"]["dear"] == DAYS * 5
    assert regrets["dear"]["cheap"] == DAYS * (10 + 15 + 400)


def test_sensitivity_replays_each_point(tmp_path):
    result = planner.sensitivity(arrivals(), SCENARIO, vary=["costs.review=10:30:2"])
    assert result.runs["expected_saving"].tolist() == [DAYS * 115, DAYS * 70]
    assert result.runs["regret"].tolist() == [DAYS * 25, 0]
    assert result.runs["changed"].tolist() == [DAYS * 2, 0]
    assert result.bars[0].matters
    result.save(tmp_path / "out")


def test_a_number_that_live_sees_for_itself_moves_the_saving_and_costs_no_regret():
    result = planner.sensitivity(arrivals(), SCENARIO, vary=["deadline.minutes=5:65:2"])
    assert result.runs["expected_saving"].tolist() == pytest.approx([0, DAYS * 70])
    assert not result.bars[0].matters
