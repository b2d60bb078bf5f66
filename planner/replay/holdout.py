"""Split a history into cases to learn from and later cases to be tested on."""

import datetime
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Self, cast

import numpy as np

from planner.calibration import HistoryWindow
from planner.core.accounting import RowCount
from planner.core.arrays import Floats, Ints
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.summary import keyed
from planner.replay.intervals import Interval, Unseen
from planner.replay.log import Times, undated_day


class HistoryDay(NamedTuple):
    date: datetime.date | None
    cases: Ints
    """Positions in the history."""


@dataclass(frozen=True)
class Split:
    """Which cases were learned from, and which were tested on."""

    kind: Literal["by_date", "random"] = field(metadata=keyed("split"))
    seed: int | None
    """Of a random split."""
    first_day: datetime.date | None = field(metadata=keyed("from"))
    """Of the test."""
    last_day: datetime.date | None = field(metadata=keyed("to"))
    earlier_days: int
    test_days: int
    test_cases: int


@dataclass(frozen=True)
class Holdout:
    days: tuple[HistoryDay, ...]
    first_test: int
    """The position in `days` of the first to be tested on."""
    seed: int | None = None
    """Set where the two days are random halves of a file that has no days to walk through."""

    @classmethod
    def by_date(cls, cases: Cases, start: datetime.date | None, window: HistoryWindow) -> Self:
        """Test from `start`, or else from the middle date, counting no stale days."""
        days = tuple(
            HistoryDay(cast(datetime.date | None, None if day is None else day.item()), on)
            for day, on in cases.by_day.items()
        )
        dates = [day.date for day in days if day.date]
        if len(dates) < 2:
            held = f"only {dates[0]}" if dates else "no cases"
            raise InputError(
                f"{cases.source} holds {held}, so there is no earlier day to learn from. "
                "Give at least two days, or remove the date column for a random split."
            )
        stale = bisect_left(dates, window.start or dates[0])
        middle = min((stale + len(dates)) // 2, len(dates) - 1)
        first = middle if start is None else bisect_left(dates, start)
        if not 0 < first < len(dates):
            raise InputError(
                f"{parameter('start')}: {start} leaves no days to "
                f"{'test on' if first else 'learn from'} in {cases.source}. Choose a day from "
                f"{dates[1]} to {dates[-1]}."
            )
        return cls(days, first)

    @classmethod
    def at_random(cls, cases: Cases, start: datetime.date | None, seed: int) -> Self:
        """Two halves, drawn without a look at the labels."""
        if start is not None:
            raise InputError(
                f"{parameter('start')}: {cases.source} has no days to choose from. Leave it out."
            )
        if len(cases) < 2:
            raise InputError(f"{cases.source} has too few cases to split. Give a longer history.")
        halves = np.array_split(np.random.default_rng(seed).permutation(len(cases)), 2)
        return cls(tuple(HistoryDay(None, np.sort(half)) for half in halves), 1, seed)

    @property
    def test_days(self) -> tuple[HistoryDay, ...]:
        return self.days[self.first_test :]

    @cached_property
    def test_cases(self) -> Ints:
        return self.cases_of(range(self.first_test, len(self.days)))

    def cases_of(self, days: range) -> Ints:
        return np.sort(np.concatenate([self.days[day].cases for day in days]))

    def known_days(self, day: int, cases: Cases, window: HistoryWindow) -> range:
        """The days that may be learned from before the one at this position is decided."""
        dates = None if self.seed is not None else np.array([d.date for d in self.days], "M8[D]")
        known = window.known_on(self.days[day].date, dates, cases.source)
        return range(day) if known is None else range(known[0], known[-1] + 1)

    def interval(self, day: Ints, values: Floats, unseen: Unseen) -> Interval:
        """For the total of test cases' `values`. `day` has each one's position in `days`."""
        return Interval.of_total(values, unseen, self.by_day(self.times[day], values))

    def by_day(self, time: Times, values: Floats) -> Floats | None:
        """The sum on each test day, or None in a random split.

        An event on a day with no arrivals counts with the day before.
        """
        if self.seed is not None:
            return None
        day = self.times.searchsorted(time, side="right") - 1 - self.first_test
        return np.bincount(day, values, len(self.test_days)).astype(float)

    @cached_property
    def times(self) -> Times:
        """Of each day's start."""
        starts = (day.date or undated_day(position) for position, day in enumerate(self.days))
        return np.array(list(starts), "datetime64[s]")

    @property
    def split(self) -> Split:
        return Split(
            kind="by_date" if self.seed is None else "random",
            seed=self.seed,
            first_day=self.test_days[0].date,
            last_day=self.test_days[-1].date,
            earlier_days=self.first_test,
            test_days=len(self.test_days),
            test_cases=len(self.test_cases),
        )

    @property
    def rows(self) -> RowCount:
        read, tested = sum(len(day.cases) for day in self.days), len(self.test_cases)
        return RowCount(read, tested, {"learned_from": read - tested})
