"""95% intervals: how far chance alone could have moved a share or a total."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal, Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints

UPPER_QUANTILE = 0.975

FEW_POSITIVES = 30
"""With fewer, a figure is called rough."""
NOTABLE_MISS = 0.1
"""A forecast that is off by more than this share is worth pointing out."""

Verdict = Literal["better", "worse", "not_proven"]


def wilson(share: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a share seen in `count` cases. With no cases it is 0 to 1."""
    z = NormalDist().inv_cdf(UPPER_QUANTILE)
    share = np.nan_to_num(share)
    centre = (share * count + z**2 / 2) / (count + z**2)
    reach = z * np.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return np.where(share > 0, centre - reach, 0.0), np.where(share < 1, centre + reach, 1.0)


def weighted_share(
    group: Ints, happened: Floats | Bools, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each group's share, NaN where it has no weight, with the two ends of its interval.

    Uneven weights tell less than as many even ones, so the count is Kish's effective one.
    """
    total, squares = np.bincount(group, weight), np.bincount(group, weight**2)
    share = np.bincount(group, weight * happened) / np.where(total > 0, total, np.nan)
    return share, *wilson(share, total**2 / np.where(total > 0, squares, 1))


def unseen_variance(swing: Floats, probability: Floats, positive: Floats) -> Floats:
    """The variance that a total owes to labels which might have fallen the other way.

    `swing` is what a positive label adds. A large case that happened to be negative leaves no
    trace in the total, yet shows how much it could vary. Returns (downward, upward).
    """
    variance = swing**2 * probability * (1 - probability)
    lucky = swing * (positive - probability) > 0
    return np.array([variance[lucky].sum(), variance[~lucky].sum()])


@dataclass(frozen=True)
class Interval:
    """The ends are None where there is too little to tell how much the total varies."""

    low: float | None = None
    high: float | None = None
    verdict: Verdict = field(init=False)
    """Which side of zero it lies on, if it lies on one."""

    @classmethod
    def of_total(cls, daily: Floats, least_variance: Floats | float = 0.0) -> Self:
        """Student's interval for a sum, widened for runs of similar days and for skew.

        `least_variance` is what is known of the sum's variance, downward and upward, from
        outside the series.
        """
        from scipy.special import stdtrit

        days, total = len(daily), float(daily.sum())
        if days < 2:
            return cls()
        deviation = daily - total / days
        squares = float((deviation**2).sum())
        standard = deviation / np.sqrt(squares or 1.0)
        inflation = _inflation(standard)
        variance = squares * days * inflation / (days - inflation)
        t = float(stdtrit(max(days / inflation - 1, 1), UPPER_QUANTILE))
        # Johnson's correction moves both ends towards the long tail. Only the widening is taken.
        lean = float((standard**3).sum()) * (2 * t**2 + 1) / 6
        down, up = np.sqrt(np.maximum([variance, variance], least_variance)).tolist()
        return cls(total - (t + max(0, -lean)) * down, total + (t + max(0, lean)) * up)

    def __post_init__(self) -> None:
        is_above, is_below = (self.low or 0) > 0, (self.high or 0) < 0
        verdict = "better" if is_above else "worse" if is_below else "not_proven"
        object.__setattr__(self, "verdict", verdict)


def _inflation(standard: Floats) -> float:
    """How many times the variance of a sum grows when each day resembles the one before."""
    days = len(standard)
    seen = float((standard[1:] * standard[:-1]).sum())
    # A short series understates its autocorrelation by about (1 + 3r) / n. The further 2 / n
    # allows for the error of the estimate, and the cap leaves some days independent.
    autocorrelation = max(0.0, min(seen + (3 + 3 * seen) / days, 1 - 3 / days))
    lags = np.arange(1, days)
    return 1 + 2 * float(((1 - lags / days) * autocorrelation**lags).sum())
