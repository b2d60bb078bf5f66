"""Cases from the highest score down, and the places where a threshold can cut them.

Cut-offs are numbered. Cut-off 0 flags nothing, and each later one adds the cases of the next
distinct score, so tied scores are never split.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass
from operator import neg
from typing import Self

import numpy as np

from planner.core.arrays import Floats, Ints

_EXACT_POWERS = 22
"""A float holds the powers of ten exactly up to this one."""


@dataclass(frozen=True)
class Ranking:
    order: Ints
    """(cases,)"""
    flagged: Ints
    """(cut-offs,) Each flags this many cases from the head of `order`."""
    lowest: Floats
    """(cut-offs,) The lowest score that each flags. Infinite for cut-off 0."""

    @classmethod
    def of(cls, score: Floats) -> Self:
        order = np.argsort(score)[::-1].copy()
        ranked = np.concatenate(([np.inf], score[order], [-np.inf]))
        flagged = np.flatnonzero(ranked[:-1] != ranked[1:])
        return cls(order, flagged, ranked[flagged])

    def __len__(self) -> int:
        return len(self.flagged)

    def cutoff(self, threshold: float) -> int:
        """The one that flags `score >= threshold`."""
        return bisect_right(self.lowest, -threshold, key=neg) - 1

    def alerts(self, cutoff: int) -> Ints:
        return self.order[: self.flagged[cutoff]]

    def totals(self, values: Floats) -> Floats:
        """(cut-offs,) The sum over the flagged cases of `values`, which is (cases,) or (1,)."""
        if values.size == 1:
            return values.item() * self.flagged
        return running_total(values[self.order])[self.flagged]

    def threshold(self, cutoff: int) -> float | None:
        """The shortest decimal that flags the same cases. None flags nothing."""
        return float(self.thresholds(np.array([cutoff]))[0]) if cutoff else None

    def thresholds(self, cutoffs: Ints) -> Floats:
        """`threshold` for many cut-offs, with NaN for cut-off 0."""
        under_all = min(0.0, np.floor(self.lowest[-1])) - 1
        unflagged = self.lowest.take(cutoffs + 1, mode="clip")
        unflagged[cutoffs == len(self) - 1] = under_all
        up_to = self.lowest[np.maximum(cutoffs, 1)]
        return np.where(cutoffs > 0, shortest_decimals(unflagged, up_to), np.nan)


def running_total(values: Floats) -> Floats:
    """The sums of the first 0, 1, 2, ... values."""
    totals = np.zeros(len(values) + 1)
    np.cumsum(values, out=totals[1:])
    return totals


def shortest_decimals(above: Floats, up_to: Floats) -> Floats:
    """In each interval, the highest of the numbers that take fewest digits to write."""
    shortest, pending = up_to.copy(), np.arange(len(up_to))
    whole_digits = math.ceil(math.log10(np.abs(up_to).max(initial=1.0)))
    for places in range(-min(whole_digits, _EXACT_POWERS), _EXACT_POWERS + 1):
        if not len(pending):
            break
        rounded = _rounded_down(up_to, places)
        found = (above < rounded) & (rounded <= up_to)
        if found.any():
            shortest[pending[found]] = rounded[found]
            left = np.flatnonzero(~found)
            pending, above, up_to = pending[left], above[left], up_to[left]
    return shortest + 0.0  # Never -0.0.


def _rounded_down(values: Floats, places: int) -> Floats:
    """Scaling a whole number by an exact power of ten gives the float that its digits parse to."""
    power = 10.0 ** abs(places)
    scale, unscale = (np.multiply, np.divide) if places >= 0 else (np.divide, np.multiply)
    with np.errstate(over="ignore"):
        nearest = np.rint(scale(values, power))
        return unscale(nearest - (unscale(nearest, power) > values), power)
