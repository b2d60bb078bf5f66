"""Intervals against textbook values, and against the truth of simulated histories."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import planner
from benchmarks import threshold_evidence
from benchmarks.worlds import LABELLINGS, World
from planner.capacity.ranking import Ranking
from planner.capacity.scan import FairLabels, Scan
from planner.commands.thresholds.cheapest import CostUncertainty
from planner.commands.thresholds.uncertainty import Intervals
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
        scan = Scan.along(Ranking.of(score), FairLabels(labels))
        band = CostUncertainty(scan, TABLE).band(scan.costs(TABLE))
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
        drawn = np.where(rng.random(3000) < chance, labels, np.nan)
        scan = Scan.along(Ranking.of(score), FairLabels(drawn, 1 / chance))
        intervals = Intervals(scan, None, day_of=np.zeros(3000, dtype=int))
        ends = intervals.of_rates(np.array([scan.ranking.cutoff(0.1)]))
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
    history = simulated().drop(columns="date")
    row = planner.thresholds(history, COSTS, at=0.3, volume=1000).summary["at"][0]
    flagged = history.score >= 0.3
    cost = np.where(flagged, 10 * (1 - history.label), 90 * history.label)
    reach = 1000 * 1.959964 * cost.std() / np.sqrt(len(cost))
    assert row["alerts_per_day"] == pytest.approx(1000 * flagged.mean())
    assert row["alerts_per_day_low"] < row["alerts_per_day"] < row["alerts_per_day_high"]
    assert row["cost_per_year"] == pytest.approx(365_000 * cost.mean())
    # With constant costs and many cases, the interval is near the normal one.
    assert row["cost_per_day_high"] - row["cost_per_day_low"] == pytest.approx(2 * reach, rel=0.2)


@pytest.mark.slow
def test_the_cheapest_cut_off_of_a_noise_score_seldom_shows_a_sure_saving():
    rng, sure = np.random.default_rng(3), 0
    for _ in range(100):
        history = pd.DataFrame({"score": rng.random(400), "label": rng.random(400) < 0.1})
        best = planner.thresholds(history, COSTS, volume=1000).summary["best"]
        sure += best["saving_per_day_low"] > 0
    assert sure <= 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["all, Pareto amounts", "audit_5"])
def test_intervals_hold_in_hard_worlds(name):
    world = replace(threshold_evidence.WORLDS[name], days=6)
    assert threshold_evidence.measured(world, runs=15).covered.mean() >= 0.92


@pytest.mark.parametrize("labelling", ["reviewed", "reviewed_half_chargebacks", "audit_unfinished"])
def test_labels_that_are_no_sample_give_ranges_and_no_cheapest(labelling):
    world = World(LABELLINGS[labelling], days=8)
    history, truth = world.draw(0)
    result = planner.thresholds(history, world.scenario, at=0.05, min_recall=0.9)
    [row], flagged = result.at, truth.score >= 0.05
    assert result.best is result.f1 is result.roc_auc is row.recall is row.cost is None
    assert row.recall_low <= flagged[truth.label == 1].mean() <= row.recall_high
    assert row.cost_low <= np.where(flagged, 5, truth.amount * truth.label).sum() <= row.cost_high
    assert (truth.score >= result.min_recall.threshold)[truth.label == 1].mean() >= 0.9
    assert "only ranges" in result.page.answer
    assert result.page.evidence()

    # Every case that the team has room for was reviewed, so the choice among those is known.
    known = planner.thresholds(truth, world.scenario).best_feasible
    fits = result.best_feasible
    assert (fits.threshold, fits.saving) == (known.threshold, pytest.approx(known.saving))

    check = planner.feasibility(history, world.scenario, threshold=0.05)
    assert check.recall is check.saving_per_day is None
    assert check.recall_low <= flagged[truth.label == 1].mean() <= check.recall_high
    with pytest.raises(planner.InputError, match="speak for every case"):
        planner.thresholds(history, world.scenario, score=["score", "amount"])


def test_only_mature_days_count_and_they_stand_for_a_whole_day():
    world = World(LABELLINGS["reviewed_all_chargebacks"], days=8, delay=3)
    history, truth = world.draw(0)
    mature = truth[truth.date <= truth.date.max() - pd.Timedelta(days=3)]
    late = planner.thresholds(history, world.scenario, at=0.05, volume=500).at[0]
    known = planner.thresholds(mature, {"costs": world.scenario["costs"]}, at=0.05, volume=500).at[
        0
    ]
    assert (late.recall, late.cost) == pytest.approx((known.recall, known.cost))
    assert late.a_day.saving.value == pytest.approx(known.a_day.saving.value)
