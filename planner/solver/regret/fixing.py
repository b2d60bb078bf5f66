"""Reduced-cost fixing: the options that could still be part of a plan with less regret.

A plan's worst regret is at least its weighted regret. That is at least `floor`, plus the
reduced cost of each decision: how far it falls below the best priced one on the same item.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.formulation import Options, option_blocks
from planner.solver.model import Model
from planner.solver.regret.problem import Candidate, RegretProblem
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
class ReducedCosts:
    problem: RegretProblem
    floor: float
    options: Options
    costs: Floats
    """(options,)"""
    leaving_out: Floats
    """(items,) The reduced cost of not taking each, with its blocks at their best."""
    block_gains: Floats
    """(blocks,) Weighted."""

    @classmethod
    def of(cls, problem: RegretProblem, weights: Floats, blend: Model, prices: Floats) -> Self:
        required = np.zeros(len(blend.ceiling), dtype=bool)
        priced = []
        for limit, price in zip(blend.limits, prices.tolist(), strict=True):
            if asks_for_all(limit) and not problem.shortfall:
                required |= np.asarray(limit.counts) > 0
            elif (price > 0 and limit.upper < math.inf) or (price < 0 and limit.lower > 0):
                priced.append((limit, price))
        options = Options.joined(list(option_blocks(problem.hopeful(blend))))
        profits = np.array(blend.gain(options.analysts, options.items))
        room = -problem.shortfall * min([0.0, *(price for _, price in priced)])
        for limit, price in priced:
            profits -= price * options.use(limit)
            room += price * (limit.allowed if price > 0 else limit.lower)
        best = np.zeros(len(required))
        best[options.items[required[options.items]]] = -math.inf
        np.maximum.at(best, options.items, profits)
        return cls(
            problem,
            floor=float(weights @ problem.targets - (blend.base + best.sum() + room)),
            options=options,
            costs=best[options.items] - profits,
            leaving_out=np.where(required, math.inf, best),
            block_gains=weights @ problem.block_gains,
        )

    def unfixed(self, plan: Candidate) -> Part:
        """Every item on which a plan as good as this one might differ from it."""
        usable = self.costs <= self._affordable(plan)
        changes = self._changes_of_action(plan, usable)
        items = np.isfinite(changes) & (changes <= self._affordable(plan))
        items[self.options.items[usable & ~self.options.chosen_in(plan.analyst_of)]] = True
        return self._part(items, usable)

    def closest_calls(self, plan: Candidate, analysts: Ints, size: int) -> Part:
        """The items, of these analysts or of nobody, on which another action would lose least."""
        usable = (self.costs <= self._affordable(plan)) & np.isin(self.options.analysts, analysts)
        candidates = np.flatnonzero(np.isin(plan.analyst_of, [NOBODY, *analysts]))
        changes = self._changes_of_action(plan, usable)[candidates]
        closest = np.argsort(changes, kind="stable")[:size]
        items = np.zeros(len(plan.analyst_of), dtype=bool)
        items[candidates[closest[np.isfinite(changes[closest])]]] = True
        return self._part(items, usable)

    def _affordable(self, plan: Candidate) -> float:
        """The most that a plan can lose on one item and still match `plan`."""
        return plan.worst - self.floor + _ROUNDING * float(np.abs(self.problem.targets).max())

    def _changes_of_action(self, plan: Candidate, usable: Bools) -> Floats:
        """(items,) The least reduced cost of any other action. Another analyst is none."""
        taken, blocks = plan.analyst_of != NOBODY, self.problem.block_items
        least = np.full(len(taken), math.inf)
        np.minimum.at(least, self.options.items[usable], self.costs[usable])
        reversal = np.maximum(np.where(plan.blocked, self.block_gains, -self.block_gains), 0.0)
        np.minimum.at(least, blocks, self.leaving_out[blocks] + reversal)
        return np.where(taken, self.leaving_out, least)

    def _part(self, items: Bools, usable: Bools) -> Part:
        options = self.options[usable & items[self.options.items]]
        return Part(items, options, items[self.problem.block_items])
