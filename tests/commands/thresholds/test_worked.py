"""Figures that were worked out apart from this code."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import planner

DATA = Path(__file__).parents[2] / "data"
PAYMENTS = DATA / "payments_2pct.csv.gz"
PAYMENT_COSTS = {"costs": {"miss": 160, "false_alarm": 8}}
TWELVE = PAYMENT_COSTS | {"analysts": [{"name": "analyst", "count": 12, "cases": 250}]}


def figures(row, keys="flagged tp cost"):
    return tuple(row[key] for key in keys.split())


def small(scores, labels, **costs):
    history = pd.DataFrame({"score": scores, "label": labels})
    return planner.thresholds(history, {"costs": costs}).summary


def test_bank():
    costs, grid = {"costs": {"miss": 500, "false_alarm": 10}}, "0.01:0.99:300"
    at = [0.5, 0.02035848, 0.0198328, grid]
    summary = planner.thresholds(DATA / "bank_15000.csv", costs, at=at).summary
    half, cheapest, on_grid, *grid = summary["at"]
    assert figures(summary["best"]) == figures(cheapest) == (1824, 280, 42940)
    assert figures(min(grid, key=lambda row: row["cost"])) == figures(on_grid) == (1897, 280, 43670)
    assert figures(summary["f2"]) == (410, 220, 59400)
    assert figures(summary["f1"]) == (242, 183, 76590)
    assert figures(half) == (134, 124, 105600)
    assert summary["roc_auc"] == pytest.approx(0.9270, abs=5e-5)
    assert summary["average_precision"] == pytest.approx(0.6138, abs=5e-5)
    assert not summary["f1"]["plausible"]


def test_cards_establish_no_difference():
    costs = {"costs": {"miss": 150, "false_alarm": 5, "review": 25}}
    result = planner.thresholds(DATA / "cards_1500.csv", costs)
    summary = result.summary
    assert figures(summary["best"]) == figures(summary["f1"]) == (25, 6, 2070)
    assert figures(summary["f2"], "flagged cost") == (33, 2155)
    assert summary["flag_nothing"]["cost"] == 2250
    assert summary["f2"]["plausible"] and summary["flag_nothing"]["plausible"]
    assert summary["band"]["high"] is None
    assert "not established" in result.page.answer


@pytest.mark.parametrize(
    ("file", "threshold", "expected", "share"),
    [
        ("payments_2pct.csv.gz", 0.82227, (145, 625, 13800), 0.56875),
        ("payments_02pct.csv.gz", 0.92395864, (71, 590, 25360), 0.2075),
    ],
)
def test_payments(file, threshold, expected, share):
    summary = planner.thresholds(DATA / file, PAYMENT_COSTS, at=threshold).summary
    best = summary["best"]
    assert figures(best, "tp fp cost") == figures(summary["at"][0], "tp fp cost") == expected
    assert best["threshold"] == pytest.approx(threshold, abs=1e-6)
    assert summary["flag_nothing"]["cost"] == 32000
    assert best["share_saved"] == pytest.approx(share)
    assert summary["analytic_threshold"] == pytest.approx(8 / 168)


def test_payments_beside_the_cheapest():
    scenario = PAYMENT_COSTS | {"capacity": {"cases": 30}}
    summary = planner.thresholds(PAYMENTS, scenario, at=[0.8223]).summary
    assert figures(summary["best"], "threshold flagged") == (0.82227, 770)
    assert figures(summary["f1"], "tp fp cost") == (95, 117, 17736)
    assert summary["f1"]["over_best"] / 13800 == pytest.approx(0.285, abs=5e-4)
    assert summary["flag_everything"]["cost"] == 78400
    assert figures(summary["at"][0], "threshold flagged") == (0.8223, 767)
    assert figures(summary["best_feasible"]) == (30, 23, 28376)


def test_two_recalls_that_cannot_be_told_apart():
    [row] = planner.thresholds(counts=[(71, 590, 129, 99210)]).summary["counts"]
    assert row["recall"] == 0.355
    assert (row["recall_high"] - row["recall_low"]) / 2 / 1.96 == pytest.approx(0.0338, abs=4e-4)
    assert row["recall_low"] < 0.36 < 0.40 < row["recall_high"]


@pytest.mark.parametrize(("miss", "expected"), [(160, 0.0476), (400, 0.0196)])
def test_break_even_needs_no_file(miss, expected):
    summary = planner.thresholds(None, PAYMENT_COSTS, overrides={"costs.miss": miss}).summary
    assert summary["analytic_threshold"] == pytest.approx(expected, abs=5e-5)


def test_a_million_payments_need_308_analysts():
    summary = planner.feasibility(PAYMENTS, TWELVE, threshold=0.82227, volume=1e6).summary
    assert summary["feasible"] is False
    assert figures(summary, "alerts_per_day caught_per_day") == (77000, 14500)
    assert figures(summary, "analysts_needed overloaded_days") == (308, 1)
    assert summary["highest_load"] == pytest.approx(77000 / 3000)
    assert summary["ways_out"]["add_analysts"]["analysts"] == 308
    assert summary["ways_out"]["raise_threshold"]["saving_per_day"] == 100 * (32000 - 28376)


def test_rounded_figures_need_309():
    vendor = {"precision": 0.1883, "recall": 0.725, "base_rate": "2%", "volume": 1_000_000}
    summary = planner.feasibility(None, TWELVE, **vendor).summary
    assert (round(summary["alerts_per_day"]), summary["analysts_needed"]) == (77005, 309)


@pytest.mark.parametrize("counts", [["42,24,7,100"], [(42, 24, 7, 100)], "42, 24, 7, 100"])
def test_claims(counts):
    [row] = planner.thresholds(None, PAYMENT_COSTS, counts=counts).summary["counts"]
    assert figures(row, "flagged recall f2") == pytest.approx((66, 0.8571, 0.8015), abs=5e-5)
    assert row["cost"] == 7 * 160 + 24 * 8


def test_tied_scores_are_never_split():
    best = small([0.3, 0.2, 0.1, 0.1, 0.1], [1, 0, 1, 0, 0], false_alarm=10, miss=25)["best"]
    assert figures(best, "threshold cost") == (0.3, 25)


def test_a_cutoff_that_a_grid_would_miss():
    best = small([0.001, 0.002, 0.003, 0.9], [0, 0, 1, 1], false_alarm=1, miss=1)["best"]
    assert figures(best, "threshold flagged cost") == (0.003, 2, 0)


def test_flagging_nothing_has_no_threshold():
    scores = np.arange(1001)
    summary = small(scores, scores == 3, false_alarm=10, miss=25)
    assert figures(summary["best"], "threshold flagged") == (None, 0)
    assert summary["at"] == []


def test_a_blank_label_is_not_a_negative():
    summary = small([0.9, 0.8, 0.7], [None, 1, 0], false_alarm=100, review=30, miss=50)
    assert figures(summary["best"], "flagged tp fp cost") == (2, 1, 0, 30)
    assert "The outcome is unknown for 1 case" in summary["warnings"][-1]


def test_zero_costs_flag_nothing_and_say_so():
    summary = small([0.9, 0.8], [1, 0], miss=0)
    assert summary["best"]["flagged"] == 0
    assert any("all cut-offs tie" in warning for warning in summary["warnings"])
