"""Cases from the riskiest down, and the places where a threshold can cut them.

Cut-offs are numbered. Cut-off 0 flags nothing, and each later one adds the cases of the next
distinct score, so tied scores are never split.
"""

from bisect import bisect_right
from dataclasses import dataclass
from operator import neg
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import Floats, Ints

_EXACT_POWERS = 22
"""A float holds the powers of ten exactly up to this one."""
_POWERS = np.array([float(10**power) for power in range(_EXACT_POWERS + 1)])


@dataclass(frozen=True)
class Ranking:
    order: Ints
    """(cases,)"""
    flagged: Ints
    """(cut-offs,) Each flags this many cases from the head of `order`."""
    lowest: Floats
    """(cut-offs,) The lowest risk that each flags. Infinite for cut-off 0."""
    sign: float = 1.0
    """Turns a score into a risk, and back. Thresholds, in and out, are scores."""

    @classmethod
    def of(cls, score: Floats, *, lower_is_riskier: bool = False) -> Self:
        sign = -1.0 if lower_is_riskier else 1.0
        ranked = np.full(len(score) + 1, sign * np.inf)
        order = np.argsort(np.multiply(score, -sign, out=ranked[1:]))
        np.take(score, order, out=ranked[1:], mode="clip")  # Any other mode would buffer `out`.
        if lower_is_riskier:
            np.negative(ranked, out=ranked)
        flagged = np.flatnonzero(np.append(ranked[:-1] != ranked[1:], True))
        return cls(order, flagged, ranked if len(flagged) == len(ranked) else ranked[flagged], sign)

    def __len__(self) -> int:
        return len(self.flagged)

    def cutoff(self, threshold: float) -> int:
        """The one that flags `score >= threshold`, or `<=` where lower is riskier."""
        return bisect_right(self.lowest, -self.sign * threshold, key=neg) - 1

    def alerts(self, cutoff: int) -> Ints:
        return self.order[: self.flagged[cutoff]]

    def totals(self, values: Floats) -> Floats:
        """(cut-offs,) The sum over the flagged cases of `values`, which is (cases,) or (1,)."""
        if values.size == 1:
            return np.multiply(values.item(), self.flagged, dtype=float)
        return self.at_cutoffs(running_total(values[self.order]))

    def at_cutoffs(self, by_rank: NDArray[Any]) -> NDArray[Any]:
        """From a value for each number of cases flagged, those at which no tie is split."""
        return by_rank if len(by_rank) == len(self) else by_rank[self.flagged]

    def threshold(self, cutoff: int) -> float | None:
        """The shortest decimal that flags the same cases. None flags nothing."""
        return float(self.thresholds(np.array([cutoff]))[0]) if cutoff else None

    def thresholds(self, cutoffs: Ints) -> Floats:
        """`threshold` for many cut-offs, with NaN for cut-off 0."""
        under_all = min(0.0, np.floor(self.lowest[-1])) - 1
        unflagged = self.lowest.take(cutoffs + 1, mode="clip")
        unflagged[cutoffs == len(self) - 1] = under_all
        up_to = self.lowest[np.maximum(cutoffs, 1)]
        risks = shortest_decimals(unflagged, up_to)
        # Unlike a minus sign, subtraction never gives -0.0.
        return np.where(cutoffs > 0, risks if self.sign > 0 else 0.0 - risks, np.nan)


def running_total(values: Floats) -> Floats:
    """The sums of the first 0, 1, 2, ... values."""
    totals = np.zeros(len(values) + 1)
    np.cumsum(values, out=totals[1:])
    return totals


def shortest_decimals(above: Floats, up_to: Floats) -> Floats:
    """In each interval, the highest of the numbers that take fewest digits to write.

    An interval holds at most one multiple of a power of ten that is wider than itself. If there is
    one, it is the shortest. If not, the next power down has some.
    """
    with np.errstate(divide="ignore", over="ignore"):
        places = np.floor(-np.log10(up_to - above) - 1e-6)
        places = places.clip(-_EXACT_POWERS, _EXACT_POWERS - 2).astype(np.intp)
        shortest = _rounded_down(up_to, places)
        pending = np.flatnonzero(~((above < shortest) & (shortest <= up_to)))
        for finer in 1, 2:
            low, high = above[pending], up_to[pending]
            shortest[pending] = rounded = _rounded_down(high, places[pending] + finer)
            pending = pending[~((low < rounded) & (rounded <= high))]
    shortest[pending] = up_to[pending]
    return shortest + 0.0  # Never -0.0.


def _rounded_down(values: Floats, places: Ints) -> Floats:
    """Scaling a whole number by an exact power of ten gives the float that its digits parse to."""
    up, down = _POWERS.take(places, mode="clip"), _POWERS.take(-places, mode="clip")
    nearest = np.rint(values * up / down)
    nearest -= nearest * down / up > values
    return nearest * down / up
