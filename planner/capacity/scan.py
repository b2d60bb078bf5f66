"""Outcomes and costs at every cut-off. One sort serves any number of cost tables.

Outcomes and costs are those of the labelled cases, each at its weight. A case with no usable label
is flagged like any other, and is neither positive nor negative.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from planner.capacity.ranking import Ranking, running_total
from planner.core.arrays import EVERY, Bools, Floats, Ints
from planner.core.cases import History
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter

_ROUNDING = 1e-13
"""Figures this close, for their scale, are tied."""
_STRAY_BLANKS = 2
"""So few cases without a label show no pattern, wherever they rank."""
_LEAST_MATURE_SHARE = 0.1
"""Fewer fully labelled cases than this, on the first days, may be so only by luck."""


@dataclass(frozen=True)
class FairLabels:
    """The labels that may be added up along a ranking. Each array is (cases,)."""

    labels: Floats
    """NaN where there is none, or where it came to light only because it is positive."""
    weights: Floats | None = None
    """How many cases each label stands for, or would if an audit had drawn it. None: one each."""
    covered: Bools | None = None
    """The cases that the labels stand for. None: all of them."""
    unknown: Floats | None = None
    """None where the labels speak for every case. Otherwise they are only facts about their own
    cases, and this is the share of each case that could be either positive or negative."""
    account: str = ""
    """How they were read, and what would tell more."""

    @classmethod
    def of(cls, history: History) -> Self:
        known, dates = history.known, history.cases.dates
        if known.is_complete or np.isnan(known.labels).all():
            return cls(known.labels, account=known.account)
        account, covered = known.account, known.in_sample | (known.if_drawn > 1)
        # An audit that was only partly worked stands for only part of each case.
        is_whole = not known.unknown[covered].any()
        is_stray = np.count_nonzero(~covered) <= min(_STRAY_BLANKS, covered.sum() - 1)
        is_fair = is_whole and (known.is_representative or is_stray) and bool(covered.any())
        if history.timing is not None and dates is not None and not covered.all():
            # On recent days only the reviewed cases have labels yet, so those days are left out.
            young = dates[~covered | (known.unknown > 0)].min()
            if (dates < young).mean() >= _LEAST_MATURE_SHARE:
                covered, is_fair = dates < young, True
                account += f" Outcomes and costs are those of the days before {young}."
        if is_fair:
            labels = np.where(covered & known.in_sample, known.labels, np.nan)
            weights = known.if_drawn if known.is_weighted else None
            return cls(labels, weights, None if covered.all() else covered, account=account)
        labels = np.where(known.counts > 0, known.labels, np.nan)
        weights = np.where(known.counts > 0, known.counts, known.if_drawn.clip(min=1))
        unknown = known.unknown if known.unknown.any() else None
        account = f"{account} {known.remedy}".strip()
        return cls(labels, weights if (weights != 1).any() else None, None, unknown, account)

    @property
    def cases_covered(self) -> int:
        return len(self.labels) if self.covered is None else int(self.covered.sum())

    def require_sample(self, purpose: str) -> None:
        if self.unknown is not None:
            raise InputError(f"{purpose} needs labels that speak for every case. {self.account}")


@dataclass(frozen=True)
class Tally:
    """The positive cases, or the negative ones, and how many of them each cut-off flags."""

    ranking: Ranking
    members: Bools
    """(cases,) From the riskiest down."""
    flagged: Ints
    """(cut-offs,)"""
    weights: Floats | None
    """(cases,) Of an audit sample, in the file's order."""
    shift: float = 1.0
    """How many times more common this class is at the base rate asked for."""

    @cached_property
    def cases(self) -> Ints:
        return self.ranking.order[np.flatnonzero(self.members)]

    @cached_property
    def count(self) -> Floats:
        """(cut-offs,) The weighted number flagged. Integers, where there are no weights."""
        plain: Any = self.flagged
        if self.weights is not None:
            plain = running_total(self.weights[self.cases])[self.flagged]
        return plain if self.shift == 1 else self.shift * plain

    def totals(self, values: Floats, cutoffs: Ints | slice = EVERY) -> Floats:
        """The weighted sum, over the members flagged, of `values`: (cases,), or one for all."""
        if values.size == 1:
            return values.item() * self.count[cutoffs]
        own = values[self.cases]
        if self.weights is not None:
            own *= self.weights[self.cases]
        return self.shift * running_total(own)[self.flagged[cutoffs]]

    @cached_property
    def squared(self) -> Self:
        """With each weight squared, for variances."""
        if self.weights is None and self.shift == 1:
            return self
        weights = None if self.weights is None else self.weights**2
        return replace(self, weights=weights, shift=self.shift**2)


@dataclass(frozen=True)
class Scan:
    ranking: Ranking
    positives: Tally
    negatives: Tally
    labels: FairLabels

    @classmethod
    def of(cls, history: History) -> Self:
        """For finding the cheapest cut-off, which takes a fair sample."""
        labels, cases = FairLabels.of(history), history.cases
        labels.require_sample("Finding the cheapest threshold")
        return cls.along(Ranking.of(cases.score, lower_is_riskier=cases.lower_is_riskier), labels)

    @classmethod
    def along(cls, ranking: Ranking, fair: FairLabels) -> Self:
        labels, weights = fair.labels, fair.weights
        positive = (labels == 1)[ranking.order]
        caught = _flagged(positive, ranking)
        if np.isnan(labels).any():
            negative = (labels == 0)[ranking.order]
            false_alarms = _flagged(negative, ranking)
        else:
            negative, false_alarms = ~positive, ranking.flagged - caught
        return cls(
            ranking,
            Tally(ranking, positive, caught, weights),
            Tally(ranking, negative, false_alarms, weights),
            fair,
        )

    @property
    def base_rate(self) -> float | None:
        positives, negatives = self.positives.count[-1], self.negatives.count[-1]
        return float(positives / (positives + negatives)) if positives + negatives else None

    def at_base_rate(self, rate: float | None) -> Self:
        """As if positives were this share of the cases, and each class scored as it does now."""
        if rate is None:
            return self
        self.labels.require_sample(parameter("base_rate"))
        up, down = shifts(self.base_rate, rate)
        return replace(
            self,
            positives=replace(self.positives, shift=up),
            negatives=replace(self.negatives, shift=down),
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

    @cached_property
    def volumes(self) -> Floats:
        """(cut-offs,) Cases flagged, labelled or not. Audit weights play no part."""
        flagged: Any = self.ranking.flagged
        return flagged if len(self.sizes) == 1 else self.ranking.totals(self.sizes)

    def costs(self, table: CostTable, cutoffs: Ints | slice = EVERY) -> Floats:
        """The total at each cut-off, with the flagged cases reviewed and the rest passed.

        `cutoffs` must end at one that catches every positive.
        """
        saving = table.of_review(EVERY)
        cost = self.positives.totals(table.miss, cutoffs)
        np.subtract(cost[-1], cost, out=cost)
        cost += self.positives.totals(table.miss - saving.if_positive, cutoffs)
        cost -= self.negatives.totals(saving.if_negative, cutoffs)
        return cost

    def unknown(self, values: Floats | float = 1.0) -> Floats:
        """(cut-offs,) The sum of `values` over the flagged cases whose outcome is open."""
        if self.labels.unknown is None:
            return np.broadcast_to(0.0, len(self.ranking))
        return self.ranking.totals(self.labels.unknown * values)

    def cheapest(self, table: CostTable, among: Bools | None = None) -> int | None:
        """Of the cut-offs, or `among` some. None where that turns on outcomes that are unknown."""
        if self.labels.unknown is None:
            cutoffs = self.catching
            if among is not None:
                after_a_gap = 1 + np.flatnonzero(among[1:] > among[:-1])
                cutoffs = np.sort(np.append(cutoffs[among[cutoffs]], after_a_gap), kind="stable")
            return int(cutoffs[least(self.costs(table, cutoffs))])
        cutoffs = np.arange(len(self.ranking)) if among is None else np.flatnonzero(among)
        costs = self.costs(table)[cutoffs]
        savings = [either for each in table.each_class() for either in each.of_review(EVERY)]
        best = least(costs)
        # It must win even if all the unknown cases that it flags are negative, and the rest not.
        fewer = (costs - self.unknown(reduce(np.minimum, savings))[cutoffs])[: best + 1]
        more = (costs - self.unknown(reduce(np.maximum, savings))[cutoffs])[best:]
        return int(cutoffs[best]) if least(fewer) == best and least(more) == 0 else None

    @cached_property
    def catching(self) -> Ints:
        """Cut-off 0, and those that flag a new positive. Any other is worse than the one before."""
        flagged = self.positives.flagged
        return np.flatnonzero(np.append(True, flagged[1:] != flagged[:-1]))


def _flagged(members: Bools, ranking: Ranking) -> Ints:
    seen = np.zeros(len(members) + 1, dtype=np.intp)
    seen[1:] = members
    return ranking.at_cutoffs(np.cumsum(seen, out=seen))


def shifts(observed: float | None, rate: float) -> tuple[float, float]:
    """The weights on positives and on negatives that move the base rate from `observed`."""
    if not observed or observed == 1:
        raise InputError(
            f"{parameter('base_rate')} reweights the positive and the negative cases, and both "
            "are not known here. Give labels of both kinds, or leave the option out."
        )
    return rate / observed, (1 - rate) / (1 - observed)


def is_constant(table: CostTable) -> bool:
    """Whether every case has the same costs of passing and of review."""
    return all(each.size == 1 for each in (table.miss, *table.of_review(EVERY)))


def least(costs: Floats) -> int:
    """The position of the lowest. Ties go to the first, which flags fewest."""
    return int(least_of_each(costs))


def least_of_each(costs: Floats) -> Ints:
    """`least` of each column."""
    lowest = costs.min(axis=0)
    scale = np.maximum(np.abs(costs[0]), np.abs(lowest))
    return np.argmax(costs <= lowest + _ROUNDING * scale, axis=0)
