"""Which rows of a file are new to a chain of runs, and the day that they bring."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import Bools
from planner.core.backlog import working_days_after
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.intake.seen import Seen, among, fingerprints, records
from planner.intake.sorting import Sorted, mandatory, some_of
from planner.intake.stray_dates import latest_day
from planner.runs.saved import SavedRun


@dataclass(frozen=True)
class Arrivals:
    """A case is new if its id is, whatever its date: exports deliver some rows late."""

    rows: Cases
    scenario: Scenario
    then: datetime.date | None
    """The earlier run's day."""
    seen: Seen
    """With the earlier run's own cases."""
    repeats: Bools

    @classmethod
    def after(
        cls,
        earlier: SavedRun,
        its_cases: Cases,
        rows: Cases,
        scenario: Scenario,
        *,
        same_day: bool = False,
    ) -> Self:
        """`its_cases` are read for `scenario`."""
        settled = mandatory(its_cases, scenario)
        settled[earlier.evaluation.problem.done.cases] = True
        then = earlier.day.date
        seen = earlier.day.seen.adding(records(its_cases.ids, settled, fingerprints(its_cases)))
        # On the run's own day, a new case that reuses an id would have the same date as the old.
        until = then - datetime.timedelta(days=1) if then and same_day else then
        return cls(rows, scenario, then, seen, seen.repeats(rows, until, same_day))

    @cached_property
    def unseen(self) -> Cases:
        return self.rows.take(np.flatnonzero(self._is_unseen))

    def new_on(self, today: datetime.date | None) -> Cases:
        return self.rows.take(np.flatnonzero(self._is_unseen & ~self._is_later(today)))

    def sorted(self, today: datetime.date | None) -> Sorted:
        left_out = {
            "already_seen": self.repeats,
            "earlier_day": self._forgotten,
            "later_day": self._is_unseen & self._is_later(today),
        }
        owed = mandatory(self.rows, self.scenario) & ~self.seen.settled(self.rows)
        return Sorted(self.rows, left_out, owed)

    def seen_without(self, still_open: pd.Index, done: pd.Index) -> Seen:
        """What the next run must remember beside its own cases."""
        table = self.seen.adding(records(self.rows.ids[self._forgotten], True)).table
        table = table.assign(settled=table["settled"] | among(table.index, done))
        return replace(self.seen, table=table[~among(table.index, still_open)])

    def warnings(self) -> Iterator[str]:
        if self.rows.dates is None or self.then is None:
            return
        if (late := self._is_unseen & (self.rows.dates < np.datetime64(self.then))).any():
            yield (
                f"Cases dated before {self.then} that no earlier run had seen are taken in: "
                f"{some_of(self.rows.ids[late].tolist())}."
            )

    @cached_property
    def _forgotten(self) -> Bools:
        return self.seen.forgotten(self.rows, self.repeats)

    @cached_property
    def _is_unseen(self) -> Bools:
        return ~self.repeats & ~self._forgotten

    def _is_later(self, today: datetime.date | None) -> Bools:
        if self.rows.dates is None or today is None:
            return np.zeros(len(self.rows), dtype=bool)
        return self.rows.dates > np.datetime64(today)


def next_day(earlier: SavedRun, arrivals: Arrivals, date: datetime.date | None) -> datetime.date:
    """`date`, or else that of the latest arrival, or else the next working day."""
    then, unseen, scenario = earlier.day.date, arrivals.unseen, arrivals.scenario
    if date is None and len(unseen) and unseen.dates is not None:
        known = None if then is None else np.full(len(earlier.day.cases), np.datetime64(then))
        date = latest_day(unseen, scenario, known)
        if then is not None and date <= then and arrivals.repeats.any():
            date = None  # The right file, grown only by late rows.
    if date is None:
        return next(working_days_after(then, scenario), then) if then else datetime.date.today()
    if then is not None and date <= then:
        raise InputError(
            f"{earlier.source} planned {then}, so it cannot be carried into {date}. Name a later "
            f"day with {parameter('date')}, or change the same day's plan with `planner replan`."
        )
    return date
