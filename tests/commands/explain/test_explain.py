"""An explanation's arithmetic, and whether the decision really turns where it says."""

import numpy as np
import pandas as pd
import pytest

import planner
from planner import examples
from planner.commands.explain import advantage
from planner.core import defaults
from planner.policies import overload
from tests.oracle import Oracle
from tests.random_days import random_day

CASES = pd.DataFrame({"case_id": list("abc"), "score": [0.5, 0.2, 0.01], "amount": 100})
SCENARIO = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 2, "false_alarm": 1},
    "handling_minutes": 10,
    "capacity": {"minutes": 15},
}


@pytest.fixture
def explain(tmp_path):
    def explained(case, cases=CASES, scenario=SCENARIO, **options):
        if not (tmp_path / "run").exists():
            planner.plan(cases, scenario).save(tmp_path / "run", report=False)
        return planner.explain(tmp_path / "run", case, **options)

    return explained


def test_a_case_that_is_crowded_out_on_paper(explain):
    summary = explain("b").summary
    assert (summary["action"], summary["reason"]) == ("pass", "no_room")
    review = summary["options"][1]
    assert (review["cost_if_positive"], review["cost_if_negative"]) == (2, 3)
    assert review["expected_saving"] == pytest.approx(20 - 2.8)
    (limit,) = summary["kept_out_by"]
    assert (limit["name"], limit["needs"], limit["left"]) == ("capacity minutes", 10, 5)
    # It must save more than the 47.5 of case a: 101 p - 3, or 0.2 miss - 2.8.
    turns = summary["turns_at"]
    assert (turns["probability"], turns["miss"]) == pytest.approx((0.5, 251.5))
    assert turns["exact"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_decision_turns_just_past_the_stated_point_and_not_before(explain, seed):
    cases, scenario = random_day(seed)
    cases = cases.assign(probability=cases["score"], miss=cases["amount"])
    scenario = scenario | {
        "probability": "probability",
        "costs": scenario["costs"] | {"miss": "miss"},
    }
    row = seed % len(cases)
    case, oracle = cases["case_id"][row], Oracle(cases, scenario)
    result = explain(case, cases, scenario)
    summary, turns = result.summary, result.summary["turns_at"]
    assert result.page.answer.startswith(f"Case {case} is ")
    for option in summary["options"]:
        cost = oracle.cost(case, option["action"], option["analyst"])
        assert option["expected_cost"] == pytest.approx(cost)

    def action_at(column, value):
        changed = cases.copy()
        changed.loc[row, column] = value
        return planner.plan(changed, scenario, gap=0).decisions["action"][row]

    assert turns["exact"]
    for column, extremes in {"probability": (1e-6, 1 - 1e-6), "miss": (1e-6, 1e5)}.items():
        if (turn := turns[column]) is None:
            assert {action_at(column, value) for value in extremes} == {summary["action"]}
        else:
            step = 1e-4 * (turn - cases[column][row])
            assert action_at(column, turn - step) == summary["action"]
            assert action_at(column, turn + step) == turns[f"action_at_{column}"]


def test_on_a_large_day_the_estimate_from_prices_is_near_the_real_turn(tmp_path):
    cases = pd.read_csv(examples.CARD_CASES)
    scenario = {
        "probability": "score",
        "costs": {"miss": "amount + 15"},
        "handling_minutes": "3 + log1p(amount)",
        "analysts": [{"name": "a", "minutes": 900}, {"name": "b", "minutes": 700, "speed": 0.8}],
    }
    planned = planner.plan(cases, scenario)
    planned.save(tmp_path / "run", report=False)
    row = cases["score"].idxmin()
    turns = planner.explain(tmp_path / "run", cases["case_id"][row]).summary["turns_at"]
    assert (turns["method"], turns["exact"]) == ("prices", False)
    for factor, action in [(0.8, "pass"), (1.2, "review")]:
        cases.loc[row, "score"] = factor * turns["probability"]
        assert planner.plan(cases, scenario, gap=1e-4).decisions["action"][row] == action


def test_no_probability_brings_in_a_case_that_is_longer_than_any_shift(explain):
    cases = pd.DataFrame({"case_id": range(300), "score": 0.5, "amount": 100})
    cases["effort"] = [99, *[1] * 299]
    analysts = [{"name": "ana", "count": 2, "minutes": 60}]
    scenario = SCENARIO | {"handling_minutes": "effort", "capacity": None, "analysts": analysts}
    summary = explain(0, cases, scenario).summary
    assert [limit["name"] for limit in summary["kept_out_by"]] == ["ana-1 minutes", "ana-2 minutes"]
    assert summary["turns_at"]["probability"] is summary["turns_at"]["miss"] is None


def test_overrides_explain_the_case_under_other_settings(explain):
    assert explain("b", overrides={"capacity.minutes": 20}).summary["action"] == "review"


@pytest.mark.parametrize("case", ["B", "", "zz", "\udc80"])
def test_an_unknown_id_is_refused(explain, case):
    with pytest.raises(planner.InputError, match="no case"):
        explain(case)


def test_with_a_backlog_the_value_of_waiting_turns_with_the_probability(tmp_path):
    # With time to spare, a review pays above 2 / 1000, whatever it would be worth tomorrow.
    cases = pd.DataFrame({"case_id": ["a", "b"], "score": [0.5, 0.4], "date": "2027-01-11"})
    scenario = {
        "probability": "score",
        "costs": {"miss": 1000, "review": 2},
        "capacity": {"cases": 10},
        "backlog": {"days": 3, "decay": 0.1},
    }
    planner.plan(cases, scenario).save(tmp_path, report=False)
    turns = planner.explain(tmp_path, "a").summary["turns_at"]
    assert turns["probability"] == pytest.approx(0.002)
    assert turns["action_at_probability"] == "pass"


def test_a_free_review_with_room_for_it_has_no_turning_point():
    cases = pd.DataFrame({"case_id": list("abcde"), "score": [0.1679, 0.3576, 0.07, 0.9, 0.41]})
    cases = cases.assign(amount=[40.007, 223.9, 61.3, 7.77, 168.23], date="2027-01-04")
    scenario = {
        "probability": "score",
        "costs": {"miss": "amount"},
        "capacity": {"cases": 20},
        "backlog": {"days": 1, "decay": 0.1},
    }
    run = planner.plan(cases, scenario)
    assert [planner.explain(run, case).turns_at.probability for case in "abcde"] == [None] * 5


@pytest.fixture
def overloaded(tmp_path):
    """300 required cases of ten minutes each, and time for 120 of them."""
    cases = pd.DataFrame(
        {"case_id": range(300), "score": np.linspace(0.9, 0.1, 300), "amount": 100}
    )
    scenario = SCENARIO | {
        "capacity": None,
        "analysts": [{"name": "ana", "count": 20, "minutes": 60}],
        "rules": [{"name": "every", "where": "amount > 0", "review": "all"}],
    }
    planner.plan(cases, scenario).save(tmp_path / "run", report=False)
    return cases, tmp_path / "run"


def test_an_overloaded_day_takes_one_solve_and_turns_at_the_last_case_in(overloaded, monkeypatch):
    cases, run = overloaded
    solves, solve = [], advantage.solve
    monkeypatch.setattr(advantage, "solve", lambda *given: solves.append(1) or solve(*given))
    monkeypatch.setattr(overload, "solve", None)  # The floor is the run's own.
    turns = planner.explain(run, 250).turns_at
    assert len(solves) == 1
    assert (turns.settled, turns.exact, turns.action_at_probability) == (True, False, "review")
    assert turns.probability == pytest.approx(cases["score"][119], abs=0.005)


def test_analysts_who_are_alike_share_a_solve(monkeypatch):
    analysts = [{"name": "ana", "count": 2, "minutes": 10}, {"name": "bo", "minutes": 5}]
    run = planner.plan(CASES, SCENARIO | {"capacity": None, "analysts": analysts})
    solves, solve = [], advantage.solve
    monkeypatch.setattr(advantage, "solve", lambda *given: solves.append(1) or solve(*given))
    turns = planner.explain(run, "c").turns_at
    assert len(solves) == 2
    assert (turns.probability, turns.exact) == (pytest.approx(0.2), True)


def test_with_no_time_left_the_turning_points_are_said_to_be_unsettled(monkeypatch):
    run = planner.plan(CASES, SCENARIO)
    monkeypatch.setattr(defaults, "TIME_LIMIT", 0.0)
    result = planner.explain(run, "b")
    turns = result.turns_at
    assert (turns.settled, turns.exact, turns.probability, turns.miss) == (False, False, None, None)
    assert "unsettled" in result.page.brief[-1].text
