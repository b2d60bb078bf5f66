"""Intervals against textbook values, and against the truth of simulated histories."""

import numpy as np
import pandas as pd
import pytest

import planner
from planner.commands.thresholds import uncertainty
from planner.commands.thresholds.scan import Scan
from planner.commands.thresholds.stakes import Stakes
from planner.commands.thresholds.stand_in import stand_in
from planner.core.cases import History
from planner.core.costs import CostTable
from tests.histories import simulated

COSTS = {"costs": {"miss": 90, "false_alarm": 10}}
TABLE = CostTable(*np.array([[90.0], [0], [10], [1], [0]]))


def draw(rng, size):
    score = rng.beta(0.6, 6, size)
    return score, 1.0 * (rng.random(size) < score)


def test_wilson_on_a_published_example():
    # Newcombe (1998): 81 of 263.
    [row] = planner.thresholds(counts=[(81, 182, 0, 5)]).summary["counts"]
    assert (row["precision_low"], row["precision_high"]) == pytest.approx(
        (0.2553, 0.3662), abs=1e-4
    )


@pytest.mark.parametrize(("size", "widest"), [(300, 0.9), (5000, 0.3)])
def test_the_band_holds_the_truly_cheapest_cutoff(size, widest):
    rng, held, widths = np.random.default_rng(size), [], []
    for _ in range(200):
        score, labels = draw(rng, size)
        scan = Scan.of(History(stand_in(), labels), score)
        band = Stakes(scan, TABLE).band(scan.costs(TABLE))
        held.append(band[scan.ranking.cutoff(0.1)])
        widths.append(band.mean())
    assert np.mean(held) >= 0.95
    assert np.mean(widths) < widest


def test_recall_intervals_respect_a_thin_audit_sample():
    rng, held = np.random.default_rng(1), []
    score, labels = draw(rng, 10**6)
    truth = labels[score >= 0.1].sum() / labels.sum()
    for _ in range(200):
        score, labels = draw(rng, 3000)
        chance = np.where(score >= 0.1, 1, 0.02)
        history = History(
            stand_in(), np.where(rng.random(3000) < chance, labels, np.nan), 1 / chance
        )
        scan = Scan.of(history, score)
        sides = uncertainty.sides(scan, history, np.array([scan.ranking.cutoff(0.1)]))
        ends = uncertainty.rate_intervals(*sides)
        held.append(ends["recall_low"][0] <= truth <= ends["recall_high"][0])
    assert np.mean(held) >= 0.93


def test_later_days_judge_a_threshold_tuned_on_earlier_ones():
    history = pd.DataFrame(
        {
            "date": ["2026-03-02"] * 3 + ["2026-03-03"] * 3,
            "score": [0.9, 0.6, 0.2, 0.8, 0.7, 0.3],
            "label": [1, 1, 0, 1, 0, 1],
        }
    )
    held = planner.thresholds(history, COSTS).summary["held_out"]
    assert (held["method"], held["from"], held["threshold"]) == ("later_days", "2026-03-03", 0.6)
    assert (held["cost"], held["in_sample_cost"], held["flag_nothing_cost"]) == (100, 10, 180)


def test_cross_validation_sees_through_a_score_that_is_noise():
    rng, tuned, unseen = np.random.default_rng(2), [], []
    for _ in range(20):
        history = pd.DataFrame({"score": rng.random(400), "label": rng.random(400) < 0.1})
        summary = planner.thresholds(history, COSTS).summary
        tuned.append(summary["best"]["share_saved"])
        unseen.append(summary["held_out"]["share_saved"])
    assert np.mean(tuned) > 0.08
    assert np.mean(unseen) < np.mean(tuned) / 2


def test_volume_scales_totals_and_their_intervals():
    history = simulated()
    row = planner.thresholds(history, COSTS, at=0.3, volume=1000).summary["at"][0]
    flagged = history.score >= 0.3
    cost = np.where(flagged, 10 * (1 - history.label), 90 * history.label)
    reach = 1000 * 1.959964 * cost.std() / np.sqrt(len(cost))
    assert row["alerts_per_day"] == pytest.approx(1000 * flagged.mean())
    assert row["alerts_per_day_low"] < row["alerts_per_day"] < row["alerts_per_day_high"]
    assert row["cost_per_year"] == pytest.approx(365_000 * cost.mean())
    assert row["cost_per_day_high"] == pytest.approx(1000 * cost.mean() + reach)


def test_the_cheapest_cut_off_of_a_noise_score_seldom_shows_a_sure_saving():
    rng, sure = np.random.default_rng(3), 0
    for _ in range(100):
        history = pd.DataFrame({"score": rng.random(400), "label": rng.random(400) < 0.1})
        best = planner.thresholds(history, COSTS, volume=1000).summary["best"]
        sure += best["saving_per_day_low"] > 0
    assert sure <= 2
