"""How much of the team's time lies between a case's arrival and its deadline."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import EVERY, Bools, Floats
from planner.core.times import DAY, MINUTE
from planner.core.timetable import Timetable, days_around

ROUNDING_SECONDS = 1e-6


def duration(minutes: float) -> float:
    """The clock counts whole seconds, as the log does, so a review is rounded up to one."""
    return float(math.ceil(minutes * MINUTE - ROUNDING_SECONDS))


def durations(minutes: Floats) -> Floats:
    return np.ceil(minutes * MINUTE - ROUNDING_SECONDS)


def days_touched(time: Floats, due: Floats) -> list[int]:
    """The days whose shifts can meet any of these spans, in any zone. `time` ascends."""
    if not len(time):
        return []
    starts = np.unique(time.searchsorted(np.arange(time[0] // DAY * DAY, time[-1] + 1, DAY)))
    spans = map(days_around, time[starts], np.maximum.reduceat(due, starts))
    return sorted({day for span in spans for day in span})


class Reach(NamedTuple):
    """Each array is (cases,), and means what the field of `Arrival` does."""

    reachable: Bools
    room: Floats
    opens: Floats
    closes: Floats

    @classmethod
    def of(
        cls, timetable: Timetable, time: Floats, due: Floats, minutes: Callable[[int], Floats]
    ) -> Self:
        """`time` ascends. `minutes` gives a kind of analyst's, infinite for cases not theirs."""
        reach = cls(np.zeros(len(time), bool), np.zeros(len(time)), due.copy(), time.copy())
        days, fastest = days_touched(time, due), max(role.speed for role in timetable.kinds)
        for crew in timetable.crews:
            people = len(crew) * timetable.roles[crew[0]].speed / fastest
            own = minutes(timetable.kind_of[crew[0]])
            reach._add(timetable, crew[0], days, people, time, due, own)
        if timetable.is_pool:
            reach.room[reach.reachable] = math.inf
        return reach

    def _add(
        self,
        timetable: Timetable,
        analyst: int,
        days: list[int],
        people: float,
        time: Floats,
        due: Floats,
        minutes: Floats,
    ) -> None:
        """Go through each case's stretches, from the one in which it arrives."""
        start, closes, end, day = timetable.stretches(analyst, days).T
        rosters = map(timetable.roster, day.astype(int).tolist())
        limits = [(each.shifts[analyst].allowance, each.team) for each in rosters]
        longest = np.array([min(own.minutes, team.minutes) for own, team in limits])
        longest[[min(own.cases, team.cases) < 1 for own, team in limits]] = -1
        start, seconds = np.append(start, math.inf), durations(minutes)
        stretch = closes.searchsorted(time, side="right")
        meets = (start[stretch] <= due) & (minutes < math.inf)
        positions = np.arange(len(time))
        while meets.any():
            positions, stretch = positions[meets], stretch[meets]
            # A slice makes no copies, and the first round often has every case.
            cases = EVERY if len(positions) == len(time) else positions
            first = np.maximum(start[stretch], time[cases])
            last = np.minimum(end[stretch], due[cases])
            fits = (first + seconds[cases] <= last) & (minutes[cases] <= longest[stretch])
            self.room[cases] += (np.minimum(closes[stretch], last) - first) * (people / MINUTE)
            self.reachable[cases] |= fits
            self.opens[cases] = np.minimum(self.opens[cases], np.where(fits, first, math.inf))
            self.closes[cases] = np.maximum(self.closes[cases], np.where(fits, last, -math.inf))
            stretch += 1
            meets = start[stretch] <= due[cases]
