"""The options that could still be part of a better plan, by the prices of one blended model.

A plan's worst regret is at least its weighted regret. That is at least `floor`, plus the loss
of each of its decisions: how far it falls below the best priced decision on the same item.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.formulation import Options, option_blocks
from planner.solver.model import Model
from planner.solver.regret.dilemma import Candidate, Dilemma
from planner.solver.rows import asks_for_all

_ROUNDING = 1e-9


class Part(NamedTuple):
    """Some items to decide again, with the choices that are open on them."""

    items: Bools
    options: Options
    blocks: Bools

    @property
    def columns(self) -> int:
        return len(self.options) + int(self.blocks.sum())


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

    def in_doubt(self, plan: Candidate) -> Part:
        """Every item on which a plan as good as this one might differ from it."""
        usable = self.losses <= self._affordable(plan)
        changes = self._changes_of_action(plan, usable)
        items = np.isfinite(changes) & (changes <= self._affordable(plan))
        items[self.options.items[usable & ~self.options.chosen_in(plan.analyst_of)]] = True
        return self._part(items, usable)

    def closest_calls(self, plan: Candidate, analysts: Ints, size: int) -> Part:
        """The items, of these analysts or of nobody, on which another action would lose least."""
        usable = (self.losses <= self._affordable(plan)) & np.isin(self.options.analysts, analysts)
        candidates = np.flatnonzero(np.isin(plan.analyst_of, [NOBODY, *analysts]))
        changes = self._changes_of_action(plan, usable)[candidates]
        closest = np.argsort(changes, kind="stable")[:size]
        items = np.zeros(len(plan.analyst_of), dtype=bool)
        items[candidates[closest[np.isfinite(changes[closest])]]] = True
        return self._part(items, usable)

    def _affordable(self, rival: Candidate) -> float:
        """The most that a plan can lose on one item and still match `rival`."""
        return rival.worst - self.floor + _ROUNDING * float(np.abs(self.dilemma.targets).max())

    def _changes_of_action(self, plan: Candidate, usable: Bools) -> Floats:
        """(items,) The least loss of any action but the plan's. Another analyst is no change."""
        taken, blocks = plan.analyst_of != NOBODY, self.dilemma.block_items
        least = np.full(len(taken), math.inf)
        np.minimum.at(least, self.options.items[usable], self.losses[usable])
        reversal = np.maximum(np.where(plan.blocked, self.block_gains, -self.block_gains), 0.0)
        np.minimum.at(least, blocks, self.leaving_out[blocks] + reversal)
        return np.where(taken, self.leaving_out, least)

    def _part(self, items: Bools, usable: Bools) -> Part:
        options = self.options[usable & items[self.options.items]]
        return Part(items, options, items[self.dilemma.block_items])
