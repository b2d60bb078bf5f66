"""A large team as a few pools, each of the people who have the same skills.

Where only minutes are limited, divided alerts fit the pools exactly when they fit the people.
"""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.capacity.load import is_over, shared_out
from planner.capacity.roles import AlertWork, RoleCapacity, by_kind
from planner.core.arrays import Floats, Ints
from planner.core.scenario import Scenario
from planner.core.team import Team

_SMALL_TEAM = 24


@dataclass(frozen=True)
class Pools:
    skills: Team
    """One analyst for each pool, at speed 1."""
    pool_of: Ints
    """(roles,)"""
    speed: Floats
    """(roles,)"""

    @classmethod
    def of(cls, skills: Team, scenario: Scenario) -> Self | None:
        """None for a small team, or one with other limits than each person's minutes."""
        roles, capacity = scenario.analysts, scenario.capacity
        if sum(len(role.names) for role in roles) <= _SMALL_TEAM:
            return None
        if any(role.cases is not None for role in roles) or (capacity and capacity.minutes):
            return None
        return cls(*by_kind(skills), skills.speed)

    def staff(self, staff: RoleCapacity, spare: Floats | float = 0.0) -> RoleCapacity:
        """Each pool as one person. Every member keeps back `spare` minutes at speed 1."""
        each = np.where(staff.people > 0, staff.minutes * self.speed - spare, 0.0).clip(min=0)
        minutes = np.bincount(self.pool_of, each * staff.people).astype(float)
        people = (np.bincount(self.pool_of, staff.people) > 0).astype(float)
        return RoleCapacity(people, minutes, np.full(len(minutes), np.inf), staff.team)

    def settle(self, work: AlertWork, staff: RoleCapacity, *, whole: bool) -> bool | None:
        """Whether the pools' `work` fits. None where neither a proof nor a way was found."""
        if is_over(work, self.staff(staff)):
            return False
        longest = work.minutes.max(axis=1, where=work.able, initial=0.0)[self.pool_of]
        shifts = np.where(staff.people > 0, staff.minutes * self.speed, np.inf)
        if not whole:
            return True if (longest <= shifts).all() else None
        # Making divided alerts whole adds at most one review to anyone's day.
        fits = not is_over(work, self.staff(staff, longest)) or self._packs(work, staff)
        return True if fits else None

    def _packs(self, work: AlertWork, staff: RoleCapacity) -> bool:
        """Fill each person's day with the longest of their pool's alerts that still fits."""
        if np.isinf(staff.by_role[0]).any():
            return False
        share = shared_out(work, self.staff(staff))
        pool_of, rooms = self.pool_of[staff.role_of], (staff.minutes * self.speed)[staff.role_of]
        left: list[int] = []
        for pool in np.unique(share).tolist():
            own = np.flatnonzero(share == pool)
            own = own[np.argsort(work.minutes[pool, own])]
            alerts, minutes = own.tolist(), work.minutes[pool, own].tolist()
            members = np.flatnonzero(pool_of == pool)
            for person in members[np.argsort(-rooms[members], kind="stable")].tolist():
                room = float(rooms[person])
                while fitting := bisect_right(minutes, room):
                    room -= minutes.pop(fitting - 1)
                    del alerts[fitting - 1]
                rooms[person] = room
            left += alerts
        for alert in left:
            after = np.where(work.able[pool_of, alert], rooms - work.minutes[pool_of, alert], -1.0)
            if after[person := int(after.argmax())] < 0:
                return False
            rooms[person] = after[person]
        return True
