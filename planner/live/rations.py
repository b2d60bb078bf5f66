"""What is left of the daily limits that could pay for a case's review."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import groupby, tee
from typing import NamedTuple

from planner.core.times import DAY, MINUTE
from planner.core.timetable import Crew, Stretch
from planner.live.demand import Unit
from planner.live.queue import Left, Queue
from planner.live.stream import Arrival

_MOST_DAYS_AHEAD = 3
_MOST_PUT_OFF = 0.35
"""Of the work that is expected. With more, cheap cases would take what the next day lacks."""
_Shared = tuple[Unit, int | None]
"""A limit on the whole team, or that of a counted rule."""


class Ration(NamedTuple):
    """A daily limit, as one case sees it."""

    unit: Unit
    left: float
    until: float
    """Cases that come before then compete for it."""
    skills: int | None = None
    rule: int | None = None

    def shortened(self, seconds: float, now: float) -> "Ration":
        """Cases that come in the last so many seconds could wait for the next day's limit."""
        return self._replace(until=self.until - min(seconds, _MOST_PUT_OFF * (self.until - now)))


@dataclass(slots=True)
class _Allowances:
    """Analysts' own limits, added up. None counts for more than its shift has time for."""

    usual: float
    """The minutes of a case, for where some count minutes and others cases."""
    minutes: float = 0.0
    cases: float = 0.0
    either: float = 0.0
    has_minutes: bool = False
    has_cases: bool = False

    def add(self, crew: Crew, left: Left, to_come: float, share: float = 1.0) -> None:
        minutes, cases = sum(left.minutes[crew.members]), sum(left.cases[crew.members])
        people = crew.members.stop - crew.members.start
        self.has_minutes |= minutes < math.inf
        self.has_cases |= cases < math.inf
        minutes = max(0.0, min(minutes, people * to_come))
        self.minutes += share * minutes
        self.either += share * min(minutes, cases * self.usual)
        most = people * (to_come / self.usual + 1) if cases < math.inf else cases
        self.cases += share * min(cases, most)

    def rations(self, until: float, skills: int) -> list[Ration]:
        if self.cases == math.inf and self.has_cases:
            return [Ration("minutes", self.either, until, skills)]
        found = [Ration("minutes", self.minutes, until, skills)] if self.has_minutes else []
        return [*found, Ration("cases", self.cases, until, skills)] if self.has_cases else found


def rations(case: Arrival, queue: Queue, usual: float) -> Iterator[list[Ration]]:
    """The limits of the first day whose shifts can reach the case, then of the first two, ...

    After each come those of the crews that leave early, whose limits later cases cannot use.
    """
    key = case.day, case.time, case.due, case.closes, case.skills, case.rules, usual
    if key not in queue.memo:
        (queue.memo[key],) = tee(_rations(case, queue, usual), 1)
    return copy(queue.memo[key])  # Each copy starts at the first day.


def _rations(case: Arrival, queue: Queue, usual: float) -> Iterator[list[Ration]]:
    now, own, days = queue.now, _Allowances(usual), 0
    shared: dict[_Shared, float] = {}
    for day in range(case.day - 1, case.day + int(case.closes - case.time) // DAY + 2):
        crews, anyones = queue.timetable.crews_on(day)
        if anyones <= now:
            continue
        able = [of for of in crews if case.skills >> of.kind & 1 and _end(of) > now]
        in_reach = [crew for crew in able if _next_start(crew.shift, now) < case.closes]
        if not in_reach:
            continue
        left, by_end = queue.left(day), []
        for theirs, leaving in groupby(sorted(in_reach, key=_end), _end):
            for crew in leaving:
                own.add(crew, left, minutes_to_come(crew.shift, now))
            by_end.append(own.rations(theirs, case.skills))
        later = [crew for crew in able if _next_start(crew.shift, now) >= case.closes]
        for limit, amount in _shared_limits(case, left):
            shared[limit] = shared.get(limit, 0.0) + amount
        common = [Ration(unit, of, anyones, None, rule) for (unit, rule), of in shared.items()]
        night = DAY - (anyones - min(crew.shift[0].start for crew in crews))
        put_off = max(0.0, case.due - case.time - night)
        for each in _with_help(own, later, left, now, theirs, case.skills), *by_end[:-1]:
            yield [ration.shortened(put_off, now) for ration in each + common]
        if (days := days + 1) == _MOST_DAYS_AHEAD:
            return


def _shared_limits(case: Arrival, left: Left) -> list[tuple[_Shared, float]]:
    limits: list[tuple[_Shared, float]] = [
        (("minutes", None), left.team_minutes),
        (("cases", None), left.team_cases),
        *((("cases", rule), left.rules[rule]) for rule in case.rules),
    ]
    return [(limit, amount) for limit, amount in limits if amount < math.inf]


def _with_help(
    own: _Allowances, later: list[Crew], left: Left, now: float, until: float, skills: int
) -> list[Ration]:
    """They must last until the next crew is in and, with its share, to the end of their shift."""
    joining = [crew for crew in later if _next_start(crew.shift, now) < until]
    if not joining:
        return own.rations(until, skills)
    helped = copy(own)
    for crew in joining:
        to_come = minutes_to_come(crew.shift, now)
        helped.add(crew, left, to_come, 1 - minutes_to_come(crew.shift, until) / to_come)
    alone = min(_next_start(crew.shift, now) for crew in joining)
    return own.rations(alone, skills) + helped.rations(until, skills)


def minutes_to_come(shift: list[Stretch], now: float) -> float:
    seconds = 0.0
    for start, closes, _, _ in shift:
        if closes > now:
            seconds += closes - (start if start > now else now)
    return seconds / MINUTE


def _end(crew: Crew) -> float:
    return crew.shift[-1].closes


def _next_start(shift: list[Stretch], now: float) -> float:
    """Of the stretch that is under way, or else of the next."""
    for stretch in shift:
        if stretch.closes > now:
            return stretch.start
    return math.inf
