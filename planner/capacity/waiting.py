"""A quick estimate of a backlog: alerts wait from day to day, and go earliest due first.

A scaled sample is worked as a fluid, whose alerts may be divided. Whole alerts are worked only to
give a search its first guess, which must be close, since each replay takes ten times as long.
"""

from datetime import date
from typing import NamedTuple

import numpy as np

from planner.capacity.bands import Bands
from planner.capacity.load import FULL
from planner.capacity.packing import can_assign
from planner.capacity.roles import AlertWork, RoleCapacity
from planner.core.arrays import Floats, Ints
from planner.core.team import Team

_FIRST_SPAN = 4096


class EndOfDay(NamedTuple):
    day: date | None
    waiting: float
    expired: Ints
    """The cases that ran out of time today."""
    expired_size: Floats


class WaitingAlerts:
    def __init__(self, skills: Team, whole: bool) -> None:
        self.skills, self.whole = skills, whole
        self.alerts: Ints = np.zeros(0, dtype=np.intp)
        self.size: Floats = np.zeros(0)
        self.days_left: Floats = np.zeros(0)

    def open(self, staff: RoleCapacity) -> None:
        """Start a day. Then `add` any arrivals, and `work`."""
        self.staff = staff
        if staff.people.any():
            self.days_left -= 1

    def add(self, alerts: Ints, size: Floats, may_wait: Floats) -> None:
        days_left = np.append(self.days_left, np.broadcast_to(may_wait, len(alerts)))
        order = np.argsort(days_left, kind="stable")
        self.alerts = np.append(self.alerts, alerts)[order]
        self.size, self.days_left = np.append(self.size, size)[order], days_left[order]

    def work(self, day: date | None, *, last: bool = False) -> EndOfDay:
        urgent = (self.days_left <= 0) | last
        work = self.staff.within_reach(AlertWork.of(self.skills, self.alerts, self.size))
        left = _left_undone(work, self.staff, whole=self.whole)
        # Taking alerts in order can leave some that a better assignment would place.
        if left.any() and self._fits(work, self.alerts):
            left[:] = 0
        elif left[urgent].any() and self._fits(
            work.take(np.flatnonzero(urgent)), self.alerts[urgent]
        ):
            left = np.where(urgent, 0.0, work.size)
        expired, waiting = (left > 0) & urgent, (left > 0) & ~urgent
        end = EndOfDay(day, float(left[waiting].sum()), self.alerts[expired], left[expired])
        self.alerts, self.size = self.alerts[waiting], left[waiting]
        self.days_left = self.days_left[waiting]
        return end

    def _fits(self, work: AlertWork, alerts: Ints) -> bool | None:
        if bands := Bands.if_quicker(self.skills, alerts, work.size):
            return bands.surely_fit(self.staff, whole=self.whole)
        return can_assign(work, self.staff, whole=self.whole, search=False)


def _left_undone(work: AlertWork, staff: RoleCapacity, *, whole: bool) -> Floats:
    """The size left of each alert, once each role has taken what fits, narrowest skills first."""
    left = work.size.copy()
    team_room = np.array([staff.team.minutes, staff.team.cases]) * FULL
    for role in np.argsort(work.able.sum(axis=1), kind="stable"):
        if whole:
            minutes = np.where(work.able[role] & (left > 0), work.minutes[role], np.nan)
            own = np.array([staff.minutes[role], staff.cases[role]]) * FULL
            for _ in range(int(staff.people[role])):
                if not len(queue := _take_whole(minutes, *np.minimum(own, team_room))):
                    break
                team_room -= minutes[queue].sum(), len(queue)
                left[queue], minutes[queue] = 0, np.nan
        else:
            alerts = np.flatnonzero(work.able[role] & (left > 0))
            minutes, room = work.minutes[role, alerts], staff.by_role[:, role] * FULL
            taken = _take_shares(minutes, left[alerts], *np.minimum(room, team_room))
            team_room -= (taken * minutes).sum(), taken.sum()
            left[alerts] -= taken
    return left


def _take_whole(minutes: Floats, minutes_left: float, cases_left: float) -> Ints:
    """Each alert in turn that still fits. NaN minutes never do."""
    queue, start, span = [np.zeros(0, dtype=np.intp)], 0, _FIRST_SPAN
    while cases_left >= 1 and start < len(minutes):
        fitting = start + (minutes[start : start + span] <= minutes_left).nonzero()[0]
        head = fitting[: int(min(cases_left, _FIRST_SPAN))]
        run = head[minutes[head].cumsum() <= minutes_left]
        queue.append(run)
        minutes_left, cases_left = minutes_left - minutes[run].sum(), cases_left - len(run)
        # A backlog may be very long, and its far end is searched only for the last few minutes.
        start, span = (start + span, 16 * span) if len(run) == len(fitting) else (run[-1] + 1, span)
    return np.concatenate(queue)


def _take_shares(minutes: Floats, size: Floats, minutes_left: float, cases_left: float) -> Floats:
    time = size * minutes
    time_for = np.full(len(size), np.inf)
    np.divide(minutes_left - (np.cumsum(time) - time), minutes, out=time_for, where=minutes > 0)
    return np.minimum(time_for, cases_left - (np.cumsum(size) - size)).clip(0, size)
