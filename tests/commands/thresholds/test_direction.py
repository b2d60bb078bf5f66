"""Negated scores under `lower_is_riskier` give the same findings, with every threshold negated."""

import pandas as pd
import pytest

import planner
from planner.report.page import Slider
from tests.histories import simulated

RISING = {
    "probability": "abs(score)",
    "costs": {"miss": "amount", "review": 5, "false_block": 20},
    "capacity": {"cases": 5},
    "rules": [{"where": "region == 'north'", "at_least": 2, "at_most": 3}],
}
FALLING = RISING | {"lower_is_riskier": True}
UP = simulated(days=4).round({"score": 2})
DOWN = UP.assign(score=-UP.score)


def mirrored(found, key=""):
    if isinstance(found, dict):
        return {name: mirrored(value, name) for name, value in found.items()}
    if isinstance(found, list):
        return [mirrored(value) for value in found]
    return -found if key.endswith("threshold") and isinstance(found, float) else found


def assert_mirrors(up, down, keys):
    for key in keys.split():
        assert up.summary[key], key
        assert down.summary[key] == mirrored(up.summary[key], key), key


def test_the_scan_and_its_report():
    up, down = planner.thresholds(UP, RISING, at=0.3), planner.thresholds(DOWN, FALLING, at=-0.3)
    assert_mirrors(up, down, "best best_feasible f1 crossing at in_use held_out roc_auc")
    pd.testing.assert_frame_equal(down.scan, up.scan.assign(threshold=-up.scan.threshold))
    band = up.summary["band"]
    assert down.summary["band"] == {"low": -band["high"], "high": -band["low"]}

    ahead, back = (each.figures["cost"].data[0] for each in (up, down))
    assert [-x for x in back.x] == list(ahead.x)[::-1]
    assert list(back.y) == list(ahead.y)[::-1]
    slider = next(block for block in down.page.evidence() if isinstance(block, Slider))
    assert "at or below" in slider.caption
    assert float(slider.stops[slider.start].label) == down.summary["best"]["threshold"]


def test_feasibility_and_its_ways_out():
    up = planner.feasibility(UP, RISING, threshold=0.3)
    down = planner.feasibility(DOWN, FALLING, threshold=-0.3)
    assert_mirrors(up, down, "alerts_per_day highest_load lowest_feasible_threshold ways_out")
    for words in "Lower the threshold to -0.", "or less", "Highest feasible threshold":
        assert words in str(down.page.blocks)


def test_compare():
    def compared(cases, scenario):
        scenario = {key: value for key, value in scenario.items() if key != "probability"}
        dearer = {"name": "dear", "costs": {"miss": "amount", "review": 30}}
        return planner.compare(cases, [scenario | {"name": "cheap"}, scenario | dearer])

    assert_mirrors(compared(UP, RISING), compared(DOWN, FALLING), "thresholds safest_threshold")


def test_a_score_that_runs_the_other_way_stops_without_the_key(fault):
    fault("falling-score")
    costs = [{"name": str(miss), "costs": {"miss": miss}} for miss in (10, 20)]
    for run in (
        lambda: planner.thresholds("history.csv"),
        lambda: planner.feasibility("history.csv", threshold=0),
        lambda: planner.compare("history.csv", costs),
    ):
        with pytest.raises(planner.InputError, match="lower_is_riskier: true"):
            run()


def test_sensitivity():
    def cheapest(cases, scenario):
        scenario = {key: value for key, value in scenario.items() if key != "probability"}
        runs = planner.sensitivity(cases, scenario, vary=["costs.review=2:40:3"]).summary["runs"]
        return [run["threshold"] for run in runs]

    assert cheapest(DOWN, FALLING) == [-threshold for threshold in cheapest(UP, RISING)]


@pytest.mark.parametrize(("threshold", "flagged"), [(299, 0), (300, 1), (580, 3), (850, 4)])
def test_a_credit_score_flags_at_or_below_the_threshold(threshold, flagged):
    cases = pd.DataFrame({"score": [580, 300, 720, 580], "label": [1, 1, 0, 0]})
    scan = planner.thresholds(cases, {"lower_is_riskier": True}, at=threshold)
    assert scan.summary["at"][0]["flagged"] == flagged
    assert [(cases.score <= each).sum() for each in scan.scan.threshold] == [0, 1, 3, 4]
