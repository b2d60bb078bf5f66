"""Improve a plan by emptying some analysts' queues and diving for new ones."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Ints
from planner.solver.closing.budget import Budget
from planner.solver.closing.core import Core
from planner.solver.closing.dive import dive
from planner.solver.closing.haggle import Market, Terms, haggle
from planner.solver.closing.split import Split, first_prices, split
from planner.solver.formulation import formulate
from planner.solver.standing import Choice

_ROUNDS_FOR_BOUND = 100
_ROUNDS_IN_DIVE = 14
"""At the least effort. More effort adds rounds."""

_OPTIONS_FOR_A_REVIEW = 6

# These are shares of the gap.
_FIRST_STRIDE = 0.05
_STRIDES_IN_DIVE = (0.005, 0.03)
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Rebuilder:
    core: Core
    split: Split
    market: Market
    """Over the whole core. Every dive starts from its prices."""
    gap: float
    """The size of gain that is in question."""
    budget: Budget

    @classmethod
    def of(cls, core: Core, gap: float, budget: Budget) -> Self | None:
        """With the bids at the fractional plan's prices. None: the deadline came first."""
        parts = split(core.formulation)
        prices = first_prices(core.formulation, parts, budget.deadline)
        if prices is None:
            return None
        terms = Terms(rounds=0, stride=0.0, tolerance=_TOLERANCE * gap, enough=-math.inf)
        return cls(core, parts, haggle(parts, prices, terms, budget), gap, budget)

    def improves_on(self, bound: float) -> bool:
        return self.market.bound < bound - _TOLERANCE * self.gap

    def haggled(self, enough: float) -> Self:
        """With a lower bound, though no lower than `enough` is looked for."""
        terms = Terms(_ROUNDS_FOR_BOUND, _FIRST_STRIDE * self.gap, _TOLERANCE * self.gap, enough)
        return replace(self, market=haggle(self.split, self.market.prices, terms, self.budget))

    def rebuild(self, choice: Choice, size: int, rng: np.random.Generator) -> Choice | None:
        """A plan with new queues for a random group of analysts. It may be no better."""
        parts, whole = self.split, self.core.formulation
        chosen = whole.options.chosen_in(choice.analyst_of)
        group = self._rivals(chosen, min(size, len(parts.analysts)), rng)
        taken = chosen & ~np.isin(parts.analyst, group)
        enough = choice.gain + max(self.core.rounded_off, _TOLERANCE * self.gap)
        hopeful = self.market.bound_with >= max(enough, self._cut_off)
        rest = parts.after(taken)
        rest = rest.only(np.isin(rest.analyst, group) & (hopeful | chosen)[rest.columns])
        gap = self.gap * len(group) / len(parts.analysts)
        terms = Terms(
            rounds=round(_ROUNDS_IN_DIVE * (1 + math.log(self.budget.effort, 4))),
            stride=gap * rng.uniform(*_STRIDES_IN_DIVE),
            tolerance=gap * _TOLERANCE,
            enough=enough,
        )
        ended = dive(rest, self.market.prices, terms, self.budget)
        if ended is None:
            return None
        columns, still_open = ended
        taken[columns] = True
        held = whole.plan(taken)
        last = formulate(whole.model, whole.options[still_open], self.core.shortfall, held)
        return self.budget.touch_up(last).choice

    @cached_property
    def _cut_off(self) -> float:
        """The bound below which options are left out of dives, to keep them quick."""
        bounds = np.sort(self.market.bound_with)
        most = round(_OPTIONS_FOR_A_REVIEW * (self.market.shares.sum() + 20))
        return float(bounds[-most:][0])

    def _rivals(self, chosen: Bools, size: int, rng: np.random.Generator) -> Ints:
        """A random group of analysts, each likely to bid for items that the others now have."""
        parts, team = self.split, len(self.split.room)
        holder = np.full(len(parts.required), team)
        holder[parts.item[chosen]] = parts.analyst[chosen]
        envy = np.zeros((team, team + 1))
        np.add.at(envy, (parts.analyst, holder[parts.item]), self.market.shares + 0.01)
        link = (envy[:, :team] + envy[:, :team].T)[np.ix_(parts.analysts, parts.analysts)]
        np.fill_diagonal(link, 0.0)
        group: list[int] = []
        while len(group) < size:
            weights = (link[group] if group else link).sum(axis=0) + 1e-6
            weights[group] = 0.0
            group.append(rng.choice(len(link), p=weights / weights.sum()))
        return parts.analysts[group]
