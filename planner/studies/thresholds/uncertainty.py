"""How far chance could have moved the scan's figures. Cases are taken to be independent."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import EVERY, Bools, Floats, Ints, pick
from planner.core.cases import History
from planner.core.costs import CostTable, Saving
from planner.core.findings import Summary
from planner.studies.capacity.workload import Workload
from planner.studies.intervals import UPPER_QUANTILE, wilson
from planner.studies.thresholds.figures import DAYS_A_YEAR, Columns
from planner.studies.thresholds.scan import Scan, Tally, least

FOLDS = 5

_Z = NormalDist().inv_cdf(UPPER_QUANTILE)

SEARCHED_Z = 2.71
"""In place of 1.96, for a difference from a minimum that was searched for on the same data. It is
sqrt(-2 log(1 - sqrt(0.95))), the 95% point of the likelihood ratio for the place of a change."""


class Side(NamedTuple):
    """Some of the labelled cases, such as the positives that are not flagged."""

    total: Floats
    unit: Floats
    """The weight that one of them typically carries, allowing for a heavy one not yet drawn."""


def share_interval(part: Side, rest: Side) -> tuple[Floats, Floats]:
    """Wilson's interval for `part / (part + rest)`, with each side's variance at its own weight."""
    total = part.total + rest.total
    share = part.total / np.where(total > 0, total, 1)
    ends = share, share
    for _ in range(20):
        counts = [total / ((1 - end) * part.unit + end * rest.unit) for end in ends]
        ends = wilson(share, counts[0])[0], wilson(share, counts[1])[1]
    return np.where(total > 0, ends[0], np.nan), np.where(total > 0, ends[1], np.nan)


def sides(scan: Scan, history: History, cutoffs: Ints) -> tuple[Side, Side, Side]:
    """The true positives, the false positives and the false negatives."""
    above = below = np.ones(len(cutoffs))
    if history.weights is not None:
        ranked = np.pad(history.weights[scan.ranking.order], 1, constant_values=1)
        flagged = scan.ranking.flagged[cutoffs]
        above = np.maximum.accumulate(ranked)[flagged]
        below = np.maximum.accumulate(ranked[::-1])[::-1][flagged + 1]

    def side(tally: Tally, start: Ints | int, end: Ints | int, heaviest: Floats) -> Side:
        total, squares = (each.count[end] - each.count[start] for each in (tally, tally.squared))
        unseen = tally.shift * heaviest
        return Side(total, (squares + unseen**2) / (total + unseen))

    return (
        side(scan.positives, 0, cutoffs, above),
        side(scan.negatives, 0, cutoffs, above),
        side(scan.positives, cutoffs, -1, below),
    )


def rate_intervals(tp: Side, fp: Side, fn: Side) -> Columns:
    columns = {}
    for name, rest in ("precision", fp), ("recall", fn):
        columns[f"{name}_low"], columns[f"{name}_high"] = share_interval(tp, rest)
    return columns


def per_day(name: str, total: Floats, ends: tuple[Floats, Floats], scale: Any) -> Columns:
    """A file's total and the ends of its interval, as figures a day and a year."""
    periods = {"day": scale, "year": scale * DAYS_A_YEAR}
    return {
        f"{name}_per_{period}{suffix}": factor * figure
        for period, factor in periods.items()
        for suffix, figure in zip(("", "_low", "_high"), (total, *ends), strict=True)
    }


def count_interval(count: Floats, cases: float, unit: Floats | float) -> tuple[Floats, Floats]:
    low, high = wilson(np.minimum(count / cases, 1), np.asarray(cases / unit))
    return cases * low, np.maximum(cases * high, count)


def total_interval(
    total: Floats, squares: Floats, cases: float, z: Floats | float = _Z
) -> tuple[Floats, Floats]:
    """The normal interval for a sum over cases, from the sum of their squares."""
    variance = np.maximum(squares - total**2 / cases, 0)
    reach = z * np.sqrt(variance)
    return total - reach, total + reach


@dataclass(frozen=True)
class Stakes:
    """What reviewing each case would have saved, and so how much a total of savings can vary."""

    scan: Scan
    table: CostTable

    @cached_property
    def saving(self) -> Floats:
        """(cases,) Weighted, and 0 where the label is blank."""
        return self._by_case(*self.table.of_review(EVERY))

    @cached_property
    def variances(self) -> tuple[Saving, Saving]:
        """What a case adds to a total's variance: as seen, and if its review only broke even.

        A run of negatives shows little variance, though one positive would have paid for it all.
        """
        gain, loss = self.table.of_review(EVERY)
        even = np.maximum(-gain * loss, 0)
        shifts = self.scan.negatives.shift / self.scan.positives.shift
        return Saving(gain**2, loss**2), Saving(even * shifts, even / shifts)

    def band(self, costs: Floats) -> Bools:
        """From the first to the last cut-off whose cost cannot be told from the cheapest."""
        best = least(costs)
        seen, even = (np.abs(total - total[best]) for total in map(self._squares, self.variances))
        close = np.flatnonzero((costs - costs[best]) ** 2 <= SEARCHED_Z**2 * np.maximum(seen, even))
        band = np.zeros(len(costs), dtype=bool)
        band[close[0] : close[-1] + 1] = True
        return band

    def differ(self, alerts: Ints, others: Ints) -> bool:
        """Whether the difference in cost between two sets of alerts is established."""
        sign = np.zeros(len(self.saving))
        sign[alerts] = 1
        sign[others] -= 1
        variance = max(np.abs(sign) @ self._by_case(*each, power=2) for each in self.variances)
        return bool((sign @ self.saving) ** 2 > SEARCHED_Z**2 * variance)

    def a_day(self, costs: Floats, cutoffs: Ints, scale: float) -> Columns:
        cases, miss = len(self.scan.ranking.order), self.table.miss
        gain, loss = self.table.of_review(EVERY)
        cost, saving = costs[cutoffs], costs[0] - costs[cutoffs]
        passing = self.scan.positives.squared.totals(miss**2)[-1]
        change = self._squares(Saving((miss - gain) ** 2 - miss**2, loss**2), cutoffs)
        low, high = total_interval(cost, passing + change, cases)
        z = np.where(cutoffs == least(costs), SEARCHED_Z, _Z)
        saving_ends = total_interval(saving, self._squares(self.variances[0], cutoffs), cases, z)
        columns = per_day("cost", cost, (np.maximum(low, 0), high), scale)
        return columns | per_day("saving", saving, saving_ends, scale)

    def held_out(self, workload: Workload) -> Summary | None:
        """The cheapest cut-off's cost on cases that had no part in choosing it."""
        scan, middle = self.scan, len(workload.days) // 2
        labelled = scan.positives.members | scan.negatives.members
        saving = self.saving[scan.ranking.order]
        # Only a cut-off that catches more can be the cheapest, on any part of the cases.
        tried = scan.ranking.flagged[scan.catching]
        if middle:
            later = (workload.day_of >= middle)[scan.ranking.order]
            if (labelled & later).any() and (labelled & ~later).any():
                held = self._on_later_days(_by_part(saving, later, 2, tried), later)
                return held | {"from": str(workload.days[middle])}
        if np.count_nonzero(labelled) < FOLDS:
            return None
        fold = np.random.default_rng(0).integers(FOLDS, size=len(saving), dtype=np.int8)
        return self._across_folds(_by_part(self._in_any_row_order(saving), fold, FOLDS, tried))

    def _on_later_days(self, saved: Floats, later: Bools) -> Summary:
        positives = self.scan.positives
        missed = self._weighted(self.table.miss, positives)
        passing = float((missed * later[positives.members]).sum())
        tuned = least(self._passing - saved[0])
        return {
            "method": "later_days",
            "threshold": self.scan.ranking.threshold(self.scan.catching[tuned]),
            **_against_passing(passing - saved[1, tuned], passing, passing - saved[1].max()),
        }

    def _across_folds(self, saved: Floats) -> Summary:
        passing, in_all = self._passing, saved.sum(axis=0)
        held = sum(own[least(passing - in_all + own)] for own in saved)
        return {
            "method": "cross_validation",
            "folds": FOLDS,
            **_against_passing(passing - held, passing, passing - in_all.max()),
        }

    def _in_any_row_order(self, saving: Floats) -> Floats:
        """With tied scores in order of saving, so that folds ignore the order of the rows."""
        ranking = self.scan.ranking
        if len(ranking) > len(saving):
            return saving
        by_saving, bits = np.argsort(saving), len(saving).bit_length()
        cutoff = np.repeat(np.arange(len(ranking) - 1) << bits, np.diff(ranking.flagged))
        keys = np.sort(cutoff[by_saving] + np.arange(len(saving)))
        return saving[by_saving[keys & (1 << bits) - 1]]

    @property
    def _passing(self) -> float:
        return float(self.scan.positives.totals(self.table.miss, np.array([-1]))[0])

    def _squares(self, values: Saving, cutoffs: Ints | slice = EVERY) -> Floats:
        """Totals over the flagged cases, at their weights squared."""
        totals = self.scan.positives.squared.totals(values.if_positive, cutoffs)
        totals += self.scan.negatives.squared.totals(values.if_negative, cutoffs)
        return totals

    def _by_case(self, if_positive: Floats, if_negative: Floats, power: int = 1) -> Floats:
        values = np.zeros(len(self.scan.ranking.order))
        for tally, own in (self.scan.positives, if_positive), (self.scan.negatives, if_negative):
            values[tally.cases] = self._weighted(own, tally.squared if power == 2 else tally)
        return values

    @staticmethod
    def _weighted(values: Floats, tally: Tally) -> Floats:
        own = pick(np.atleast_1d(values), tally.cases) * tally.shift
        return own if tally.weights is None else own * tally.weights[tally.cases]


def _by_part(saving: Floats, part: NDArray[Any], parts: int, flagged: Ints) -> Floats:
    """(parts, len(flagged)) What each part of the ranked cases saves when so many are flagged."""
    step = np.repeat(np.arange(len(flagged)), np.diff(flagged, prepend=0))
    cell = step + len(flagged) * part[: len(step)].astype(np.intp)
    sums = np.bincount(cell, saving[: len(step)], parts * len(flagged))
    return sums.reshape(parts, -1).cumsum(axis=1, dtype=float)


def _against_passing(cost: float, passing: float, hindsight: float) -> Summary:
    return {
        "cost": float(cost),
        "flag_nothing_cost": float(passing),
        "in_sample_cost": float(hindsight),
        "share_saved": float(1 - cost / passing) if passing else None,
    }
