"""Rising curves from a score to the log-odds of a positive, and the two ways to fit one.

Both fits are a few lines of numpy, because importing scipy's takes longer than running them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Floats

# Too slight to change a forecast, and enough to keep scores in order where a fit is flat.
LEAST_SLOPE = 1e-4
# On an axis that reaches further than this, the least slope is less in proportion.
USUAL_REACH = 40.0
# Beyond this a probability would round to 1.
MOST_LOG_ODDS = 34.0
NEWTON_STEPS = 100
CONTRADICTION = 3.0
"""In standard errors."""
_BANDS, _FEWEST_IN_A_BAND = 20, 30


def logit(probability: Floats | float) -> Floats:
    return np.log(probability) - np.log1p(np.negative(probability))


def expit(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(log_odds, -MOST_LOG_ODDS, MOST_LOG_ODDS)))


def log_loss(probability: Floats, labels: Floats) -> Floats:
    """Of each case."""
    return -labels * np.log(probability) - (1 - labels) * np.log1p(-probability)


class Points(NamedTuple):
    """Labelled cases in ascending order of `x`, the scaled score. Each array is (cases,)."""

    x: Floats
    labels: Floats
    weights: Floats

    def where(self, kept: Bools) -> "Points":
        return Points(self.x[kept], self.labels[kept], self.weights[kept])

    def mean(self, values: Floats) -> float:
        return float((values * self.weights).sum() / self.weights.sum())

    @property
    def is_weighted(self) -> bool:
        return bool(self.weights.max() > self.weights.min())

    def shift_to_match(self, forecasts: Floats) -> float:
        """The log-odds by which the share of positives exceeds the mean of these forecasts."""
        return float(logit(self.mean(self.labels)) - logit(self.mean(forecasts)))

    def misfit(self, forecasts: Floats) -> float:
        """The standard errors by which the weighted positives exceed these forecasts."""
        residuals = self.weights * (self.labels - forecasts)
        expected = self.weights**2 @ (forecasts * (1 - forecasts))
        return float(residuals.sum() / math.sqrt(max(expected, residuals @ residuals)))

    def stabilised(self) -> "Points":
        """With each weight divided by the mean at similar scores (Pfeffermann and Sverchkov, 1999).

        Sampling by score does not bias a curve along the score, so that part of the weights only
        adds noise: one audited positive would outweigh a hundred reviews. What is left of the
        weights is dropped too, unless labels depend on it.
        """
        if not self.is_weighted:
            return self
        size = max(_FEWEST_IN_A_BAND, len(self.x) // _BANDS)
        starts = np.unique(self.x[: max(1, len(self.x) - size + 1) : size])
        band = starts.searchsorted(self.x, side="right") - 1

        def band_mean(values: Floats) -> Floats:
            return (np.bincount(band, values) / np.bincount(band))[band]

        usual = band_mean(self.weights)
        if usual.max() < 2 * usual.min():
            return self
        rate, log_weights = band_mean(self.labels), np.log(self.weights)
        excess = log_weights - band_mean(log_weights)
        by_chance = math.sqrt(excess**2 @ (rate * (1 - rate)))
        if abs(excess @ (self.labels - rate)) <= CONTRADICTION * by_chance + 1e-9:
            return self._replace(weights=np.full(len(self.x), self.weights.mean()))
        return self._replace(weights=self.weights / usual)

    @property
    def least_slope(self) -> float:
        return LEAST_SLOPE * USUAL_REACH / max(USUAL_REACH, -float(self.x[0]), float(self.x[-1]))


@dataclass(frozen=True)
class Curve:
    """Log-odds: `slope * x`, plus the line that joins `levels` at `knots` and is flat beyond."""

    slope: float
    knots: tuple[float, ...]
    levels: tuple[float, ...]

    def __post_init__(self) -> None:
        finite = np.isfinite([self.slope, *self.knots, *self.levels]).all()
        rising = self.slope > 0 and (np.diff([self.knots, self.levels]) >= 0).all()
        if not (self.knots and finite and rising):
            raise ValueError("the curve must be finite and rising")

    def log_odds(self, x: Floats) -> Floats:
        line = self.slope * x + np.interp(x, self.knots, self.levels)
        return np.clip(line, -MOST_LOG_ODDS, MOST_LOG_ODDS)

    def probability(self, x: Floats) -> Floats:
        return expit(self.log_odds(x))

    def sloping_below(self, slope: float) -> Self:
        """Falling at this slope below its first knot, where it was flat."""
        knot, level = self.knots[0] - USUAL_REACH, self.levels[0] - USUAL_REACH * slope
        return type(self)(self.slope, (knot, *self.knots), (level, *self.levels))

    def shifted(self, log_odds: float) -> Self:
        return type(self)(self.slope, self.knots, tuple(level + log_odds for level in self.levels))


def fit_logistic(points: Points) -> Curve:
    """Platt scaling. Its targets stop short of 0 and 1, so separable labels give a finite fit."""
    # Cases are counted by weight. Counted by row, heavy negatives would swamp rare positives.
    counts = points.weights / min(points.weights.min(), 1)
    positives = (counts * points.labels).sum()
    negatives = counts.sum() - positives
    targets = np.where(points.labels == 1, 1 - 1 / (positives + 2), 1 / (negatives + 2))
    centre = points.mean(points.x)
    flat = float(logit(points.mean(targets)))
    # In units of its own spread, even a narrow band of scores gives well-conditioned steps.
    spread = math.sqrt(points.mean((points.x - centre) ** 2))
    spread = spread if points.x[-1] > points.x[0] and spread else 1.0
    level, slope = _newton(Points((points.x - centre) / spread, targets, points.weights), flat)
    slope /= spread
    if slope < points.least_slope:
        level, slope = flat, points.least_slope
    return _unbiased(Curve(slope, (0.0,), (level - slope * centre,)), points)


def _newton(points: Points, flat: float) -> tuple[float, float]:
    """The intercept and slope of least log loss. A step that overshoots is halved."""
    design = np.stack([np.ones(len(points.x)), points.x])
    weighted = design * (points.weights / points.weights.sum())
    best, step, least = np.array([flat, 0.0]), np.zeros(2), np.inf
    for _ in range(NEWTON_STEPS):
        probability = expit((best + step) @ design)
        loss = points.mean(log_loss(probability, points.labels))
        if loss > least:
            step /= 2
        else:
            best, least = best + step, loss
            curvature = (weighted * (probability * (1 - probability))) @ design.T
            step = np.linalg.lstsq(curvature, weighted @ (points.labels - probability))[0]
        if np.abs(step).max() < 1e-6:
            break
    return float(best[0]), float(best[1])


def fit_isotonic(points: Points) -> Curve:
    """The best rising step function, by pooling adjacent violators."""
    starts = np.flatnonzero(np.diff(points.x, prepend=-np.inf))
    weight = np.add.reduceat(points.weights, starts)
    positive = np.add.reduceat(points.weights * points.labels, starts)
    # Half a positive at the bottom and half a negative at the top keep the ends off 0 and 1.
    # Each weighs as the lightest of its kind, since one kind may be sampled far more thinly.
    half_positive, half_negative = (points.weights[points.labels == k].min() / 2 for k in (1, 0))
    positive[0] += half_positive
    weight[0] += half_positive
    weight[-1] += half_negative
    while not (rises := np.diff(positive / weight, prepend=-np.inf) > 0).all():
        kept = np.flatnonzero(rises)
        starts = starts[kept]
        weight, positive = np.add.reduceat(weight, kept), np.add.reduceat(positive, kept)
    ends = np.append(starts[1:], len(points.x)) - 1
    knots = points.x[np.column_stack([starts, ends]).ravel()]
    levels = np.repeat(logit(positive / weight), 2)
    curve = Curve(points.least_slope, tuple(knots.tolist()), tuple(levels.tolist()))
    return _unbiased(curve, points)


def _unbiased(curve: Curve, points: Points) -> Curve:
    """Shift a weighted fit until it forecasts as many positives as the weights estimate.

    Smoothing adds a fraction of a positive, which tells where few labels stand for many cases.
    With equal weights, each method is left in its standard form.
    """
    if not (points.is_weighted and np.ptp(points.labels)):
        return curve
    for _ in range(NEWTON_STEPS):
        shift = points.shift_to_match(curve.probability(points.x))
        if abs(shift) < 1e-6:
            break
        curve = curve.shifted(shift)
    return curve
