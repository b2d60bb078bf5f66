"""Reduced-cost fixing, which leaves a small core problem (Balas and Zemel, 1980).

A choice for an item is an analyst, or nobody. Its reduced cost is how far its priced profit falls
below the item's best. A plan gains at most the bound less the reduced costs of its choices. So a
plan that beats the incumbent makes no choice whose reduced cost is larger than the gap.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.solver.formulation import Formulation, Options, formulate, worthwhile_items
from planner.solver.model import CLOSED_GAP, Model
from planner.solver.pricing.scan import is_overdue, profits
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices

_CHOICE = np.dtype([("analyst", np.intp), ("item", np.intp), ("reduced_cost", float)])
_MOST_CHOICES = 100_000
_ROUNDING = 1e-12
_SCATTER = 0x9E3779B97F4A7C15 - 2**64
"""Multiplying by it shuffles whole numbers, the same way every time."""


@dataclass(frozen=True)
class Core:
    """A formulation with some options open, and one decision held for each other item."""

    formulation: Formulation
    shortfall: float
    outside: float
    """No plan within that shortfall gains more by making another choice."""

    @cached_property
    def rounded_off(self) -> float:
        """Where all open gains are whole, a bound this far above a plan rounds down to it."""
        gain = self.formulation.options.gain
        return 0.7 if (gain == gain.round()).all() else 0.0

    def bound(self, inside: float) -> float:
        """A bound on all plans, from one on the formulation."""
        if self.rounded_off and math.isfinite(inside):
            constant = self.formulation.constant
            noise = min(1e-6 + CLOSED_GAP * abs(inside), 0.25)
            inside = constant + math.floor(inside - constant + noise)
        return max(inside, self.outside)

    def narrowed(self, bound_with: Floats, analyst_of: Ints, to_beat: float) -> Self:
        """Without the options whose bounds are not above the gain `to_beat`, but with a plan's."""
        whole = self.formulation
        keep = (bound_with > to_beat) | whole.options.chosen_in(analyst_of)
        formulation = formulate(whole.model, whole.options[keep], self.shortfall, whole.held)
        outside = self.bound(bound_with[~keep].max(initial=-math.inf))
        return type(self)(formulation, self.shortfall, outside)


@dataclass(frozen=True)
class SortedChoices:
    """The choices of least reduced cost, lowest first."""

    model: Model
    penalty: float
    bound: float
    """On `gain - penalty * shortfall`, over all plans."""
    best: Ints
    """(items,) A choice with no reduced cost."""
    analysts: Ints
    """(choices,) Those in `best` are left out."""
    items: Ints
    reduced_cost: Floats
    """(choices + 1,) The last is the least reduced cost of any choice that is not listed."""

    @classmethod
    def of(cls, model: Model, rows: Rows, prices: Prices, deadline: float = math.inf) -> Self:
        """A part of the list would prove nothing, so the deadline is a `TimeoutError`."""
        best = np.full(len(model.ceiling), NOBODY)
        terms = [float(prices.of_row @ rows.room)]
        listed, unlisted = np.empty(0, _CHOICE), math.inf
        for items, profit in profits(model, rows, prices.of_row, worthwhile_items(model)):
            if is_overdue(deadline):
                raise TimeoutError
            # Nobody comes first, so as to win ties.
            profit = np.vstack([-prices.penalty * rows.required[items], profit])
            top = profit.argmax(axis=0), np.arange(len(items))
            best[items] = top[0] + NOBODY
            terms.append(math.fsum(profit[top].tolist()))
            reduced_cost = profit[top] - profit
            reduced_cost[top] = math.inf
            who, place = np.nonzero(reduced_cost < unlisted)
            more = np.rec.fromarrays(
                [who + NOBODY, items[place], reduced_cost[who, place]], _CHOICE
            )
            listed = np.concatenate([listed, more])
            if len(listed) > 2 * _MOST_CHOICES:
                unlisted = np.partition(listed["reduced_cost"], _MOST_CHOICES)[_MOST_CHOICES]
                listed = listed[listed["reduced_cost"] < unlisted]
        # Among equal costs, no analyst or item is always listed last.
        shuffled = (listed["item"] * len(model.speed) + listed["analyst"]) * _SCATTER
        listed = listed[np.lexsort((shuffled, listed["reduced_cost"]))]
        costs, bound = np.append(listed["reduced_cost"], unlisted), math.fsum(terms)
        return cls(model, prices.penalty, bound, best, listed["analyst"], listed["item"], costs)

    def bound_at(self, shortfall: float) -> float:
        """On the gain of plans that fall short by no more than this."""
        return self.bound + self.penalty * shortfall

    def core(self, analyst_of: Ints, shortfall: float, to_beat: float, most: int) -> Core:
        """Open up to `most` choices that leave the gain `to_beat` in reach, around a plan.

        As many of the plan's strays are opened too: the items where its choice is not `best`.
        """
        bound = self.bound_at(shortfall)
        affordable = bound - to_beat + _ROUNDING * (abs(self.bound) + abs(bound))
        count = min(most, int(self.reduced_cost[:-1].searchsorted(affordable, side="right")))
        strays = np.flatnonzero(analyst_of != self.best)
        strays = strays[np.lexsort((strays * _SCATTER, analyst_of[strays] != NOBODY))]
        opened = np.union1d(self.items[:count], strays[:most])
        analysts = np.concatenate([self.analysts[:count], analyst_of[opened], self.best[opened]])
        items = np.concatenate([self.items[:count], opened, opened])
        team = len(self.model.speed)
        items, analysts = np.divmod(np.unique((items * team + analysts)[analysts != NOBODY]), team)
        held = analyst_of.copy()
        held[opened] = NOBODY
        options = Options.of(self.model, analysts, items)
        outside = bound - self.reduced_cost[count] if len(strays) <= most else bound
        return Core(formulate(self.model, options, shortfall, held), shortfall, outside)
