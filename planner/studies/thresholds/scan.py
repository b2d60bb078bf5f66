"""Outcomes and costs at every cut-off. One sort serves any number of cost tables.

Outcomes and costs are those of the labelled cases, each at its weight. A case with a blank label
is flagged like any other, and is neither positive nor negative.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import EVERY, Bools, Floats, Ints
from planner.core.cases import History
from planner.core.costs import CostTable
from planner.core.errors import InputError
from planner.studies.thresholds.ranking import Ranking, running_total

_ROUNDING = 1e-13
"""Figures this close, for their scale, are tied."""


@dataclass(frozen=True)
class Tally:
    """The positive cases, or the negative ones, and how many of them each cut-off flags."""

    cases: Ints
    """From the highest score down."""
    flagged: Ints
    """(cut-offs,)"""
    weights: Floats | None
    """The audit weight of each of `cases`."""
    shift: float = 1.0
    """How many times more common this class is at the base rate asked for."""

    @classmethod
    def of(cls, members: Bools, ranking: Ranking, weights: Floats | None) -> Self:
        ranked = members[ranking.order]
        seen = np.zeros(len(ranked) + 1, dtype=np.intp)
        seen[1:] = ranked
        cases = ranking.order[ranked]
        flagged = np.cumsum(seen, out=seen)[ranking.flagged]
        return cls(cases, flagged, None if weights is None else weights[cases])

    @cached_property
    def count(self) -> Floats:
        """(cut-offs,) The weighted number flagged."""
        plain = self.flagged if self.weights is None else running_total(self.weights)[self.flagged]
        return self.shift * plain

    def totals(self, values: Floats) -> Floats:
        """(cut-offs,) The weighted sum, over those flagged, of `values`: (all cases,) or (1,)."""
        if values.size == 1:
            return values.item() * self.count
        own = values[self.cases] if self.weights is None else values[self.cases] * self.weights
        return self.shift * running_total(own)[self.flagged]

    @cached_property
    def squared(self) -> Self:
        """With each weight squared, for variances."""
        weights = None if self.weights is None else self.weights**2
        return replace(self, weights=weights, shift=self.shift**2)


class Cheapest(NamedTuple):
    cutoff: int
    cost: float


@dataclass(frozen=True)
class Scan:
    ranking: Ranking
    positives: Tally
    negatives: Tally

    @classmethod
    def of(cls, history: History, score: Floats | None = None) -> Self:
        ranking = Ranking.of(history.cases.score if score is None else score)
        labels, weights = history.labels, history.weights
        return cls(ranking, *(Tally.of(labels == label, ranking, weights) for label in (1, 0)))

    @property
    def base_rate(self) -> float | None:
        positives, negatives = self.positives.count[-1], self.negatives.count[-1]
        return float(positives / (positives + negatives)) if positives + negatives else None

    def at_base_rate(self, rate: float) -> Self:
        """As if positives were this share of the cases, and each class scored as it does now."""
        if not (observed := self.base_rate) or observed == 1:
            raise InputError(
                "--base-rate reweights the positive and the negative cases, and the labels do not "
                "include both. Add labels, or leave the option out."
            )
        return replace(
            self,
            positives=replace(self.positives, shift=rate / observed),
            negatives=replace(self.negatives, shift=(1 - rate) / (1 - observed)),
        )

    @cached_property
    def sizes(self) -> Floats:
        """How many cases each stands for in a volume: (1,) unless the base rate has shifted."""
        if self.positives.shift == self.negatives.shift == 1:
            return np.ones(1)
        sizes = np.ones(len(self.ranking.order))
        for tally in self.positives, self.negatives:
            sizes[tally.cases] = tally.shift
        return sizes

    def costs(self, table: CostTable) -> Floats:
        """(cut-offs,) The total, with the flagged cases reviewed and the rest passed."""
        saving = table.of_review(EVERY)
        cost = self.positives.totals(table.miss)
        np.subtract(cost[-1], cost, out=cost)
        cost += self.positives.totals(table.miss - saving.if_positive)
        cost -= self.negatives.totals(saving.if_negative)
        return cost

    def cheapest(self, tables: Iterable[CostTable]) -> Iterator[Cheapest]:
        """Under each table, looking only at the cut-offs that can win."""
        for table in tables:
            cutoffs, narrowed = self._hull if is_constant(table) else self._catching
            costs = narrowed.costs(table)
            best = least(costs)
            yield Cheapest(int(cutoffs[best]), float(costs[best]))

    @cached_property
    def _catching(self) -> tuple[Ints, Self]:
        """A cut-off that catches nothing new never costs less than the one before it."""
        return self._only(np.flatnonzero(np.diff(self.positives.flagged, prepend=-1)))

    @cached_property
    def _hull(self) -> tuple[Ints, Self]:
        """Constant costs are least at a corner of the ROC curve's convex hull."""
        cutoffs, _ = self._catching
        while len(cutoffs) > 2:
            up, across = (np.diff(each.count[cutoffs]) for each in (self.positives, self.negatives))
            dents = np.flatnonzero(up[:-1] * across[1:] < up[1:] * across[:-1]) + 1
            if len(dents) <= len(cutoffs) // 20:
                break  # A few dents left in cost less than more passes would.
            cutoffs = np.delete(cutoffs, dents)
        return self._only(cutoffs)

    def _only(self, cutoffs: Ints) -> tuple[Ints, Self]:
        return cutoffs, replace(
            self,
            positives=replace(self.positives, flagged=self.positives.flagged[cutoffs]),
            negatives=replace(self.negatives, flagged=self.negatives.flagged[cutoffs]),
        )


def is_constant(table: CostTable) -> bool:
    """Whether every case has the same costs of passing and of review."""
    return all(each.size == 1 for each in (table.miss, *table.of_review(EVERY)))


def least(costs: Floats) -> int:
    """The position of the lowest. Ties go to the first, which flags fewest."""
    lowest = costs.min()
    return int(np.argmax(costs <= lowest + _ROUNDING * max(abs(costs[0]), abs(lowest))))
