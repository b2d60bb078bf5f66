"""95% intervals for a cut-off's rates and totals.

Rates get Wilson's interval, and totals the gamma interval of `replay.intervals`. Both widen where
days differ more than independent cases would, and span whatever the unknown outcomes could be.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.capacity.scan import Scan, Tally
from planner.commands.thresholds.cheapest import SEARCHED_Z
from planner.commands.thresholds.figures import Columns
from planner.commands.thresholds.result import Estimate, Projection
from planner.core.arrays import EVERY, Bools, Floats, Ints, pick
from planner.core.costs import CostTable, Saving
from planner.replay.intervals import (
    Interval,
    Surprise,
    Unseen,
    Z,
    design_effect,
    wilson,
)

_SEARCHED = SEARCHED_Z / Z


class Side(NamedTuple):
    """Some of the labelled cases, such as the positives that are not flagged."""

    total: Floats
    unit: Floats | float
    """The weight that one of them typically carries, allowing for a heavy one not yet drawn."""


def share_interval(
    part: Side,
    rest: Side,
    effect: Floats | float = 1.0,
    unknown: tuple[Floats, Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Wilson's interval for `part / (part + rest)`, with each side's variance at its own weight.

    `effect` is the design effect. `unknown` cases could join the rest, and could join the part.
    """
    against, in_favour = unknown or (0.0, 0.0)
    ends = []
    for end, (own, others) in enumerate([(0.0, against), (in_favour, 0.0)]):
        total = part.total + rest.total + own + others
        bound = share = (part.total + own) / np.where(total > 0, total, 1)
        for _ in range(20):
            count = total / ((1 - bound) * part.unit + bound * rest.unit)
            bound = wilson(share, count / effect)[end]
        ends.append(np.where(total > 0, bound, np.nan))
    return ends[0], ends[1]


def count_interval(count: float, cases: float, unit: float = 1.0) -> Estimate:
    """For `count` out of `cases`, where each one seen stands for `unit`."""
    low, high = wilson(np.array(min(count / cases, 1)), np.array(cases / unit))
    return Estimate(count, cases * float(low), max(cases * float(high), count))


@dataclass(frozen=True)
class Intervals:
    scan: Scan
    table: CostTable | None
    day_of: Ints
    """(cases,) Each case's day, from 0."""

    def of_rates(self, cutoffs: Ints, searched: Bools | bool = False) -> Columns:
        """A cut-off that was `searched` for flatters itself, and gets wider intervals."""
        scan, order = self.scan, self.scan.ranking.order
        above = below = np.ones(len(cutoffs))
        if scan.labels.weights is not None:
            ranked = np.pad(scan.labels.weights[order].clip(min=1), 1, constant_values=1)
            flagged = scan.ranking.flagged[cutoffs]
            above = np.maximum.accumulate(ranked)[flagged]
            below = np.maximum.accumulate(ranked[::-1])[::-1][flagged + 1]
        caught = self._side(scan.positives, 0, cutoffs, above)
        unknown = scan.unknown()
        flagged_unknown = unknown[cutoffs]
        rests = {
            "precision": (self._side(scan.negatives, 0, cutoffs, above), flagged_unknown),
            "recall": (
                self._side(scan.positives, cutoffs, -1, below),
                unknown[-1] - flagged_unknown,
            ),
        }
        columns = {}
        for name, (rest, against) in rests.items():
            effect = _design_effects(caught, rest) * np.where(searched, _SEARCHED**2, 1)
            ends = share_interval(caught.side, rest.side, effect, (against, flagged_unknown))
            columns[f"{name}_low"], columns[f"{name}_high"] = ends
        return columns

    def of_totals(self, cutoff: int, *, searched: bool) -> Projection:
        """What as many cases as the file's would come to on average.

        A cut-off that was `searched` for on these labels flatters itself.
        """
        scan, cases = self.scan, len(self.day_of)
        flagged, volume = scan.ranking.alerts(cutoff), float(scan.volumes[cutoff])
        sizes = np.bincount(self.day_of)
        excess = (
            np.bincount(self.day_of[flagged], minlength=len(sizes)) - sizes * len(flagged) / cases
        )
        effect = _by_day(excess, len(flagged) * (1 - len(flagged) / cases))
        alerts = count_interval(volume, cases, effect)
        widen = _SEARCHED if searched else 1.0
        # One more positive among the audited alerts would count for many.
        weights = np.ones(1) if scan.labels.weights is None else scan.labels.weights[flagged]
        heaviest = scan.positives.shift * float(weights.max(initial=0)) if len(flagged) else 0.0
        caught = self._total(flagged, Saving(np.ones(1), np.zeros(1)), heaviest)
        caught = _widened(caught, widen, 1.0, 0.0)
        if self.table is None:
            return Projection(alerts, caught)
        saves, is_flagged = self.table.of_review(EVERY), np.zeros(cases, dtype=bool)
        is_flagged[flagged] = True
        costs = Saving(
            self.table.miss - is_flagged * saves.if_positive, -(is_flagged * saves.if_negative)
        )
        cost = _widened(self._total(np.arange(cases), costs), 1.0, widen, 0.0)
        # A few alerts say little of how large an amount can be. The whole file says more.
        saving = self._total(flagged, saves, self._large_saving if len(flagged) else 0.0)
        return Projection(alerts, caught, cost, _widened(saving, widen, 1.0, -np.inf))

    def _total(self, cases: Ints, each: Saving, large: float = 0.0) -> Estimate:
        """Of what these cases add if positive and if negative.

        The upper end allows for one more event, which is at least `large`.
        """
        fair, scan = self.scan.labels, self.scan
        if fair.covered is not None:
            cases = cases[fair.covered[cases]]
        gain, loss = (
            np.broadcast_to(tally.shift * pick(np.atleast_1d(own), cases), len(cases))
            for own, tally in zip(each, (scan.positives, scan.negatives), strict=True)
        )
        label, weight = fair.labels[cases], 1.0 if fair.weights is None else fair.weights[cases]
        values = weight * np.select([label == 1, label == 0], [gain, loss])
        daily = np.bincount(self.day_of[cases], values, self._days.max() + 1)[self._days]
        unseen = Unseen.of(Saving(gain, loss), self._chance[cases], label, weight)
        unseen = unseen._replace(up=Surprise(max(unseen.up.size, large), 1.0))
        ends = Interval.of_total(values, unseen, daily.astype(float) if len(daily) > 1 else None)
        assert ends.low is not None and ends.high is not None
        total = Estimate(float(values.sum()), ends.low, ends.high)
        if fair.unknown is not None and (unknown := fair.unknown[cases]).any():
            least, most = (float(unknown @ end(gain, loss)) for end in (np.minimum, np.maximum))
            total = Estimate(None, total.low + least, total.high + most)
        return total.times(len(self.day_of) / fair.cases_covered)

    @cached_property
    def _large_saving(self) -> float:
        """What the review of a positive saves, as a mean in which each counts by its size."""
        assert self.table is not None
        gain = np.maximum(self.table.of_review(EVERY).if_positive, 0)
        return self.scan.positives.shift * Surprise.among(gain, gain).size

    @cached_property
    def _days(self) -> Ints:
        """Those that the labels cover."""
        covered = self.scan.labels.covered
        return np.flatnonzero(np.bincount(self.day_of if covered is None else self.day_of[covered]))

    @cached_property
    def _chance(self) -> Floats:
        """(cases,) Roughly, of being positive: the rate in bands of rank that double in size."""
        fair, order = self.scan.labels, self.scan.ranking.order
        band = np.empty(len(order), dtype=np.intp)
        ranking = self.scan.ranking
        band[order] = np.repeat(
            np.log2(ranking.flagged[1:]).astype(np.intp), np.diff(ranking.flagged)
        )
        weight = 1.0 if fair.weights is None else fair.weights
        positives, negatives = (np.bincount(band, weight * (fair.labels == n)) for n in (1, 0))
        return ((positives + 0.5) / (positives + negatives + 1))[band]

    def _side(self, tally: Tally, start: Ints | int, end: Ints | int, heaviest: Floats) -> "_Daily":
        """The members between two cut-offs. `heaviest` is the most that a case there can weigh."""
        total, squares = (each.count[end] - each.count[start] for each in (tally, tally.squared))
        unseen = tally.shift * heaviest
        side = Side(total, (squares + unseen**2) / (total + unseen))
        if len(self._days) < 2:
            return _Daily(side, squares, total[:, None])
        first, last = np.broadcast_arrays(tally.flagged[start], tally.flagged[end])
        edges, days = np.unique([0, *first, *last]), self._days.max() + 1
        members = tally.cases[: edges[-1]]
        cell = np.repeat(np.arange(1, len(edges)) * days, np.diff(edges)) + self.day_of[members]
        weights = None if tally.weights is None else tally.weights[members]
        running = np.bincount(cell, weights, len(edges) * days).reshape(-1, days).cumsum(axis=0)
        by_day = running[edges.searchsorted(last)] - running[edges.searchsorted(first)]
        return _Daily(side, squares, tally.shift * by_day[:, self._days])


class _Daily(NamedTuple):
    side: Side
    squares: Floats
    """(cut-offs,) The sum of the squared weights."""
    by_day: Floats
    """(cut-offs, days)"""


def _widened(total: Estimate, down: float, up: float, least: float) -> Estimate:
    """With each end so many times further from the value, and none below `least`."""
    value, low, high = total
    if value is not None:
        low, high = value - down * (value - low), value + up * (high - value)
    return Estimate(value, max(low, least), high)


def _design_effects(part: _Daily, rest: _Daily) -> Floats:
    total = part.side.total + rest.side.total
    share = part.side.total / np.where(total > 0, total, 1)
    residuals = (1 - share[:, None]) * part.by_day - share[:, None] * rest.by_day
    independent = (1 - share) ** 2 * part.squares + share**2 * rest.squares
    return np.array(list(map(_by_day, residuals, independent)))


def _by_day(daily: Floats, independent: float) -> float:
    """The design effect. One day cannot show whether cases come in bursts."""
    return design_effect(daily, independent) if len(daily) > 1 else 1.0
