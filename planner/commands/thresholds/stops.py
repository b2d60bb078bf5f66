"""The cut-offs that a report has room for, and the busiest day at each."""

import datetime
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.core.arrays import Floats, Ints, pick

_MOST_STOPS = 2000
_MOST_ROUND_SCORES = 1000
_UNITS = "minutes", "reviews"
"""Of the columns of `Workload.allowances`."""


class BusiestDay(NamedTuple):
    """The day on which the reviews take the largest share of a limit of the whole team."""

    date: datetime.date | None
    work: float
    limit: float
    unit: str


@dataclass(frozen=True)
class SliderStops:
    ranking: Ranking
    reviews: Reviews

    def chosen(self, named: Floats) -> Ints:
        """Those that flag the `named` numbers of cases, those of round scores, and a spread.

        The spread is even by volume, and dense among the top cases.
        """
        ranking, last = self.ranking, len(self.ranking) - 1
        if last < _MOST_STOPS:
            return np.arange(last + 1)
        kept = np.searchsorted(ranking.flagged, named).tolist()
        kept += map(ranking.cutoff, self._round_scores())
        each = max(_MOST_STOPS - len(kept), 4) // 2
        spread = np.linspace(0, last, each), np.geomspace(1, last, each)
        return np.unique(np.concatenate([kept, *spread]).astype(np.intp))

    def covered(self, cutoffs: Ints) -> list[tuple[float, float]]:
        """The least and the greatest threshold that flags the same cases as each."""
        risks = np.append(self.ranking.lowest, -np.inf)
        ends = np.nan_to_num([np.nextafter(risks[cutoffs + 1], np.inf), risks[cutoffs]])
        return list(zip(*np.sort(self.ranking.sign * ends, axis=0).tolist(), strict=True))

    def busiest_days(self, cutoffs: Ints) -> list[BusiestDay]:
        """One for each of the rising `cutoffs`, or none where the team has no such limit."""
        workload = self.reviews.workload
        if not workload.has_calendar or np.isinf(limits := workload.allowances).all():
            return []
        ends, days = self.reviews.ranking.flagged[cutoffs], len(workload.days)
        entries = self.reviews.at(cutoffs[-1])
        first_stop = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
        cell = first_stop * days + workload.day_of[entries]
        sizes = np.broadcast_to(pick(workload.sizes, entries), len(entries))
        amounts = sizes * pick(workload.minutes, entries), sizes
        added = np.column_stack([np.bincount(cell, each, len(ends) * days) for each in amounts])
        work = added.reshape(len(ends), days, 2).cumsum(axis=0)
        # A day with nobody in outranks any other, and of those the one with most work.
        loads = np.where(np.isinf(limits), -1, work / np.maximum(limits, 1e-9))
        day, unit = np.divmod(loads.reshape(len(ends), -1).argmax(axis=1), 2)
        return [
            BusiestDay(workload.days[on], float(own[on, of]), float(limits[on, of]), _UNITS[of])
            for own, on, of in zip(work, day, unit, strict=True)
        ]

    def _round_scores(self) -> list[float]:
        """Those that people type: 0.001, 0.002 and so on, or whole points of a scorecard."""
        low, high = np.sort(self.ranking.sign * self.ranking.lowest[[-1, 1]]).tolist()
        places = int(np.floor(np.log10(_MOST_ROUND_SCORES / (high - low))))
        step = 10.0**-places
        multiples = range(int(low / step), int(high / step) + 1)
        return [round(multiple * step, places) for multiple in multiples]
