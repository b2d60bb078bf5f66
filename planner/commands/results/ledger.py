"""Some days' runs, set against what their cases turned out to be. Each case counts once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.commands.plan.saved import SavedRun
from planner.commands.results.sources import merged_reports, worked_runs
from planner.commands.results.workday import WorkedDay
from planner.core.arrays import Bools
from planner.core.reported import ReportedOutcomes


@dataclass(frozen=True)
class Ledger:
    runs: Sequence[SavedRun]
    """Those that were worked, in order."""
    reports: pd.DataFrame
    """By id: label, done, analyst, and whether it matched a case."""

    @classmethod
    def of(cls, runs: Sequence[SavedRun], outcomes: Sequence[ReportedOutcomes]) -> Self:
        worked = worked_runs(runs)
        return cls(worked, merged_reports(outcomes, worked))

    @cached_property
    def days(self) -> list[pd.DataFrame]:
        """For each run, a row for each of its cases, by id."""
        days, latest = list(map(self._worked_day, self.runs)), self.runs[-1].day.date
        return [
            day.rows(ends, is_last=day.run.day.date == latest).assign(
                day=str(day.run.day.date or f"day {number}")
            )
            for number, (day, ends) in enumerate(zip(days, _endings(days), strict=True), start=1)
        ]

    @cached_property
    def rows(self) -> pd.DataFrame:
        return pd.concat(self.days)

    def successor(self, run: SavedRun) -> SavedRun | None:
        """The run that this one was carried into."""
        return next((later for later in self.runs if later.carried_from in run.lineage), None)

    @property
    def after_gaps(self) -> list[SavedRun]:
        """The later days' runs that were carried from a run that is not here."""
        here = {None, *(digest for run in self.runs for digest in run.lineage)}
        first = self.runs[0].day.date
        return [run for run in self.runs if run.day.date != first and run.carried_from not in here]

    def _worked_day(self, run: SavedRun) -> WorkedDay:
        later = self.successor(run)
        return WorkedDay(run, self.reports.reindex(run.day.cases.ids), later and later.handed_over)


def _endings(days: Sequence[WorkedDay]) -> list[Bools]:
    """For each day, the cases that ended on it. Where several days are as sure, the last."""
    claims = [
        pd.Series(day.claim * len(days) + position, day.reports.index)
        for position, day in enumerate(days)
    ]
    every = pd.concat(claims)
    strongest = (every == every.groupby(level=0).transform("max")).to_numpy()
    return np.split(strongest, np.cumsum([len(each) for each in claims[:-1]], dtype=np.intp))
