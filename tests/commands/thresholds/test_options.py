import json

import numpy as np
import pandas as pd
import pytest

import planner
from tests.histories import simulated

COSTS = {"costs": {"miss": "amount", "false_alarm": 10}}
FLAT = {"costs": {"miss": 50, "false_alarm": 10}}


def test_a_range_lands_on_round_numbers():
    at = planner.thresholds(simulated(), at="0.1:0.9:9").summary["at"]
    assert [row["threshold"] for row in at] == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]


def test_a_lower_base_rate_is_like_repeating_the_negatives():
    history = simulated().drop(columns="case_id")
    repeated = pd.concat([history, *[history[history.label == 0]] * 3], ignore_index=True)
    shifted = planner.thresholds(
        history, COSTS, base_rate=repeated.label.mean(), volume=500
    ).summary
    direct = planner.thresholds(repeated, COSTS, volume=500).summary
    for key in "threshold", "precision", "share_saved", "alerts_per_day", "cost_per_day":
        assert shifted["best"][key] == pytest.approx(direct["best"][key])
    before = planner.thresholds(history, COSTS, at=shifted["best"]["threshold"]).summary
    assert shifted["base_rate_shift"]["kept"]["threshold"] == before["best"]["threshold"]
    # Reweighting adds no evidence.
    kept = shifted["base_rate_shift"]["kept"]
    same = planner.thresholds(history, COSTS, at=kept["threshold"]).at[0]
    assert kept["recall_low"] == pytest.approx(same.recall_low)


def test_scores_are_compared_at_their_own_best_and_at_equal_volume():
    history = pd.DataFrame({"a": [6, 5, 4, 3, 2, 1], "b": [6, 2, 5, 4, 3, 1]})
    history["label"] = 1, 1, 0, 0, 0, 0
    result = planner.thresholds(history, FLAT, score=["a", "b"])
    assert result.summary["best"]["threshold"] == 5
    assert result.models[["flagged", "cost"]].to_numpy().tolist() == [
        [2, 0],
        [5, 30],
        [2, 0],
        [2, 60],
    ]
    assert result.models.roc_auc.tolist()[:2] == [1, 5 / 8]
    assert result.models.plausible.all()
    assert result.overlap.jaccard.tolist() == [2 / 5, 1 / 3]
    by_f1 = planner.thresholds(history, FLAT, score=["a", "b"], objective="f1")
    assert by_f1.models.flagged.tolist()[:2] == [2, 1]


def test_a_useless_score_is_told_from_a_good_one():
    history = simulated(days=40).assign(noise=np.random.default_rng(5).random(2400))
    models = planner.thresholds(history, FLAT, score=["score", "noise"]).models
    assert models.plausible.tolist() == [True, False, True, False]


def test_counts_of_different_sizes_are_not_ranked():
    counts = [(4, 2, 1, 10), (40, 10, 10, 110)]
    assert planner.thresholds(None, FLAT, counts=counts).summary["best"] is None
    assert planner.thresholds(None, FLAT, counts=counts, volume=100).summary["best"]["tp"] == 40


@pytest.mark.parametrize(
    ("costs", "expected"),
    [
        ({"miss": 100, "review": 5, "false_alarm": 10, "effectiveness": 0.5}, 0.25),
        ({"miss": 4, "review": 5}, None),
        ({"miss": 5, "review": 5}, 1),
        ({"miss": 0}, None),
    ],
)
def test_the_break_even(costs, expected):
    assert planner.thresholds(None, {"costs": costs}).summary["analytic_threshold"] == expected


@pytest.mark.parametrize(
    ("score", "label", "missing", "warning"),
    [
        ([0.1, 0.2, 0.3], 0, ["f1", "roc_auc", "average_precision"], "No label is positive"),
        ([0.1, 0.2, 0.3], 1, ["roc_auc", "crossing"], "No label is negative"),
        ([0.1, 0.2, 0.3], np.nan, ["best", "f1", "band"], "Every label is blank"),
        ([0.4, 0.4, 0.4], [0, 1, 0], [], "All scores are equal"),
        ([0.4], 1, ["held_out"], "All scores are equal"),
    ],
)
def test_what_cannot_be_computed_is_named(score, label, missing, warning, tmp_path):
    history = pd.DataFrame({"score": score, "label": label, "other": score})
    result = planner.thresholds(history, FLAT, volume=10, min_recall=1, score=["score", "other"])
    assert all(result.summary[key] is None for key in missing)
    assert any(warning in text for text in result.summary["warnings"])
    assert result.summary["flag_everything"]["flagged"] == len(score)
    json.dumps(result.summary, allow_nan=False)
    result.save(tmp_path / "out")


def test_a_weekly_roster_needs_a_date_only_for_capacity():
    history, scenario = simulated().drop(columns="date"), FLAT | {"capacity": {"cases": {"mon": 9}}}
    summary = planner.thresholds(history, scenario).summary
    assert summary["best"] and summary["best_feasible"] is None
    assert "`date`" in summary["warnings"][0]
    monday = planner.thresholds(history, scenario, date="2026-03-02").summary
    assert 0 < monday["best_feasible"]["flagged"] <= 9


def test_the_curve_is_thinned_and_keeps_the_named_cutoffs():
    result = planner.thresholds(simulated(per_day=700), COSTS, at=0.123)
    curve = result.figures["roc"].data[0]
    assert len(curve.x) <= 2000 < len(result.scan)
    for row in result.cutoffs.itertuples():
        assert (
            np.hypot(np.subtract(curve.x, row.fpr), np.subtract(curve.y, row.recall)).min() < 1e-5
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": "high"}, "`at`: 'high' is not a number"),
        ({"at": float("nan")}, "`at`"),
        ({"at": "0:1"}, "low:high:points"),
        ({"at": "0:1:1e9"}, "low:high:points"),
        ({"min_recall": 80}, "`min_recall`"),
        ({"beta": 0}, "`beta`"),
        ({"volume": -1}, "`volume`"),
        ({"base_rate": 1}, "`base_rate`"),
        ({"fit": "most"}, "`fit`"),
        ({"objective": "auc"}, "`objective`"),
        ({"objective": "cost"}, "needs costs"),
        ({"score": ["score", "label"]}, "known only after a review"),
        ({"score": ["scoer"]}, "Did you mean 'score'"),
        ({"counts": ["1,2,3"]}, "TP,FP,FN,TN"),
        ({"counts": [(1, 2, 3, -4)]}, "TP,FP,FN,TN"),
        ({"date": "2026-03-02"}, "has its own"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(planner.InputError, match=message):
        planner.thresholds(simulated(), **options)


def test_bad_input_without_a_file():
    with pytest.raises(planner.InputError, match="nothing to evaluate"):
        planner.thresholds()
    with pytest.raises(planner.InputError, match="differs from case to case"):
        planner.thresholds(None, COSTS)
    with pytest.raises(planner.InputError, match="`at` needs scores"):
        planner.thresholds(None, FLAT, at=0.5)
