import json
from dataclasses import replace

import numpy as np
import pytest

import planner
from benchmarks.calibration import WORLDS, tally
from planner.calibration import Calibrator
from tests.histories import MONEY, simulated

HISTORY = simulated(days=20, per_day=400)
LATER = HISTORY[HISTORY.date >= "2026-03-12"]


def test_a_true_probability_passes_and_its_figures_match_arithmetic():
    result = planner.calibrate(HISTORY, MONEY)
    summary, bins = result.summary, result.reliability
    assert summary["verdict"] == "calibrated"
    assert summary["brier"]["before"] == pytest.approx(((LATER.score - LATER.label) ** 2).mean())
    likelihood = np.where(LATER.label, LATER.score, 1 - LATER.score)
    assert summary["log_loss"]["before"] == pytest.approx(-np.log(likelihood).mean())
    money = summary["checks"]["all"]["money"]
    assert money["realised"] == pytest.approx(LATER.amount @ LATER.label)
    assert money["before"]["forecast"] == pytest.approx(LATER.amount @ LATER.score)
    assert (bins.cases.sum(), bins.positives.sum()) == (len(LATER), LATER.label.sum())
    assert result.drift.observed.tolist() == pytest.approx(
        HISTORY.groupby("date").label.mean().tolist()
    )


def test_an_inflated_score_is_caught_and_the_threshold_lands_at_its_true_probability():
    summary = planner.calibrate(HISTORY.assign(score=HISTORY.score**0.5), MONEY).summary
    assert summary["verdict"] == "needs_calibration"
    assert summary["checks"]["all"]["money"]["before"]["verdict"] == "too_high"
    assert summary["log_loss"]["after"] < summary["log_loss"]["before"]
    assert summary["thresholds"][0]["probability"] == pytest.approx(0.25, abs=0.04)


def test_the_checks_use_a_fit_that_has_not_seen_the_days_checked():
    flipped = HISTORY.assign(label=HISTORY.label.where(HISTORY.date < "2026-03-12", 1))
    before, after = (planner.calibrate(rows).summary for rows in (HISTORY, flipped))
    assert before["checked_calibration"] == after["checked_calibration"]
    assert after["checks"]["all"]["positives"]["after"]["verdict"] == "too_low"


def test_costly_cases_that_the_score_misjudges_are_pointed_out():
    costly = HISTORY.amount > HISTORY.amount.quantile(0.95)
    result = planner.calibrate(HISTORY.assign(label=HISTORY.label.mask(costly, 1)), MONEY)
    assert result.summary["checks"]["costly"]["money"]["after"]["verdict"] == "too_low"
    assert any("the costliest cases" in getattr(block, "text", "") for block in result.page.blocks)


def test_the_saved_calibration_is_the_one_that_the_next_plan_uses(tmp_path):
    planner.calibrate(HISTORY, MONEY, label_delay=2, base_rate=0.1).save(tmp_path / "run")
    saved = json.loads((tmp_path / "run/summary.json").read_text())["calibration"]
    today = simulated(days=1).assign(date="2026-03-22", case_id=lambda rows: "n" + rows.case_id)
    plan = planner.plan(today, MONEY, history=HISTORY, label_delay=2, base_rate=0.1)
    scores = today.set_index("case_id").score[plan.decisions.case_id].to_numpy()
    assert plan.decisions.probability.tolist() == [*Calibrator.from_dict(saved).of_scores(scores)]


def test_scores_that_are_no_probabilities_and_files_without_dates():
    result = planner.calibrate(HISTORY.assign(score=1000 * HISTORY.score).drop(columns="date"))
    summary = result.summary
    assert (summary["verdict"], summary["split"]) == ("needs_calibration", "random")
    assert summary["brier"]["before"] is None
    assert summary["thresholds"] == []
    assert set(result.figures) == {"reliability", "curve"}


def test_nothing_to_check_on_is_refused():
    blank = HISTORY.assign(label=HISTORY.label.where(HISTORY.date < "2026-03-12"))
    with pytest.raises(planner.InputError, match="no labels among the cases to check"):
        planner.calibrate(blank)


@pytest.mark.parametrize("name", ["false-approval", "tiny-scores"])
def test_a_score_that_is_far_off_needs_calibration(fault, name):
    fault(name)
    result = planner.calibrate("history.csv", "scenario.yaml")
    assert result.verdict == "needs_calibration"
    assert "should not be multiplied" in result.page.answer


def test_a_short_history_approves_nothing():
    result = planner.calibrate(simulated(days=4, per_day=25), MONEY)
    assert result.verdict == "cannot_tell"
    assert (result.rows.read, result.rows.decided) == (100, 50)


def test_the_top_of_the_queue_is_the_highest_expected_losses_of_every_day():
    expected = HISTORY.score * HISTORY.amount
    top = HISTORY[expected >= expected.quantile(0.95, interpolation="lower")]
    found = planner.calibrate(HISTORY, MONEY).top_of_queue
    assert found.realised == pytest.approx(top.amount @ top.label)
    assert found.total.forecast == pytest.approx(top.amount @ top.score)


def test_labels_that_miss_the_top_of_the_queue_approve_nothing():
    reviewed = HISTORY.assign(label=HISTORY.label.where(HISTORY.score > 0.4))
    result = planner.calibrate(reviewed, MONEY)
    assert result.verdict == "cannot_tell"
    assert "Audit" in result.reason


@pytest.mark.slow
def test_verdicts_and_intervals_hold_under_partial_labels():
    names = "reviewed_half_chargebacks", "audit_5", "all, bursts"
    first, *others = (tally(replace(WORLDS[name], days=16), range(5)) for name in names)
    counts = sum(others, first)
    assert counts["true: needs_calibration"] + counts["doubled: calibrated"] <= 1
    assert counts["doubled: needs_calibration"] >= 5
    for kind in "totals", "reliability", "drift":
        assert counts[f"{kind} covered"] >= 0.92 * counts[kind] > 0
