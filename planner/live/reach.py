"""How much of the team's time lies between a case's arrival and its deadline."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import EVERY, Bools, Floats
from planner.core.times import DAY, MINUTE
from planner.core.timetable import Stretch, Timetable, days_around

ROUNDING_SECONDS = 1e-6


def duration(minutes: float) -> float:
    """The clock counts whole seconds, as the log does, so a review is rounded up to one."""
    return float(math.ceil(minutes * MINUTE - ROUNDING_SECONDS))


def durations(minutes: Floats) -> Floats:
    return np.ceil(minutes * MINUTE - ROUNDING_SECONDS)


def minutes_after(longest: float, own: float, share: float) -> float:
    """In a bundle, the longest case takes its full time, and each other a share of its own."""
    return max(own - longest, 0.0) + share * min(own, longest)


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
        days = days_touched(time, due)
        for analyst, people in _crews(timetable):
            own = minutes(timetable.kind_of[analyst])
            reach._add(timetable, analyst, days, people, time, due, own)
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
        longest = np.array([_longest_review(timetable, analyst, int(each)) for each in day])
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


class _Opening(NamedTuple):
    """A crew's stretch."""

    kind: int
    people: float
    longest: float
    stretch: Stretch


class LoneReach:
    """`Reach` for one case at a time, which on Python's own numbers is thirty times quicker."""

    def __init__(self, timetable: Timetable) -> None:
        self._timetable, self._openings = timetable, lru_cache(16)(self._touching)

    def of(
        self, time: float, due: float, handling: Sequence[float]
    ) -> tuple[bool, float, float, float]:
        reachable, room, opens, closes = False, 0.0, due, time
        for kind, people, longest, stretch in self._openings(time // DAY, due // DAY):
            minutes = handling[kind]
            if stretch.closes > time and stretch.start <= due and minutes < math.inf:
                first, last = max(stretch.start, time), min(stretch.end, due)
                room += (min(stretch.closes, last) - first) * (people / MINUTE)
                if first + duration(minutes) <= last and minutes <= longest:
                    reachable, opens, closes = True, min(opens, first), max(closes, last)
        return reachable, math.inf if reachable and self._timetable.is_pool else room, opens, closes

    def _touching(self, first_day: float, last_day: float) -> list[_Opening]:
        timetable, first, last = self._timetable, first_day * DAY, (last_day + 1) * DAY - 1
        return [
            _Opening(timetable.kind_of[at], people, _longest_review(timetable, at, day), stretch)
            for at, people in _crews(timetable)
            for day in days_around(first, last)
            for stretch in timetable.on(day)[at]
            if stretch.closes > first and stretch.start <= last
        ]


def _crews(timetable: Timetable) -> Iterator[tuple[int, float]]:
    """One analyst of each, and how many of the fastest people the crew is worth."""
    fastest = max(role.speed for role in timetable.kinds)
    for crew in timetable.crews:
        yield crew[0], len(crew) * timetable.roles[crew[0]].speed / fastest


def _longest_review(timetable: Timetable, analyst: int, day: int) -> float:
    """The minutes that the day's limits allow. Below 0 where they allow no review."""
    roster = timetable.roster(day)
    own, team = roster.shifts[analyst].allowance, roster.team
    return min(own.minutes, team.minutes) if min(own.cases, team.cases) >= 1 else -1
