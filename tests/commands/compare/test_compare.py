import json

import numpy as np
import pandas as pd
import pytest

import planner
from planner import InputError, examples

CASES = pd.DataFrame(
    {
        "case_id": ["a", "b", "c", "d"],
        "score": [0.9, 0.8, 0.5, 0.1],
        "amount": [400, 10, 300, 2000],
        "label": [1, 1, 0, 1],
    }
)
UNLABELLED = CASES.drop(columns="label")


def view(name, miss, **more):
    return {"name": name, "probability": "score", "costs": {"miss": miss}} | more


# Reviews save 90, 80, 50 and 10 under FLAT, and 360, 8, 150 and 200 under BY_AMOUNT.
FLAT = view("flat", 100, capacity={"cases": 2})
BY_AMOUNT = view("by amount", "amount", capacity={"cases": 2})


def test_regret_on_paper():
    result = planner.compare(UNLABELLED, [FLAT, BY_AMOUNT])
    summary = result.summary
    assert summary["regret"]["flat"] == pytest.approx({"flat": 0, "by amount": 560 - 368})
    assert summary["regret"]["by amount"] == pytest.approx({"flat": 170 - 100, "by amount": 0})
    assert summary["robust"]["regret"] == pytest.approx({"flat": 30, "by amount": 50})
    assert summary["robust"]["max_regret"] == pytest.approx(50)
    assert result.queue["case_id"].tolist() == ["a", "c"]
    assert result.decisions["action"].tolist() == ["review", "pass", "review", "pass"]
    assert (summary["reviewed_by_all"], summary["depend_on_scenario"]) == (1, 2)
    assert result.cases.query("depends_on_scenario")["case_id"].tolist() == ["b", "d"]
    assert "best_threshold" not in summary


def test_scenarios_that_agree_have_no_regret():
    result = planner.compare(UNLABELLED, [FLAT, FLAT | {"name": "dear", "costs": {"miss": 900}}])
    assert (result.summary["robust"]["max_regret"], len(result.queue)) == (0, 2)
    assert result.summary["differences"] == {"costs.miss": {"flat": 100, "dear": 900}}


def test_a_plan_that_breaks_another_capacity_has_no_regret_but_a_reason():
    roomy = view("roomy", 100, capacity={"cases": 3})
    result = planner.compare(UNLABELLED, [FLAT, roomy])
    assert result.summary["regret"]["roomy"]["flat"] is None
    assert result.summary["misfits"]["roomy"]["flat"].startswith("uses 3 against the limit of 2")
    assert result.summary["regret"]["flat"]["roomy"] == pytest.approx(50)
    assert len(result.queue) == 2


def test_rules_that_contradict_each_other_leave_no_robust_queue(tmp_path):
    views = [
        view(demand, 100, rules=[{"where": "amount > 1000", "review": demand}])
        for demand in ("all", "none")
    ]
    result = planner.compare(UNLABELLED, views)
    assert result.summary["robust"] == {"status": "none_fits", "max_regret": None}
    assert result.summary["regret"]["none"]["all"] is None
    result.save(tmp_path)
    assert not (tmp_path / "queue.csv").exists()


def test_a_scenario_whose_own_rules_cannot_be_met_is_flagged():
    strict = FLAT | {"name": "strict", "rules": [{"review": "all"}]}
    summary = planner.compare(UNLABELLED, [strict, BY_AMOUNT]).summary
    assert (summary["rules_met"], summary["plans"]["strict"]["shortfall"]) == (False, 2)
    assert summary["robust"]["max_regret"] == pytest.approx(50)


def test_thresholds_on_paper_without_probabilities():
    views = [
        {"name": name, "costs": {"miss": miss, "false_alarm": 50}, "capacity": {"cases": 3}}
        for name, miss in (("cheap", 20), ("dear", 80))
    ]
    summary = planner.compare(CASES, views).summary
    assert summary["plans_skipped"]
    assert summary["best_threshold"] == {"cheap": 0.8, "dear": 0}
    assert (summary["same_threshold"], summary["same_feasible_threshold"]) == (False, True)
    assert [row["feasible"] for row in summary["thresholds"].values()] == [True, False]
    assert summary["threshold_loss"] == {
        "cheap": {"cheap": 0, "dear": 80 - 50},
        "dear": {"cheap": 50 - 20, "dear": 0},
    }
    assert summary["safest_threshold"]["threshold"] == 0.8


def test_the_robust_queue_passes_check_under_each_scenario(tmp_path):
    planner.compare(UNLABELLED, [FLAT, BY_AMOUNT]).save(tmp_path, report=False)
    for scenario, saving in (FLAT, 140), (BY_AMOUNT, 510):
        checked = planner.check(tmp_path / "queue.csv", scenario, cases=UNLABELLED).summary
        assert checked["expected_saving"] == pytest.approx(saving)


def test_the_order_of_the_rows_makes_no_difference():
    views = [view(name, 100, capacity={"cases": cases}) for name, cases in (("a", 1), ("b", 2))]
    tied = UNLABELLED.assign(score=0.5)
    queues = [planner.compare(rows, views).queue["case_id"].tolist() for rows in (tied, tied[::-1])]
    assert queues == [["a"], ["a"]]


@pytest.mark.parametrize(
    ("scenarios", "message"),
    [
        ([FLAT], "from 2 to"),
        (FLAT, "was given 1"),
        ([FLAT, FLAT], "2 scenarios are called 'flat'"),
        ([FLAT | {"currency": "USD"}, BY_AMOUNT | {"currency": "EUR"}], "EUR and USD"),
        ([FLAT, {"name": "bare"}], "'bare' does not set costs.miss"),
        ([FLAT, BY_AMOUNT | {"probability": None}], "needs probabilities"),
    ],
)
def test_bad_input(scenarios, message):
    with pytest.raises(InputError, match=message):
        planner.compare(UNLABELLED, scenarios)


def test_the_shipped_study_answers_its_question(tmp_path):
    names = "flat", "proportional", "heavy_tailed"
    files = [examples.SCENARIOS / "miss_cost" / f"{name}.yaml" for name in names]
    result = planner.compare(examples.CARD_HISTORY, files, date="2027-01-08")
    result.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())

    for name, file in zip(names, files, strict=True):
        plan = planner.plan(examples.CARD_HISTORY, file, date="2027-01-08").summary
        assert summary["plans"][name]["expected_saving"] == pytest.approx(plan["expected_saving"])
        scan = planner.thresholds(examples.CARD_HISTORY, file).summary
        assert summary["best_threshold"][name] == scan["best"]["threshold"]
        feasible = summary["thresholds"][name]["feasible_threshold"]
        assert feasible == scan["best_feasible"]["threshold"]
    assert not summary["same_threshold"]
    assert summary["robust"]["max_regret"] < min(p["max_regret"] for p in summary["plans"].values())
    assert "assumptions.recovery" in summary["causal_assumptions"]["heavy_tailed"]
    assert {"regret", "worst_regret"} <= set(result.figures)


def test_labels_of_reviewed_cases_alone_give_plans_but_no_threshold():
    score = np.linspace(0.01, 0.99, 200)
    label = np.where(score > 0.7, np.arange(200) % 2, np.nan)
    cases = pd.DataFrame({"case_id": range(200), "score": score, "label": label})
    unstated = [{"name": f"miss {miss}", "costs": {"miss": miss}} for miss in (10, 100)]
    result = planner.compare(cases, [each | {"probability": "score"} for each in unstated])
    assert (result.plans_skipped, result.scanned, result.thresholds) == (False, None, None)
    assert "cannot tell which threshold" in result.warnings[0]
    with pytest.raises(planner.InputError, match="labels that speak for every case"):
        planner.compare(cases, unstated)


def test_a_currency_that_only_a_later_scenario_names_is_used():
    cases = pd.DataFrame({"case_id": ["a"], "score": [0.5]})
    first = {"name": "first", "probability": "score", "costs": {"miss": 10}}
    assert (
        planner.compare(cases, [first, first | {"name": "b", "currency": "EUR"}]).currency == "EUR"
    )
