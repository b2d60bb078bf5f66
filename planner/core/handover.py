"""Under a deadline, when a junior must end a review so that a senior could still take it on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from planner.core.arrays import EVERY, Floats
from planner.core.scope import Scope
from planner.core.team import Team
from planner.core.times import MINUTE, as_seconds
from planner.core.timetable import Timetable, days_around

_Minutes = TypeVar("_Minutes", float, Floats)

_LONGEST_DEADLINE = 366 * 24 * 60


def due_times(scope: Scope) -> Floats:
    """(cases,) In seconds since 1970."""
    assert scope.cases.times is not None
    return as_seconds(scope.cases.times) + whole_seconds(minutes_allowed(scope))


def minutes_allowed(scope: Scope) -> Floats:
    assert scope.scenario.deadline is not None
    return scope.number(scope.scenario.deadline.minutes, "deadline.minutes", high=_LONGEST_DEADLINE)


def whole_seconds(minutes: _Minutes) -> _Minutes:
    """Rounded down, but not for an error of rounding."""
    return (minutes * MINUTE + 5e-7) // 1


@dataclass(frozen=True)
class Handovers:
    scope: Scope
    team: Team
    today: int
    now: float | None

    def last(self, junior: int, senior: int, minutes: Floats) -> Floats:
        """(cases,) The last moment at which the senior could start so many minutes, in time.

        Infinite where the junior cannot be done by then, and so decides alone.
        """
        assert self.scope.cases.times is not None
        timetable, due = self._timetable, due_times(self.scope)
        now = timetable.instant(self.today) if self.now is None else self.now
        ready = np.maximum(as_seconds(self.scope.cases.times), now)
        own = np.ceil(self.team.effort.at(junior, EVERY) / self.team.speed[junior] * MINUTE)
        last, first_done = np.full(len(due), -math.inf), np.full(len(due), math.inf)
        for stretch in timetable.on(self.today)[senior]:
            start = np.minimum(due, stretch.end) - np.ceil(minutes * MINUTE)
            last = np.where(start >= stretch.start, np.minimum(start, stretch.closes - 1), last)
        for start, closes, end, _ in timetable.stretches(junior, days_around(now, now)):
            begins = np.maximum(ready, start)
            fits = (begins < closes) & (begins + own <= end)
            first_done = np.minimum(first_done, np.where(fits, begins + own, math.inf))
        return np.where(first_done <= last, last, math.inf)

    @cached_property
    def _timetable(self) -> Timetable:
        return Timetable(self.scope.scenario)
