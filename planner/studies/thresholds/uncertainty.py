"""How far chance could have moved the scan's figures. Cases are taken to be independent."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from planner.core.arrays import EVERY, Bools, Floats, Ints, pick
from planner.core.cases import History
from planner.core.costs import CostTable
from planner.core.findings import Summary
from planner.studies.chance import UPPER_QUANTILE, wilson
from planner.studies.feasibility.workload import Workload
from planner.studies.thresholds.figures import DAYS_A_YEAR, Columns
from planner.studies.thresholds.ranking import running_total
from planner.studies.thresholds.scan import Scan, Tally, least

FOLDS = 5

SEARCHED_Z = 2.71
"""In place of 1.96, for a difference from a minimum that was searched for on the same data. It is
the 95% point of the likelihood ratio for the place of a change (Siegmund, 1988)."""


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


def total_interval(total: Floats, squares: Floats, cases: float) -> tuple[Floats, Floats]:
    """The normal interval for a sum over cases, from the sum of their squares."""
    variance = np.maximum(squares - total**2 / cases, 0)
    reach = NormalDist().inv_cdf(UPPER_QUANTILE) * np.sqrt(variance)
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
    def variances(self) -> tuple[Floats, Floats]:
        """(cases,) As seen, and as it would be if each review only broke even.

        A run of negatives shows little variance, though one positive would have paid for it all.
        """
        gain, loss = self.table.of_review(EVERY)
        even = np.maximum(-gain * loss, 0)
        shifts = self.scan.negatives.shift / self.scan.positives.shift
        return self.saving**2, self._by_case(even * shifts, even / shifts, power=2)

    def band(self, costs: Floats, best: int) -> tuple[int, int]:
        """The first and the last cut-off whose cost cannot be told from the cheapest."""
        totals = map(self.scan.ranking.totals, self.variances)
        variance = np.maximum(*(np.abs(total - total[best]) for total in totals))
        close = np.flatnonzero((costs - costs[best]) ** 2 <= SEARCHED_Z**2 * variance)
        return int(close[0]), int(close[-1])

    def differ(self, alerts: Ints, others: Ints) -> bool:
        """Whether the difference in cost between two sets of alerts is established."""
        sign = np.zeros(len(self.saving))
        sign[alerts] = 1
        sign[others] -= 1
        variance = max(np.abs(sign) @ each for each in self.variances)
        return bool((sign @ self.saving) ** 2 > SEARCHED_Z**2 * variance)

    def a_day(self, costs: Floats, cutoffs: Ints, scale: float) -> Columns:
        ranking, cases = self.scan.ranking, len(self.saving)
        passing = self._by_case(self.table.miss, np.zeros(1))
        change = ranking.totals((passing - self.saving) ** 2 - passing**2)[cutoffs]
        cost, saving = costs[cutoffs], costs[0] - costs[cutoffs]
        low, high = total_interval(cost, passing @ passing + change, cases)
        saving_ends = total_interval(saving, ranking.totals(self.saving**2)[cutoffs], cases)
        return per_day("cost", cost, (np.maximum(low, 0), high), scale) | per_day(
            "saving", saving, saving_ends, scale
        )

    def held_out(self, workload: Workload) -> Summary | None:
        """The cheapest cut-off's cost on cases that had no part in choosing it."""
        labelled = np.append(self.scan.positives.cases, self.scan.negatives.cases)
        middle = len(workload.days) // 2
        later = workload.day_of >= middle
        if 0 < np.count_nonzero(later[labelled]) < len(labelled):
            return self._on_later_days(later) | {"from": str(workload.days[middle])}
        return self._across_folds() if len(labelled) >= FOLDS else None

    def _on_later_days(self, later: Bools) -> Summary:
        ranking = self.scan.ranking
        passing = self._by_case(self.table.miss, np.zeros(1))
        before, after = (
            passing @ days - ranking.totals(self.saving * days) for days in (~later, later)
        )
        tuned = least(before)
        return {
            "method": "later_days",
            "threshold": ranking.threshold(tuned),
            **_against_passing(after[tuned], after[0], after.min()),
        }

    def _across_folds(self) -> Summary:
        flagged, saving = self.scan.ranking.flagged, self._in_any_row_order()
        fold = np.random.default_rng(0).integers(FOLDS, size=len(saving), dtype=np.int8)
        passing = self.scan.positives.totals(self.table.miss)[-1]
        # Only a cut-off that adds a saving can be the cheapest.
        tried = flagged[np.searchsorted(flagged, np.append(0, np.flatnonzero(saving > 0) + 1))]
        saved = 0.0
        for held in range(FOLDS):
            own = saving * (fold == held)
            saved += own[: tried[least(passing - running_total(saving - own)[tried])]].sum()
        return {
            "method": "cross_validation",
            "folds": FOLDS,
            **_against_passing(
                passing - saved, passing, passing - running_total(saving)[tried].max()
            ),
        }

    def _in_any_row_order(self) -> Floats:
        """The savings in order of score, and then of saving, so that folds ignore the row order."""
        ranking = self.scan.ranking
        saving = self.saving[ranking.order]
        if len(ranking) > len(saving):
            return saving
        by_saving = np.argsort(saving)
        cutoff = np.repeat(np.arange(len(ranking) - 1), np.diff(ranking.flagged))
        keys = np.sort(cutoff[by_saving] * len(saving) + np.arange(len(saving)))
        return saving[by_saving[keys % len(saving)]]

    def _by_case(self, if_positive: Floats, if_negative: Floats, power: int = 1) -> Floats:
        values = np.zeros(len(self.scan.ranking.order))
        for tally, own in (self.scan.positives, if_positive), (self.scan.negatives, if_negative):
            weight = tally.shift if tally.weights is None else tally.shift * tally.weights
            values[tally.cases] = pick(np.atleast_1d(own), tally.cases) * weight**power
        return values


def _against_passing(cost: float, passing: float, hindsight: float) -> Summary:
    return {
        "cost": float(cost),
        "flag_nothing_cost": float(passing),
        "in_sample_cost": float(hindsight),
        "share_saved": float(1 - cost / passing) if passing else None,
    }
