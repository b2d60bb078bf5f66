"""Alerts that wait from day to day, and are worked in the order in which they fall due."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from planner.capacity.crew import Crew, Work
from planner.capacity.load import FULL
from planner.capacity.packing import can_assign
from planner.core.arrays import Bools, Floats, Ints
from planner.core.team import Team


class Evening(NamedTuple):
    """The queue at the end of a day."""

    day: date | None
    waiting: float
    expired: Ints
    """The cases that ran out of time today."""
    expired_size: Floats


class Queue:
    """Each day: `open`, `add` any arrivals, then `work`."""

    def __init__(self, skills: Team, whole: bool) -> None:
        self.skills, self.whole = skills, whole
        self.alerts: Ints = np.zeros(0, dtype=np.intp)
        self.size: Floats = np.zeros(0)
        self.days_left: Floats = np.zeros(0)

    def open(self, crew: Crew) -> None:
        self.crew, self.is_fresh = crew, not len(self.alerts)
        if crew.people.any():
            self.days_left -= 1

    def add(self, alerts: Ints, size: Floats, may_wait: Floats) -> None:
        days_left = np.append(self.days_left, np.broadcast_to(may_wait, len(alerts)))
        order = np.argsort(days_left, kind="stable")
        self.alerts = np.append(self.alerts, alerts)[order]
        self.size, self.days_left = np.append(self.size, size)[order], days_left[order]

    def work(self, day: date | None, *, last: bool = False) -> Evening:
        urgent = (self.days_left <= 0) | last
        left = self._left(urgent)
        expired, waiting = (left > 0) & urgent, (left > 0) & ~urgent
        evening = Evening(day, float(left[waiting].sum()), self.alerts[expired], left[expired])
        self.alerts, self.size = self.alerts[waiting], left[waiting]
        self.days_left = self.days_left[waiting]
        return evening

    def _left(self, urgent: Bools) -> Floats:
        """Taking alerts in order can leave some that a better assignment would have placed."""
        work = Work.of(self.skills, self.alerts, self.size)
        left = left_undone(work, self.crew, whole=self.whole)
        if not left.any() or can_assign(work, self.crew, whole=self.whole, search=self.is_fresh):
            return np.zeros(len(work))
        due = np.flatnonzero(urgent)
        if left[due].any() and can_assign(work.take(due), self.crew, whole=self.whole):
            return np.where(urgent, 0.0, work.size)
        return left


def left_undone(work: Work, crew: Crew, *, whole: bool) -> Floats:
    """The size left of each alert, once each analyst has taken in order whatever fits.

    The roles with the narrowest skills choose first.
    """
    work = crew.within_reach(work)
    left = work.size.copy()
    team_room = np.array([crew.team.minutes, crew.team.cases]) * FULL
    take = _take_whole if whole else _take_shares
    for role in np.argsort(work.able.sum(axis=1), kind="stable"):
        alerts = np.flatnonzero(work.able[role] & (left > 0))
        for room in _rooms(crew, role, whole):
            if not len(alerts):
                break
            minutes = work.minutes[role, alerts]
            taken = take(minutes, left[alerts], *np.minimum(room, team_room))
            team_room -= taken @ minutes, taken.sum()
            left[alerts] -= taken
            alerts = alerts[left[alerts] > 0]
    return left


def _rooms(crew: Crew, role: int, whole: bool) -> Iterator[Floats]:
    """The minutes and cases of each person, or of the whole role where alerts may be shared."""
    if whole:
        for _ in range(int(crew.people[role])):
            yield np.array([crew.minutes[role], crew.cases[role]]) * FULL
    else:
        yield crew.by_role[:, role] * FULL


def _take_whole(minutes: Floats, size: Floats, minutes_left: float, cases_left: float) -> Floats:
    taken = np.zeros(len(size))
    waiting = np.arange(len(size))
    while cases_left >= 1 and len(waiting := waiting[minutes[waiting] <= minutes_left]):
        head = waiting[: int(min(cases_left, 1024))]
        run = head[np.cumsum(minutes[head]) <= minutes_left]
        taken[run] = 1
        minutes_left, cases_left = minutes_left - minutes[run].sum(), cases_left - len(run)
        waiting = waiting[len(run) :]
    return taken


def _take_shares(minutes: Floats, size: Floats, minutes_left: float, cases_left: float) -> Floats:
    time = size * minutes
    time_for = np.full(len(size), np.inf)
    np.divide(minutes_left - (np.cumsum(time) - time), minutes, out=time_for, where=minutes > 0)
    return np.minimum(time_for, cases_left - (np.cumsum(size) - size)).clip(0, size)
