import json

import numpy as np
import pytest

import planner
from planner.calibration import Calibrator
from tests.histories import MONEY, simulated

HISTORY = simulated(days=20, per_day=400)
LATER = HISTORY[HISTORY.date >= "2026-03-12"]


def test_a_true_probability_passes_and_its_figures_match_arithmetic():
    result = planner.calibrate(HISTORY, MONEY)
    summary, bins = result.summary, result.reliability
    assert summary["verdict"] == "no_gain_proven"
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
    assert (summary["verdict"], summary["split"]) == ("not_probabilities", "random")
    assert summary["brier"]["before"] is None
    assert summary["thresholds"] == []
    assert set(result.figures) == {"reliability", "curve"}


def test_nothing_to_check_on_is_refused():
    blank = HISTORY.assign(label=HISTORY.label.where(HISTORY.date < "2026-03-12"))
    with pytest.raises(planner.InputError, match="no labels among the cases to check"):
        planner.calibrate(blank)
