"""Branch and price over whole queues (Savelsbergh, 1997), for shifts that hold a few cases.

At each node the master program's prices call up better queues, until they bound the node. Plans
come from dives, which settle one queue after another (Sadykov and others, 2019).
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.budget import Budget
from planner.solver.closing.decomposition import Decomposition
from planner.solver.closing.master import Master, Mix
from planner.solver.rows import sums

_ROUNDS, _ROUNDS_IN_DIVE = 40, 5
_MOST_FILLS = 3_000
_WHOLE = 1e-6

_NEAR_ENOUGH = 0.2
"""Of the gap. Pricing a node more exactly than this is worth less than splitting it."""

_WHETHER = 30
"""Leaving an item out moves the bound about this many times more than changing its analyst."""

_PROGRESS = 0.1
"""The share of the gap that must close for the budget to be renewed."""

_WIDE, _PATIENCE = 0.0005, 4
"""While the bound must still fall by this share, a renewal is this many times larger."""


@dataclass(frozen=True, order=True)
class _Node:
    """Those with higher bounds sort first."""

    minus_bound: float
    allowed: Bools = field(compare=False)
    """(options,)"""
    required: Bools = field(compare=False)
    """(items,)"""
    prices: Floats = field(compare=False)

    @property
    def bound(self) -> float:
        return -self.minus_bound


class BranchAndPrice:
    def __init__(
        self,
        parts: Decomposition,
        budget: Budget,
        offer: Callable[[Bools], None],
        enough: Callable[[], float],
    ) -> None:
        """`offer` takes the options of a plan. `enough` gives a bound that would end the search."""
        self.parts, self.budget, self.offer, self.enough = parts, budget, offer, enough
        self.master, self.rng = Master(parts, budget), np.random.default_rng(0)
        self.gap, self.outside = 0.0, -math.inf
        """`outside` bounds the plans that no open node holds."""

    def search(self, chosen: Bools, prices: Floats, bound: float, gap: float) -> float:
        """A lower `bound`, starting from a plan. `gap` is the size of gain that is in question."""
        self.gap = gap
        self.master.add(np.flatnonzero(chosen))
        nodes = [_Node(-bound, np.ones(len(chosen), dtype=bool), self.parts.required, prices)]
        mark, spent_diving = math.inf, 0
        while nodes and (lead := nodes[0].bound - self.enough()) > 0 and not self.budget.spent:
            if lead + gap / 10 < (1 - _PROGRESS) * mark:
                mark = lead + gap / 10
                self.budget.renew(self.budget.effort)
                self.budget.work *= _PATIENCE if lead > _WIDE * abs(bound) else 1
            node, mix = self._priced(heapq.heappop(nodes), _ROUNDS, proving=True)
            if 2 * spent_diving <= (before := self.master.solves):
                self._dive(node, mix)
                spent_diving += self.master.solves - before
            for half in self._halves(node, mix):
                heapq.heappush(nodes, half)
        return max([self.outside, *(node.bound for node in nodes[:1])])

    def _priced(
        self, node: _Node, rounds: int, target: float = math.inf, *, proving: bool = False
    ) -> tuple[_Node, Mix]:
        """Add queues until the node's bound is known, or a mix is worth more than `target`.

        The master's prices swing widely, so it is asked halfway to the best ones (Wentges, 1997).
        """
        self.master.restrict(node.allowed, node.required)
        parts = replace(self.parts.only(node.allowed), required=node.required)
        options, allowed = np.flatnonzero(node.allowed), node.allowed.copy()
        mix, trust, least = self.master.solve(), 0.0, math.inf
        for _ in range(rounds):
            slack = _NEAR_ENOUGH * min(node.bound - self.enough(), self.gap)
            if slack <= 0 or mix.value > min(target, node.bound - slack) or self.budget.spent:
                break
            prices = np.maximum(
                node.prices + trust * (mix.prices - node.prices), parts.lowest_prices
            )
            found = parts.solve(prices, slack / 4, _MOST_FILLS, self.budget.deadline)
            self.budget.work -= found.work
            if found.bound < least:
                least = found.bound
                node = replace(node, prices=prices, minus_bound=-min(least, node.bound))
                hopeless = found.bound_with <= self.enough()
                allowed[options[hopeless]] = False
                if proving:
                    self.outside = found.bound_with[hopeless].max(initial=self.outside)
            if self.master.add(options[found.taken]):
                mix, trust = self.master.solve(), 0.5
            elif (trust := trust + 0.5) > 1:
                return replace(node, allowed=allowed), replace(mix, is_best=True)
        return replace(node, allowed=allowed), mix

    def _dive(self, node: _Node, mix: Mix) -> None:
        """Queues are called up only where settling one costs most of what there is to win."""
        parts, master = self.parts, self.master
        for _ in parts.room:
            if node.bound <= self.enough() or self.budget.spent:
                return
            if not len(split := np.flatnonzero((mix.shares > _WHOLE) & (mix.shares < 1 - _WHOLE))):
                break
            queue = split[(mix.shares[split] * self.rng.uniform(0.7, 1, len(split))).argmax()]
            options = master.option[master.queue == queue]
            others = node.allowed & (parts.analyst != parts.analyst[options[0]])
            target = self.enough() + max(mix.value - self.enough(), 0.0) / 4
            settled = self._taking(replace(node, allowed=others), options)
            node, mix = self._priced(settled, _ROUNDS_IN_DIVE, target)
        self.offer(master.option_shares(mix) > 0.5)

    def _halves(self, node: _Node, mix: Mix) -> list[_Node]:
        """Split on whether an item is taken, or else by whom. Large gains move the bound most."""
        parts, shares = self.parts, self.master.option_shares(mix)
        taken = sums(parts.item, shares, len(node.required))[parts.item]
        whether = np.minimum(taken, 1 - taken) * ~node.required[parts.item]
        who = np.minimum(shares, taken - shares)
        if is_whole := max(whether.max(), who.max()) < _WHOLE:
            self.offer(shares > 0.5)
        if node.bound <= self.enough() or (is_whole and (mix.is_best or mix.value > self.enough())):
            self.outside = max(self.outside, node.bound)
            return []
        if is_whole:
            return [node]
        size = np.abs(parts.gain) + (1e-3 * np.abs(parts.gain).max() or 1.0)
        whether, who = whether * size * _WHETHER, who * size
        if whether.max() > who.max():
            item = parts.item[whether.argmax()]
            required = node.required | (np.arange(len(node.required)) == item)
            without = node.allowed & (parts.item != item)
            return [replace(node, required=required), replace(node, allowed=without)]
        option = np.array([who.argmax()])
        without = node.allowed & (np.arange(len(parts)) != option)
        return [self._taking(node, option), replace(node, allowed=without)]

    def _taking(self, node: _Node, options: Ints) -> _Node:
        items = np.zeros(len(node.required), dtype=bool)
        items[self.parts.item[options]] = True
        allowed = node.allowed & ~items[self.parts.item]
        allowed[options] = True
        return replace(node, allowed=allowed, required=node.required | items)
