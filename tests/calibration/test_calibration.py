import datetime
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, isotonic_regression, minimize
from scipy.special import expit, logit

import planner
from planner import InputError, Scenario
from planner.calibration import Calibrator, HistoryWindow, calibrate_before, check_direction, fit
from planner.calibration.curves import Points, fit_isotonic, fit_logistic
from tests.histories import loaded, simulated

WHOLE = HistoryWindow()


def fitted(score, label, window=WHOLE, **columns):
    frame = pd.DataFrame({"case_id": range(len(score)), "score": score, "label": label, **columns})
    return calibrate_before(None, loaded(frame), window, Scenario())


def drawn(truth, size=20_000):
    rng = np.random.default_rng(1)
    score = rng.random(size)
    return score, 1.0 * (rng.random(size) < truth(score))


def sample(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=300).round(1))
    return Points(x, 1.0 * (rng.random(300) < expit(2 * x)), rng.integers(1, 5, 300) * 1.0)


def with_the_right_total(log_odds, labels, weights):
    return expit(log_odds + brentq(lambda by: weights @ (expit(log_odds + by) - labels), -1, 1))


@pytest.mark.parametrize("seed", range(5))
def test_isotonic_fit_matches_scipy(seed):
    x, labels, weights = sample(seed)
    points = pd.DataFrame(
        {
            "x": [*x, x[0], x[-1]],
            "positive": [*labels * weights, 0.5, 0],
            "weight": [*weights, 0.5, 0.5],
        }
    )
    pooled = points.groupby("x").sum()
    steps = isotonic_regression(pooled.positive / pooled.weight, weights=pooled.weight).x
    expected = with_the_right_total(logit(np.interp(x, pooled.index, steps)), labels, weights)
    assert fit_isotonic(sample(seed)).probability(x) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_logistic_fit_matches_a_general_optimiser(seed):
    x, labels, weights = sample(seed)
    ones, zeros = weights @ labels, weights @ (1 - labels)
    targets = np.where(labels, (ones + 1) / (ones + 2), 1 / (zeros + 2))

    def loss(line):
        z = line[0] + line[1] * x
        return weights @ (np.logaddexp(0, z) - targets * z)

    level, slope = minimize(loss, [0, 0]).x
    expected = with_the_right_total(level + slope * x, labels, weights)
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
    assert calibration.of_scores(points) == pytest.approx(truth(points), abs=0.03)
    assert np.all(np.diff(calibration.of_scores(np.linspace(0, 1, 2001))) > 0)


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
    assert np.all(np.diff(calibration.of_scores(np.unique(score) * 1.0)) > 0)
    extremes = calibration.of_scores(np.array([-1e12, 0, 1, 1e12]))
    assert np.all((extremes > 0) & (extremes < 1))


def test_scores_outside_the_unit_range_are_calibrated():
    score, label = drawn(lambda score: expit(6 * score - 4))
    found = fitted(1000 * score, label).of_scores(np.array([200.0, 800.0]))
    assert found == pytest.approx(expit(np.array([1.2, 4.8]) - 4), abs=0.02)


def test_a_base_rate_multiplies_the_odds():
    score, label = drawn(lambda score: score / 2, 2_000)
    shifted = fitted(score, label, HistoryWindow(base_rate=0.01))
    change = logit(shifted.of_scores(score)) - logit(fitted(score, label).of_scores(score))
    assert change == pytest.approx(logit(0.01) - logit(label.mean()))


def test_blank_labels_are_left_out_and_not_taken_as_negative():
    score, label = drawn(lambda score: score, 500)
    padded = fitted([*score, *[0.9] * 400], [*label, *[None] * 400])
    assert (padded.cases, padded.unlabelled) == (500, 400)
    assert padded.of_scores(np.array([0.9])) == pytest.approx(0.9, abs=0.07)


def test_weights_undo_a_review_rule_that_the_score_does_not_explain():
    rng = np.random.default_rng(2)
    tipped_off = rng.random(40_000) < 0.1
    label = rng.random(40_000) < np.where(tipped_off, 0.8, 0.1)
    chance = np.where(tipped_off, 1, 0.1)
    seen = np.where(rng.random(40_000) < chance, label, np.nan)
    score, middle = rng.random(40_000), np.array([0.5])
    weighted = fitted(score, seen, inclusion_probability=chance)
    assert weighted.of_scores(middle) == pytest.approx(0.17, abs=0.02)
    assert fitted(score, seen).of_scores(middle) > 0.4


def test_the_order_of_rows_makes_no_difference():
    frame = simulated().round({"score": 1})
    shuffled = frame.sample(frac=1, random_state=0)
    first, second = (
        calibrate_before(None, loaded(rows), WHOLE, Scenario()) for rows in (frame, shuffled)
    )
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
    calibration = calibrate_before(datetime.date(2026, 3, 8), loaded(frame), window, Scenario())
    used = frame[frame.date.between(first, last)]
    assert (calibration.first_date, calibration.last_date) == (first, last)
    assert (calibration.cases, calibration.positives) == (len(used), used.label.sum())


@pytest.mark.parametrize(
    ("frame", "window", "message"),
    [
        (simulated(), HistoryWindow(label_delay=30), "no cases to learn from .* label_delay=30"),
        (simulated().assign(label=0), WHOLE, "0 positive and 360 negative"),
        (simulated().drop(columns="date"), HistoryWindow(label_delay=1), "no days"),
    ],
)
def test_a_history_with_nothing_usable_is_refused(frame, window, message):
    with pytest.raises(InputError, match=message):
        calibrate_before(datetime.date(2026, 3, 8), loaded(frame), window, Scenario())


def test_plain_data_reproduces_a_calibration_exactly():
    calibration = fitted(*drawn(lambda score: np.where(score < 0.5, 0.02, 0.6), 2_000))
    saved = json.loads(json.dumps(calibration.to_dict(), allow_nan=False))
    assert saved == calibration.to_dict()
    assert Calibrator.from_dict(saved) == pickle.loads(pickle.dumps(calibration)) == calibration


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
        Calibrator.from_dict(fitted([0.1, 0.9], [0, 1]).to_dict() | damage)


def test_the_unit_of_the_score_does_not_matter_however_large():
    score, label = drawn(lambda score: score, size=500)
    small, large = (fitted(unit * score, label).of_scores(unit * score) for unit in (10, 1e300))
    assert large == pytest.approx(small)


def planned(**overrides):
    result = planner.plan("cases.csv", "scenario.yaml", history="history.csv", overrides=overrides)
    return result, Calibrator.from_dict(result.summary["calibration"])


def test_heavy_negatives_do_not_inflate_rare_positives(fault):
    fault("weighted-fit")
    result, calibration = planned()
    rates = calibration.of_scores(np.array([0.1, 0.9]))
    assert result.summary["reviews"] == 0
    assert rates == pytest.approx([1 / 4001, 3 / 1003], rel=0.55)
    assert rates @ [4001, 1003] == pytest.approx(4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["logistic", "isotonic"])
@pytest.mark.parametrize("sampled_by", ["label", "score"])
def test_weighted_totals_are_unbiased(method, sampled_by, monkeypatch):
    monkeypatch.setattr(fit, "METHODS", {method: fit.METHODS[method]})
    rng = np.random.default_rng(3)
    history = history_of(rng.normal(size=5_000), np.arange(5_000) % 2)
    score, errors = history.cases.score, []
    for _ in range(100):
        labels = 1.0 * (rng.random(len(score)) < expit(1.5 * score - 6))
        chance = np.where(labels if sampled_by == "label" else score > 1, 1, 0.05)
        seen = np.where(rng.random(len(score)) < chance, labels, np.nan)
        calibration = fit.fit(replace(history, labels=seen, weights=1 / chance), Scenario())
        errors.append(calibration.of_scores(score).sum() / labels.sum() - 1)
    assert abs(np.mean(errors)) < 3 * np.std(errors) / len(errors) ** 0.5


def test_tiny_scores_get_their_own_rates(fault):
    fault("tiny-scores")
    found = planned()[1].of_scores(np.array([0, 2e-319, 4e-314, 1e-200, 1]))
    assert found == pytest.approx([0.015, 0.055, 0.2, 0.5, 0.9], rel=0.1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "levels",
    [
        [1e-300, 1e-200, 1e-30, 1e-20],
        [0, 5e-324, 1e-100, 0.5],
        [1 - 3 * 2**-53, 1 - 2 * 2**-53, 1 - 2**-53, 1],
        [0.5, 0.5 + 1e-12, 0.5 + 2e-12, 0.5 + 3e-12],
        [1, 2, 3, 1e300],
        [-1e300, 1e9, 1e9 + 1, 1e9 + 2],
        [1e-300, 1e-200, 1e5, 1e300],
        [-1e-20, 1e-200, 1e-100, 1e-20],
    ],
)
def test_scores_of_any_size_keep_their_order_and_rates(levels, sign):
    rates = np.array([0.02, 0.1, 0.3, 0.6])[::sign]
    label = (np.arange(400) < 400 * rates[:, None]).ravel() * 1
    history = history_of(np.repeat(levels, 400), label, lower_is_riskier=sign < 0)
    found = WHOLE.calibrate(history, Scenario()).of_scores(np.array(levels, dtype=float))
    assert found == pytest.approx(rates, abs=0.03)
    assert np.all(sign * np.diff(found) > 0)


@pytest.mark.parametrize("outlier", [1e6, -1e18, 1e300])
def test_an_outlier_does_not_flatten_the_other_scores(outlier):
    score, label = drawn(lambda score: expit(6 * score - 4), 5_000)
    calibration = fitted([*1000 * score, outlier], [*label, 0])
    found = calibration.of_scores(np.linspace(200, 800, 50))
    assert found[[0, -1]] == pytest.approx(expit(np.array([1.2, 4.8]) - 4), abs=0.05)
    assert np.all(np.diff(found) > 0)


def history_of(score, label, lower_is_riskier=False):
    history = loaded(pd.DataFrame({"case_id": range(len(score)), "score": score, "label": label}))
    return replace(history, cases=replace(history.cases, lower_is_riskier=lower_is_riskier))


def test_a_falling_score_is_refused_until_the_scenario_says_so(fault):
    fault("falling-score")
    with pytest.raises(InputError, match="add `lower_is_riskier: true`"):
        planned()
    result, saved = planned(lower_is_riskier=True)
    assert result.queue.case_id.tolist() == ["risky"]
    assert saved.of_scores(np.array([-0.2, 0.2])) == pytest.approx([0.9, 0], abs=0.06)


def test_a_rising_score_is_refused_where_the_scenario_says_it_falls():
    with pytest.raises(InputError, match="remove `lower_is_riskier: true`"):
        WHOLE.calibrate(
            history_of(*drawn(lambda score: score, 200), lower_is_riskier=True), Scenario()
        )


@pytest.mark.parametrize("size", [6, 40, 1_000])
def test_a_score_that_tells_nothing_is_not_refused(size):
    rng = np.random.default_rng(size)
    history = history_of(rng.random(size).round(1), np.arange(size) % 2)
    for _ in range(200):
        labels, weights = 1.0 * (rng.random(size) < 0.2), rng.choice([1.0, 50.0], size)
        assert check_direction(replace(history, labels=labels)) is None
        assert check_direction(replace(history, labels=labels, weights=weights)) is None


def test_one_positive_with_a_rare_low_score_proves_nothing():
    assert fitted([0.1] + [0.5] * 999, [1] + [0] * 999).positives == 1


def test_a_released_calibration_gives_the_same_probabilities():
    file = next((Path(__file__).parents[1] / "data" / "format_1").rglob("calibration.json"))
    saved, score = json.loads(file.read_text()), np.array([0, 1e-20, 0.01, 0.5, 0.99, 1])
    x = np.log((score + 1e-15) / (1 - score + 1e-15))
    expected = expit(saved["curve"]["slope"] * x + saved["curve"]["levels"][0])
    assert Calibrator.from_dict(saved).of_scores(score) == pytest.approx(expected, rel=1e-12)
