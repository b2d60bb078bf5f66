import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit, logit

from planner import InputError
from planner.calibration import Calibration, HistoryWindow, calibrate_before
from planner.calibration.curves import Sample, fit_isotonic, fit_logistic
from tests.histories import loaded, simulated

WHOLE = HistoryWindow()


def fitted(score, label, window=WHOLE, **columns):
    frame = pd.DataFrame({"case_id": range(len(score)), "score": score, "label": label, **columns})
    return calibrate_before(None, loaded(frame), window)


def drawn(truth, size=20_000):
    rng = np.random.default_rng(1)
    score = rng.random(size)
    return score, 1.0 * (rng.random(size) < truth(score))


def sample(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=300).round(1))
    return Sample(x, 1.0 * (rng.random(300) < expit(2 * x)), rng.integers(1, 5, 300) * 1.0)


@pytest.mark.parametrize("seed", range(5))
def test_isotonic_fit_matches_scipy(seed):
    x, labels, weights = sample(seed)
    points = pd.DataFrame(
        {
            "x": [*x, x[0], x[-1]],
            "positive": [*labels * weights, weights[0] / 2, 0],
            "weight": [*weights, weights[0] / 2, weights[-1] / 2],
        }
    )
    pooled = points.groupby("x").sum()
    expected = isotonic_regression(pooled.positive / pooled.weight, weights=pooled.weight).x
    found = fit_isotonic(sample(seed)).probability(pooled.index.to_numpy())
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_logistic_fit_matches_a_general_optimiser(seed):
    x, labels, weights = sample(seed)
    ones, zeros = labels.sum(), (1 - labels).sum()
    targets = np.where(labels, (ones + 1) / (ones + 2), 1 / (zeros + 2))

    def loss(line):
        z = line[0] + line[1] * x
        return weights @ (np.logaddexp(0, z) - targets * z)

    level, slope = minimize(loss, [0, 0]).x
    expected = expit(level + slope * x)
    assert fit_logistic(sample(seed)).probability(x) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("truth", "method"),
    [
        (lambda score: expit(0.5 * logit(score) - 2), "logistic"),
        (lambda score: np.where(score < 0.5, 0.02, 0.6), "isotonic"),
    ],
)
def test_held_out_loss_picks_the_method_that_suits_the_truth(truth, method):
    calibration = fitted(*drawn(truth))
    points = np.array([0.1, 0.3, 0.7, 0.9])
    assert calibration.method == method
    assert calibration.probability(points) == pytest.approx(truth(points), abs=0.03)
    assert np.all(np.diff(calibration.probability(np.linspace(0, 1, 2001))) > 0)


@pytest.mark.parametrize(
    ("score", "label"),
    [
        ([0.1, 0.9], [0, 1]),
        ([0, 0, 0, 1, 1, 1] * 3, [0, 0, 0, 1, 1, 1] * 3),
        ([0.5] * 12, [0, 1] * 6),
        ([0.9, 0.8, 0.2, 0.1], [0, 0, 1, 1]),
        ([-300, 0, 700, 1000], [0, 0, 1, 1]),
    ],
)
def test_few_labels_keep_the_order_and_never_give_certainty(score, label):
    calibration = fitted(score, label)
    assert np.all(np.diff(calibration.probability(np.unique(score) * 1.0)) > 0)
    extremes = calibration.probability(np.array([-1e12, 0, 1, 1e12]))
    assert np.all((extremes > 0) & (extremes < 1))


def test_scores_outside_the_unit_range_are_calibrated():
    score, label = drawn(lambda score: expit(6 * score - 4))
    found = fitted(1000 * score, label).probability(np.array([200.0, 800.0]))
    assert found == pytest.approx(expit(np.array([1.2, 4.8]) - 4), abs=0.02)


def test_a_base_rate_multiplies_the_odds():
    score, label = drawn(lambda score: score / 2, 2_000)
    shifted = fitted(score, label, HistoryWindow(base_rate=0.01))
    change = logit(shifted.probability(score)) - logit(fitted(score, label).probability(score))
    assert change == pytest.approx(logit(0.01) - logit(label.mean()))


def test_blank_labels_are_left_out_and_not_taken_as_negative():
    score, label = drawn(lambda score: score, 500)
    padded = fitted([*score, *[0.9] * 400], [*label, *[None] * 400])
    assert (padded.cases, padded.unlabelled) == (500, 400)
    assert padded.probability(np.array([0.9])) == pytest.approx(0.9, abs=0.07)


def test_weights_undo_a_review_rule_that_the_score_does_not_explain():
    rng = np.random.default_rng(2)
    tipped_off = rng.random(40_000) < 0.1
    label = rng.random(40_000) < np.where(tipped_off, 0.8, 0.1)
    chance = np.where(tipped_off, 1, 0.1)
    seen = np.where(rng.random(40_000) < chance, label, np.nan)
    score, middle = rng.random(40_000), np.array([0.5])
    weighted = fitted(score, seen, inclusion_probability=chance)
    assert weighted.probability(middle) == pytest.approx(0.17, abs=0.02)
    assert fitted(score, seen).probability(middle) > 0.4


def test_the_order_of_rows_makes_no_difference():
    frame = simulated().round({"score": 1})
    shuffled = frame.sample(frac=1, random_state=0)
    first, second = (calibrate_before(None, loaded(rows), WHOLE) for rows in (frame, shuffled))
    assert first == second


@pytest.mark.parametrize(
    ("window", "first", "last"),
    [
        (WHOLE, "2026-03-02", "2026-03-07"),
        (HistoryWindow(label_delay=2), "2026-03-02", "2026-03-05"),
        (HistoryWindow(start=datetime.date(2026, 3, 6)), "2026-03-06", "2026-03-07"),
    ],
)
def test_the_history_is_cut_before_the_day(window, first, last):
    frame = simulated()
    calibration = calibrate_before(datetime.date(2026, 3, 8), loaded(frame), window)
    used = frame[frame.date.between(first, last)]
    assert (calibration.first_date, calibration.last_date) == (first, last)
    assert (calibration.cases, calibration.positives) == (len(used), used.label.sum())


@pytest.mark.parametrize(
    ("frame", "window", "message"),
    [
        (simulated(), HistoryWindow(label_delay=30), "no cases to learn from .* --label-delay 30"),
        (simulated().assign(label=0), WHOLE, "0 positive and 360 negative"),
        (simulated().drop(columns="date"), HistoryWindow(label_delay=1), "no days"),
    ],
)
def test_a_history_with_nothing_usable_is_refused(frame, window, message):
    with pytest.raises(InputError, match=message):
        calibrate_before(datetime.date(2026, 3, 8), loaded(frame), window)


def test_plain_data_reproduces_a_calibration_exactly():
    calibration = fitted(*drawn(lambda score: np.where(score < 0.5, 0.02, 0.6), 2_000))
    saved = json.loads(json.dumps(calibration.to_dict(), allow_nan=False))
    assert saved == calibration.to_dict()
    assert Calibration.from_dict(saved) == pickle.loads(pickle.dumps(calibration)) == calibration


@pytest.mark.parametrize(
    "damage",
    [
        {"curve": None},
        {"cases": "many"},
        {"curve": {"slope": 1, "knots": [], "levels": []}},
        {"curve": {"slope": 1, "knots": [0, 1], "levels": [0]}},
        {"curve": {"slope": 1, "knots": [0, 1], "levels": [1, 0]}},
        {"curve": {"slope": float("nan"), "knots": [0], "levels": [0]}},
        {"scale": {"logit": False, "offset": 0, "spread": 0}},
    ],
)
def test_a_damaged_calibration_is_refused(damage):
    with pytest.raises(InputError, match="damaged"):
        Calibration.from_dict(fitted([0.1, 0.9], [0, 1]).to_dict() | damage)


def test_the_unit_of_the_score_does_not_matter_however_large():
    score, label = drawn(lambda score: score, size=500)
    small, large = (fitted(unit * score, label).probability(unit * score) for unit in (10, 1e300))
    assert large == pytest.approx(small)
