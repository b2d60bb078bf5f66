"""How long each case has waited, and how long it can still wait."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Dates, Floats, Ints
from planner.core.roster import anyone_works
from planner.core.scenario import Backlog, Scenario
from planner.core.scope import Scope

_LONGEST_CLOSURE = 366


def working_days_after(day: datetime.date, scenario: Scenario) -> Iterator[datetime.date]:
    """The later days on which someone works. They end if nobody does for a year."""
    closed = 0
    while closed < _LONGEST_CLOSURE and day < datetime.date.max:
        day += datetime.timedelta(days=1)
        closed += 1
        if anyone_works(day, scenario):
            closed = 0
            yield day


def days_allowed(backlog: Backlog, scope: Scope) -> Ints:
    """The working days for which each case may wait: (cases,), or (1,) for all."""
    return scope.number(backlog.days, "backlog.days", high=100_000).astype(np.intp)


@dataclass(frozen=True)
class Aging:
    """Each array is (cases,)."""

    age: Ints
    """Calendar days since the case's date. Negative for a case that has yet to arrive."""
    days_left: Ints
    """Working days after today on which the case is still open. 0: it expires tonight."""
    is_open: Bools
    daily_share: Floats
    """The share of a review's benefit that survives a day."""

    @classmethod
    def of(cls, backlog: Backlog, scope: Scope, today: datetime.date | None) -> Self:
        dates, count = scope.cases.dates, len(scope.cases)
        allowed = days_allowed(backlog, scope)
        share = 1 - scope.number(backlog.decay, "backlog.decay", high=1)
        age, spent, works_today = np.zeros(count, dtype=np.intp), np.zeros(count, np.intp), True
        if dates is not None and today is not None and count:
            age = (np.datetime64(today) - dates).astype(np.intp)
            worked = _worked_before(today, dates.min().item(), int(allowed.max()), scope.scenario)
            spent = len(worked) - np.searchsorted(worked, dates, side="right")
            works_today = anyone_works(today, scope.scenario)
        days_left = allowed - spent - (works_today & (age > 0))
        is_open = (age == 0) | ((age > 0) & (spent < allowed))
        return cls(age, np.maximum(days_left, 0), is_open, np.broadcast_to(share, count))

    def share_left(self, days_from_now: int = 0) -> Floats:
        """Of a review's benefit."""
        return self.daily_share ** (self.age + days_from_now)


def _worked_before(
    today: datetime.date, earliest: datetime.date, most: int, scenario: Scenario
) -> Dates:
    """The last working days before today: back to `earliest`, or `most` of them."""
    worked: list[datetime.date] = []
    day = today
    while day > earliest and len(worked) < most:
        day -= datetime.timedelta(days=1)
        if anyone_works(day, scenario):
            worked.append(day)
    return np.array(worked[::-1], dtype="datetime64[D]")
