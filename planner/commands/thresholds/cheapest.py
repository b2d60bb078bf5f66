"""How sure the choice of the cheapest cut-off is, and what it costs on unseen cases."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.capacity.scan import Scan, Tally, least
from planner.capacity.workload import Workload
from planner.commands.thresholds.result import HeldOut
from planner.core.arrays import EVERY, Bools, Floats, Ints, pick
from planner.core.costs import CostTable, Saving

FOLDS = 5


SEARCHED_Z = 2.71
"""In place of 1.96, for a difference from a minimum that was searched for on the same data. It is
sqrt(-2 log(1 - sqrt(0.95))), the 95% point of the likelihood ratio for the place of a change."""


@dataclass(frozen=True)
class CostUncertainty:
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

    def held_out(self, workload: Workload) -> HeldOut | None:
        """The cheapest cut-off's cost on cases that had no part in choosing it."""
        scan, middle = self.scan, len(workload.days) // 2
        labelled = scan.positives.members | scan.negatives.members
        saving = self.saving[scan.ranking.order]
        # Only a cut-off that catches more can be the cheapest, on any part of the cases.
        tried = scan.ranking.flagged[scan.catching]
        if middle:
            later = (workload.day_of >= middle)[scan.ranking.order]
            if (labelled & later).any() and (labelled & ~later).any():
                saved = _by_part(saving, later, 2, tried)
                return self._on_later_days(saved, later, workload.days[middle])
        if np.count_nonzero(labelled) < FOLDS:
            return None
        fold = np.random.default_rng(0).integers(FOLDS, size=len(saving), dtype=np.int8)
        return self._across_folds(_by_part(self._in_any_row_order(saving), fold, FOLDS, tried))

    def _on_later_days(self, saved: Floats, later: Bools, start: date | None) -> HeldOut:
        positives = self.scan.positives
        missed = self._weighted(self.table.miss, positives)
        passing = float((missed * later[positives.members]).sum())
        tuned = least(self._passing - saved[0])
        return HeldOut(
            method="later_days",
            start=start,
            threshold=self.scan.ranking.threshold(self.scan.catching[tuned]),
            cost=float(passing - saved[1, tuned]),
            flag_nothing_cost=passing,
            in_sample_cost=float(passing - saved[1].max()),
        )

    def _across_folds(self, saved: Floats) -> HeldOut:
        passing, in_all = self._passing, saved.sum(axis=0)
        held = sum(own[least(passing - in_all + own)] for own in saved)
        return HeldOut(
            method="cross_validation",
            folds=FOLDS,
            cost=float(passing - held),
            flag_nothing_cost=passing,
            in_sample_cost=float(passing - in_all.max()),
        )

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

    def _squares(self, values: Saving) -> Floats:
        """Totals over the flagged cases, at their weights squared."""
        totals = self.scan.positives.squared.totals(values.if_positive)
        totals += self.scan.negatives.squared.totals(values.if_negative)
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
