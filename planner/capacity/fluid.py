"""A fluid queue: alerts that wait from day to day, earliest due first, and may be divided.

It stands in for the replay where a case stands for many, and gives searches their first guess.
"""

from datetime import date
from typing import NamedTuple

import numpy as np

from planner.capacity.load import FULL, is_over
from planner.capacity.roles import RoleCapacity, Work
from planner.core.arrays import Floats, Ints
from planner.core.team import Team


class EndOfDay(NamedTuple):
    day: date | None
    waiting: float
    expired: Ints
    """The cases that ran out of time today."""
    expired_size: Floats


class FluidQueue:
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
        work = self.staff.within_reach(Work.of(self.skills, self.alerts, self.size))
        staff = self.staff.in_whole_reviews(work) if self.whole else self.staff
        left = _left_undone(work, staff)
        # Taking alerts in order can leave some that a better sharing among roles would place.
        if len(work.able) > 1 and left.any():
            if _fits(work, staff):
                left[:] = 0
            elif left[urgent].any() and _fits(work.take(np.flatnonzero(urgent)), staff):
                left = np.where(urgent, 0.0, work.size)
        expired, waiting = (left > 0) & urgent, (left > 0) & ~urgent
        end = EndOfDay(day, float(left[waiting].sum()), self.alerts[expired], left[expired])
        self.alerts, self.size = self.alerts[waiting], left[waiting]
        self.days_left = self.days_left[waiting]
        return end


def _fits(work: Work, staff: RoleCapacity) -> bool:
    return staff.has_room_in_total(work) and not is_over(work, staff)


def _left_undone(work: Work, staff: RoleCapacity) -> Floats:
    """The size left of each alert, once each role has taken them in order, narrowest role first."""
    left = work.size.copy()
    team_room = np.array([staff.team.minutes, staff.team.cases]) * FULL
    for role in np.argsort(work.able.sum(axis=1), kind="stable"):
        alerts = np.flatnonzero(work.able[role] & (left > 0))
        minutes, size = work.minutes[role, alerts], left[alerts]
        minutes_left, cases_left = np.minimum(staff.by_role[:, role] * FULL, team_room)
        time, time_for = size * minutes, np.full(len(size), np.inf)
        np.divide(minutes_left - (np.cumsum(time) - time), minutes, out=time_for, where=minutes > 0)
        taken = np.minimum(time_for, cases_left - (np.cumsum(size) - size)).clip(0, size)
        team_room -= taken @ minutes, taken.sum()
        left[alerts] -= taken
    return left
