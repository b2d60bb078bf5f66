"""The options that could still be part of a better plan, by the prices of one blended model.

A plan's worst regret is at least its weighted regret. That is at least `floor`, plus the loss
of each of its decisions: how far it falls below the best priced decision on the same item.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats
from planner.solver.formulation import Options, option_blocks
from planner.solver.model import Model
from planner.solver.regret.dilemma import Candidate, Dilemma
from planner.solver.rows import asks_for_all

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Survivors:
    dilemma: Dilemma
    floor: float
    options: Options
    losses: Floats
    """(options,)"""
    leaving_out: Floats
    """(items,) The loss of not taking each, with its blocks at their best."""
    block_gains: Floats
    """(blocks,) Weighted."""

    @classmethod
    def of(cls, dilemma: Dilemma, weights: Floats, blend: Model, prices: Floats) -> Self:
        required = np.zeros(len(blend.ceiling), dtype=bool)
        priced = []
        for limit, price in zip(blend.limits, prices.tolist(), strict=True):
            if asks_for_all(limit) and not dilemma.shortfall:
                required |= np.asarray(limit.counts) > 0
            elif (price > 0 and limit.upper < math.inf) or (price < 0 and limit.lower > 0):
                priced.append((limit, price))
        options = Options.joined(list(option_blocks(dilemma.hopeful(blend))))
        profits = np.array(blend.gain(options.analysts, options.items))
        room = -dilemma.shortfall * min([0.0, *(price for _, price in priced)])
        for limit, price in priced:
            profits -= price * options.use(limit)
            room += price * (limit.allowed if price > 0 else limit.lower)
        best = np.zeros(len(required))
        best[options.items[required[options.items]]] = -math.inf
        np.maximum.at(best, options.items, profits)
        return cls(
            dilemma,
            floor=float(weights @ dilemma.targets - (blend.base + best.sum() + room)),
            options=options,
            losses=best[options.items] - profits,
            leaving_out=np.where(required, math.inf, best),
            block_gains=weights @ dilemma.block_gains,
        )

    def affordable(self, rival: Candidate) -> float:
        """The most that a plan can lose on one item and still match `rival`."""
        return rival.worst - self.floor + _ROUNDING * float(np.abs(self.dilemma.targets).max())

    def changes_of_action(self, plan: Candidate) -> Floats:
        """(items,) The least loss of any action but the plan's. Another analyst is no change."""
        taken, blocks = plan.analyst_of != NOBODY, self.dilemma.block_items
        least = np.full(len(taken), math.inf)
        np.minimum.at(least, self.options.items, self.losses)
        reversal = np.maximum(np.where(plan.blocked, self.block_gains, -self.block_gains), 0.0)
        np.minimum.at(least, blocks, self.leaving_out[blocks] + reversal)
        return np.where(taken, self.leaving_out, least)

    def undecided(self, plan: Candidate) -> Bools:
        """(items,) Those on which a plan as good as this one might differ from it."""
        changes, most = self.changes_of_action(plan), self.affordable(plan)
        undecided = np.isfinite(changes) & (changes <= most)
        others = (self.losses <= most) & ~self.options.chosen_in(plan.analyst_of)
        undecided[self.options.items[others]] = True
        return undecided

    def on(self, items: Bools, rival: Candidate) -> Options:
        return self.options[items[self.options.items] & (self.losses <= self.affordable(rival))]
