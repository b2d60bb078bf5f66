"""95% intervals: how far chance alone could have moved a share or a total.

A total has the gamma interval for a weighted sum of rare events (Fay and Feuer, 1997), which here
may have either sign. Each case's value is multiplied by its own exponential variable, as in the
Bayesian bootstrap, and each end allows for one more event. Kish's design effect widens it where
cases come in bursts.
"""

import math
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal, NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.costs import Saving

UPPER_QUANTILE = 0.975
Z = NormalDist().inv_cdf(UPPER_QUANTILE)
"""The standard errors to each side of a normal estimate: 1.96."""

FEW_POSITIVES = 30
"""With fewer, a figure is called rough."""
NOTABLE_MISS = 0.1
"""A forecast that is off by more than this share is worth pointing out."""

_LARGEST_TERMS = 1000
"""These many of a sum's terms keep their own skew. The others add up to a normal variable."""

Verdict = Literal["better", "worse", "not_proven"]


def wilson(share: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a share seen in `count` cases. With no cases it is 0 to 1."""
    share = np.nan_to_num(share)
    centre = (share * count + Z**2 / 2) / (count + Z**2)
    reach = Z * np.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
    return np.where(share > 0, centre - reach, 0.0), np.where(share < 1, centre + reach, 1.0)


def weighted_share(
    group: Ints, happened: Floats | Bools, weight: Floats, design_effect: Floats | float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Each group's share, NaN where it has no weight, with the two ends of its interval.

    Uneven weights tell less than as many even ones, so the count is Kish's effective one.
    """
    total, squares = np.bincount(group, weight), np.bincount(group, weight**2)
    share = np.bincount(group, weight * happened) / np.where(total > 0, total, np.nan)
    return share, *wilson(share, total**2 / np.where(total > 0, squares, 1) / design_effect)


def design_effect_of_shares(
    group: Ints, happened: Floats | Bools, weight: Floats, day: Ints
) -> Floats:
    """(groups,) How many times more each share varies by day than independent cases would."""
    days = int(day.max(initial=0)) + 1
    share = np.nan_to_num(weighted_share(group, happened, weight)[0])
    residual = weight * (happened - share[group])
    independent = np.bincount(group, residual**2)
    if days < 2:
        return np.ones(len(independent))
    cells, cell = np.unique(group * days + day, return_inverse=True)
    by_day = np.bincount(cells // days, np.bincount(cell, residual) ** 2) * days / (days - 1)
    return _cautious(by_day / np.where(independent > 0, independent, 1), days - 1)


class Surprise(NamedTuple):
    """An event that might have happened and did not, such as a large case turning out positive."""

    size: float = 0.0
    events: float = 0.5

    @classmethod
    def among(cls, size: Floats, expected: Floats) -> Self:
        """The typical one: each event's `size` counts by what it is `expected` to add.

        It counts as a half (the mid-p rule) however unlikely the forecast makes it, and as a whole
        one where that many were due.
        """
        total = float(expected.sum())
        if total <= 0:
            return cls(float(size.mean()) if len(size) else 0.0)
        typical = float(np.average(size, weights=expected / total))
        return cls(typical, min(max(total / typical, 0.5), 1.0))


class Unseen(NamedTuple):
    """What each end of an interval allows for, beyond the values that were seen."""

    down: Surprise = Surprise()
    up: Surprise = Surprise()

    @classmethod
    def of(
        cls, value: Saving, probability: Floats, label: Floats, weight: Floats | float = 1.0
    ) -> Self:
        """From what each case adds to the total if positive and if negative. Arrays are (cases,).

        `label` is NaN for a case that a random sample did not draw, and `weight` is what each
        case would count for if drawn. The forecast `probability` only says which events are
        typical, so one that is too high or too low throughout does no harm.
        """
        events = (
            (value.if_positive, probability, label != 1),
            (value.if_negative, 1 - probability, label != 0),
        )

        def worst(sign: int) -> Surprise:
            surprises = []
            for added, chance, unseen in events:
                size = sign * added
                chosen = unseen & (size > 0)
                surprises.append(Surprise.among((weight * size)[chosen], (chance * size)[chosen]))
            return max(surprises)

        return cls(worst(-1), worst(1))


@dataclass(frozen=True)
class Interval:
    """The ends are None where there is too little to tell how much the total varies."""

    low: float | None = None
    high: float | None = None
    verdict: Verdict = field(init=False)
    """`better` above zero, and `worse` below it."""

    def __post_init__(self) -> None:
        verdict = "not_proven"
        if self.low is not None and self.low > 0:
            verdict = "better"
        elif self.high is not None and self.high < 0:
            verdict = "worse"
        object.__setattr__(self, "verdict", verdict)

    @classmethod
    def of_mean(cls, daily: Floats) -> Self:
        """Student's, for the mean of a figure that does not turn on rare labels."""
        from scipy.special import stdtrit

        if len(daily) < 2:
            return cls()
        mean, error = float(daily.mean()), float(daily.std(ddof=1)) / math.sqrt(len(daily))
        reach = float(stdtrit(len(daily) - 1, UPPER_QUANTILE)) * error
        return cls(mean - reach, mean + reach)

    def exceeds(self, value: float | None) -> bool | None:
        """None where the interval cannot tell."""
        if value is None or self.low is None or self.high is None or self.low <= value < self.high:
            return None
        return self.low > value

    @classmethod
    def of_total(cls, values: Floats, unseen: Unseen, daily: Floats | None = None) -> Self:
        """For what the sum of `values`, one for each case, would come to on average.

        `daily` is the same sum day by day, with the days on which it is 0. One day cannot show
        whether cases come in bursts, and gives no interval. None takes the cases to be independent.
        """
        if daily is not None and len(daily) < 2:
            return cls()
        effect = 1.0 if daily is None else design_effect(daily, float(values @ values))
        total, stretch = float(values.sum()), math.sqrt(effect)
        down, up = _margin(-values, unseen.down), _margin(values, unseen.up)
        return cls(total - stretch * down, total + stretch * up)

    def shifted(self, down: float, up: float) -> Self:
        """With these added to its ends."""
        if self.low is None or self.high is None:
            return self
        return type(self)(self.low + down, self.high + up)

    def within(self, other: Self, keeping: tuple[float, float]) -> Self:
        """Cut to another interval for the same total, but never past the estimates in `keeping`."""
        if self.low is None or self.high is None or other.low is None or other.high is None:
            return self
        low, high = max(self.low, other.low), min(self.high, other.high)
        return type(self)(min(low, *keeping), max(high, *keeping))


def design_effect(daily: Floats, independent: float) -> float:
    """How many times more the daily sums vary than the `independent` variance of their cases."""
    days, deviation = len(daily), daily - daily.mean()
    squares = float(deviation @ deviation)
    if not (squares and independent):
        return 1.0
    # A short series understates its lag-one autocorrelation by about (1 + 3r) / n. The further
    # 2 / n allows for the error of the estimate, and the cap leaves some days independent.
    seen = float(deviation[1:] @ deviation[:-1]) / squares
    autocorrelation = max(0.0, min(seen + (3 + 3 * seen) / days, 1 - 3 / days))
    lags = np.arange(1, days)
    run = 1 + 2 * float(((1 - lags / days) * autocorrelation**lags).sum())
    # Only what the cases of a day have in common can last, so runs count as far as that shows.
    within_days = squares * days / (days - 1) / independent
    across_days = (run * (days - 1) / (days - run)) ** min(max(within_days - 1, 0), 1)
    return float(_cautious(np.array(within_days * across_days), max(days / run - 1, 1)))


def _cautious(design_effect: Floats, degrees_of_freedom: float) -> Floats:
    """At least 1. The excess is known only from a few days, so it takes Student's quantile."""
    from scipy.special import stdtrit

    student = float(stdtrit(degrees_of_freedom, UPPER_QUANTILE))
    return 1 + np.maximum(design_effect - 1, 0) * (student / Z) ** 2


def _margin(values: Floats, surprise: Surprise) -> float:
    """How far the upper end lies above the sum, for independent cases."""
    # Under a heavy tail, one more of what was seen may be the larger surprise.
    rest, gains = values[:0], values[values > 0]
    size, events = max(surprise, Surprise.among(gains, gains))
    if len(values) > _LARGEST_TERMS:
        order = np.argpartition(-np.abs(values), _LARGEST_TERMS)
        values, rest = values[order[:_LARGEST_TERMS]], values[order[_LARGEST_TERMS:]]
    scale, shape = np.append(values, size), np.append(np.ones(len(values)), events)
    return _upper_quantile(scale, shape, float(rest @ rest)) - float(values.sum())


def _upper_quantile(scale: Floats, shape: Floats, normal_variance: float) -> float:
    """Of a sum of gamma variables and a centred normal one, by the saddlepoint approximation.

    Barndorff-Nielsen's r* gives the normal score of the point at which the sum is centred when it
    is exponentially tilted. Bisection finds the tilt whose score is that of the quantile.
    """
    deviation = math.sqrt(shape @ scale**2 + normal_variance)
    if not deviation:
        return 0.0
    scale, normal = scale / deviation, normal_variance / deviation**2
    low, high = 1e-3, 1 / max(float(scale.max()), 1e-9)
    for _ in range(30):
        tilt = math.sqrt(low * high)
        tilted = scale / (1 - tilt * scale)
        point, variance = shape @ tilted + normal * tilt, shape @ tilted**2 + normal
        cumulant = normal * tilt**2 / 2 - shape @ np.log1p(-tilt * scale)
        root = math.sqrt(2 * (tilt * point - cumulant))
        score = root + math.log(tilt * math.sqrt(variance) / root) / root
        low, high = (tilt, high) if score < Z else (low, tilt)
    return float(point) * deviation
