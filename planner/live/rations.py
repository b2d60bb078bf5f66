"""What is left of the daily limits that could pay for a case's review."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from planner.core.times import DAY, MINUTE
from planner.core.timetable import Stretch
from planner.live.demand import Unit
from planner.live.queue import Queue
from planner.live.stream import Arrival

_MOST_DAYS_AHEAD = 3


class Ration(NamedTuple):
    """A daily limit, as one case sees it."""

    unit: Unit
    left: float
    until: float
    """When it runs out unused."""
    skills: int | None = None
    rule: int | None = None


def rations(case: Arrival, queue: Queue, usual: float) -> Iterator[list[Ration]]:
    """The limits of the first day whose shifts can reach the case, then of the first two, ...

    Where some count minutes and others cases, a case is taken to be so many `usual` minutes.
    """
    timetable, now, days = queue.timetable, queue.now, 0
    own_minutes = own_cases = team_minutes = team_cases = 0.0
    of_rules = dict.fromkeys(case.rules, 0.0)
    for day in range(case.day - 1, case.day + int(case.closes - case.time) // DAY + 2):
        crews, anyones = timetable.crews_on(day)
        if anyones <= now:
            continue
        left, theirs = queue.left(day), -math.inf
        minutes = cases = either = 0.0
        has_minutes = has_cases = False
        for kind, members, shift in crews:
            if case.skills >> kind & 1 and _meets(shift, now, case.closes):
                allowed, count = sum(left.minutes[members]), sum(left.cases[members])
                people, to_come = members.stop - members.start, minutes_to_come(shift, now)
                own = max(0.0, min(allowed, people * to_come))
                minutes, either = minutes + own, either + min(own, count * usual)
                cases += count if count == math.inf else min(count, people * (to_come / usual + 1))
                has_minutes |= allowed < math.inf
                has_cases |= count < math.inf
                theirs = max(theirs, shift[-1].closes)
        if theirs == -math.inf:
            continue
        own_cases += cases
        if has_cases and cases == math.inf:
            own_minutes += either
        else:
            own_minutes += minutes if has_minutes else math.inf
        team_minutes, team_cases = team_minutes + left.team_minutes, team_cases + left.team_cases
        limits: list[tuple[Unit, float, float, int | None, int | None]] = [
            ("minutes", own_minutes, theirs, case.skills, None),
            ("cases", own_cases, theirs, case.skills, None),
            ("minutes", team_minutes, anyones, None, None),
            ("cases", team_cases, anyones, None, None),
        ]
        for rule in case.rules:
            of_rules[rule] += left.rules[rule]
            limits.append(("cases", of_rules[rule], anyones, None, rule))
        yield [Ration._make(limit) for limit in limits if limit[1] < math.inf]
        if (days := days + 1) == _MOST_DAYS_AHEAD:
            return


def minutes_to_come(shift: list[Stretch], now: float) -> float:
    seconds = 0.0
    for start, closes, _, _ in shift:
        if closes > now:
            seconds += closes - (start if start > now else now)
    return seconds / MINUTE


def _meets(shift: list[Stretch], start: float, end: float) -> bool:
    for stretch in shift:
        if stretch.closes > start:
            return stretch.start < end
    return False
