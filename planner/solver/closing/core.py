"""Set aside the choices that cost too much at the shadow prices, and formulate the rest.

A choice for an item is an analyst, or nobody. Its loss is how far its priced profit falls below
the item's best. A plan gains at most the bound less the losses of its choices, so a plan that beats
ours makes no choice whose loss is larger than the gap.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.solver.formulation import Options
from planner.solver.model import Model
from planner.solver.pricing import profits
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices

_MOST_CHOICES = 200_000
_SCATTER = 0x9E3779B97F4A7C15 - 2**64
"""Multiplying by it shuffles whole numbers, the same way every time."""


@dataclass(frozen=True)
class Core:
    """Some options left open, and one decision held for each other item."""

    options: Options
    held: Ints
    outside: float
    """A bound on `gain - penalty * shortfall` for every plan that makes another choice."""


@dataclass(frozen=True)
class Losses:
    """The choices of least loss, by rising loss."""

    model: Model
    bound: float
    """On `gain - penalty * shortfall`, over all plans."""
    best: Ints
    """(items,) A choice with no loss."""
    analysts: Ints
    """(choices,) Those in `best` are left out."""
    items: Ints
    loss: Floats
    """(choices + 1,) The last is the least loss of any choice that is not listed."""

    @classmethod
    def of(cls, model: Model, rows: Rows, prices: Prices, items: Ints) -> Self:
        """Price every choice for `items`. No other item may gain, or count toward a floor."""
        best = np.full(len(model.ceiling), NOBODY)
        terms = [float(prices.of_row @ rows.room)]
        found, unlisted = (np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)), math.inf
        for block, profit in profits(model, rows, prices.of_row, items):
            # Nobody comes first, so as to win ties.
            profit = np.vstack([-prices.penalty * rows.required[block], profit])
            top, place = profit.argmax(axis=0), np.arange(len(block))
            best[block] = top + NOBODY
            terms.append(math.fsum(profit[top, place].tolist()))
            loss = profit[top, place] - profit
            loss[top, place] = math.inf
            who, place = np.nonzero(loss < unlisted)
            more = (who + NOBODY, block[place], loss[who, place])
            found = tuple(map(np.concatenate, zip(found, more, strict=True)))
            if len(found[2]) > _MOST_CHOICES:
                unlisted = np.partition(found[2], _MOST_CHOICES // 2)[_MOST_CHOICES // 2]
                found = tuple(values[found[2] < unlisted] for values in found)
        bound = math.fsum(terms)
        analysts, choices, loss = found
        # Among equal losses, no analyst or item is always listed last.
        order = np.lexsort(((choices * len(model.speed) + analysts) * _SCATTER, loss))
        return cls(
            model, bound, best, analysts[order], choices[order], np.append(loss[order], unlisted)
        )

    def count_within(self, worth: float) -> int:
        """How many choices a plan could make and still be worth this much."""
        rounding = 1e-12 * (abs(self.bound) + abs(worth))
        return int(self.loss[:-1].searchsorted(self.bound - worth + rounding, side="right"))

    def core(self, count: int, analyst_of: Ints) -> Core:
        """Open the first `count` choices, and those of a plan."""
        strays = np.flatnonzero(analyst_of != self.best)
        contested = np.union1d(self.items[:count], strays)
        analysts = np.concatenate([self.analysts[:count], analyst_of[strays], self.best[contested]])
        items = np.concatenate([self.items[:count], strays, contested])
        team = len(self.model.speed)
        items, analysts = np.divmod(np.unique((items * team + analysts)[analysts != NOBODY]), team)
        held = self.best.copy()
        held[contested] = NOBODY
        return Core(Options.of(self.model, analysts, items), held, self.bound - self.loss[count])
