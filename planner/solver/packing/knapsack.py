"""A core knapsack heuristic (Balas and Zemel, 1980): greedy, but searched near break-even.

The search meets in the middle (Horowitz and Sahni, 1974). The core is cut in two, and each set of
changes to one half is matched with the best set of changes to the other that still fits.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from planner.core.arrays import Bools, Floats, Ints

_CORE = 16
"""Items on each side of break-even that may change."""

_ALIKE = 2
"""Items of one weight that come before any more of it."""

_SETS = 512
"""Of changes to each half."""


@dataclass(frozen=True)
class Knapsack:
    value: Floats
    """(items,)"""
    weight: Floats
    """(items,)"""
    room: float

    def greedy(self) -> tuple[Bools, float]:
        """Items by value for weight until one does not fit, and that one's value for weight."""
        taken = self.value > 0
        if self.weight @ taken <= self.room:
            return taken, 0.0
        heavy = (taken & (self.weight > 0)).nonzero()[0]
        rates = self.value[heavy] / self.weight[heavy]
        order = (-rates).argsort(kind="stable")
        fitting = int(self.weight[heavy[order]].cumsum().searchsorted(self.room, "right"))
        taken[heavy[order[fitting:]]] = False
        return taken, float(rates[order[min(fitting, len(order) - 1)]])

    def refined(
        self, taken: Bools, rate: float, code: Floats | None = None, rise: float = 0.0
    ) -> Bools | None:
        """The best choice found that differs from `taken` only in items near to break-even.

        Its items' `code`s add up to `rise` more than those of `taken`. None: no such choice fits.
        """
        core = self._core(taken, rate, self.value > 0 if code is None else None)
        sign = np.where(taken[core], -1.0, 1.0)
        changes = sign * [self.weight[core], self.value[core], sign if code is None else code[core]]
        first, second = _likely_sets((len(core) + 1) // 2), _likely_sets(len(core) // 2)
        used, gained, coded = changes[:, ::2] @ first
        weight, value, codes = changes[:, 1::2] @ second
        left = self.room - self.weight @ taken - used
        if code is not None:
            # Complex numbers are ordered by their real part first, which keeps the codes apart.
            coded = rise - coded
            weight, value, left = codes + 1j * weight, codes + 1j * value, coded + 1j * left
        order = weight.argsort()
        best = np.maximum.accumulate(value[order])
        heaviest = weight[order].searchsorted(left, "right") - 1
        match, fits = best[heaviest], heaviest >= 0
        if code is not None:
            match, fits = match.imag, fits & (match.real == coded)
        one = np.where(fits, gained + match, -math.inf).argmax()
        other = order[best.searchsorted(best[heaviest[one]])]
        result = taken.copy()
        result[core[::2]] ^= first[:, one] > 0
        result[core[1::2]] ^= second[:, other] > 0
        return result if fits[one] and self.weight @ result <= self.room else None

    def _core(self, taken: Bools, rate: float, useful: Bools | None) -> Ints:
        """Items to drop and items to add by turns, the nearest to break-even first."""
        margin = self.value - rate * self.weight
        may_add = ~taken & (self.weight <= self.room)
        inside = taken.nonzero()[0]
        outside = (may_add if useful is None else may_add & useful).nonzero()[0]
        inside = self._nearest(inside, margin[inside], _CORE)
        outside = self._nearest(outside, -margin[outside], 2 * _CORE - len(inside))
        turn = np.concatenate([np.arange(len(inside)), np.arange(len(outside))])
        return np.concatenate([inside, outside])[turn.argsort(kind="stable")]

    def _nearest(self, items: Ints, distance: Floats, most: int) -> Ints:
        """The nearest items, but only a few of each weight: gaps are filled by differences."""
        items = items[distance.argsort(kind="stable")]
        if len(items) <= most:
            return items
        by_weight = self.weight[items].argsort(kind="stable")
        weights = self.weight[items[by_weight]]
        turn = np.empty(len(items), dtype=np.intp)
        turn[by_weight] = (np.arange(len(items)) - weights.searchsorted(weights)) // _ALIKE
        return items[turn.argsort(kind="stable")[:most]]


@cache
def _likely_sets(items: int) -> Floats:
    """(items, sets) 1 where a set has the item. Sets of few and early items come first."""
    if not items:
        return np.zeros((0, 1))
    without = np.vstack([_likely_sets(items - 1), np.zeros(_likely_sets(items - 1).shape[1])])
    sets = np.hstack([without, without + (np.arange(items) == items - 1)[:, None]])
    return sets[:, ((np.arange(items) + 2) @ sets).argsort(kind="stable")[:_SETS]]
