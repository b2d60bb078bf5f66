"""Many alerts as a few hundred bands, each of those that need one skill and about as long.

A test of hundreds of roles then costs the same however many alerts there are.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.capacity.load import is_over
from planner.capacity.packing import with_room_to_round
from planner.capacity.roles import MANY_ROLES, AlertWork, RoleCapacity
from planner.core.arrays import Floats, Ints, pick
from planner.core.team import Team

_FEWEST_PAIRS = 100_000
"""Of a role and an alert. Fewer are as quick to test one by one."""
_BANDS = 256
"""And at most one more for each skill."""


@dataclass(frozen=True)
class Bands:
    """Each band as one alert that stands for all of its own, at three lengths."""

    shortest: AlertWork
    mean: AlertWork
    longest: AlertWork

    @classmethod
    def if_quicker(cls, skills: Team, alerts: Ints, size: Floats) -> Self | None:
        """None where they would save no time."""
        if len(skills) <= MANY_ROLES or len(skills) * len(alerts) <= _FEWEST_PAIRS:
            return None
        bands = cls.of(skills, alerts, size)
        return bands if 2 * len(bands.mean) <= len(alerts) else None

    @classmethod
    def of(cls, skills: Team, alerts: Ints, size: Floats) -> Self:
        """There is at least one alert."""
        effort = np.array(
            [np.broadcast_to(pick(row, alerts), size.shape) for row in skills.effort.rows]
        )
        skill = np.broadcast_to(pick(skills.handles.alike, alerts), size.shape)
        order = np.lexsort((effort.sum(axis=0), skill))
        opens = np.diff(skill[order], prepend=-1) != 0
        opens[:: 1 + len(alerts) // _BANDS] = True
        starts, effort, size = np.flatnonzero(opens), effort[:, order], size[order]
        heads = AlertWork.of(skills, alerts[order[starts]], np.add.reduceat(size, starts))

        def taking(minutes: Floats) -> AlertWork:
            own = minutes[skills.effort.row_of] / skills.speed[:, None]
            return AlertWork(heads.able, own, heads.size)

        total = np.add.reduceat(effort * size, starts, axis=1)
        return cls(
            taking(np.minimum.reduceat(effort, starts, axis=1)),
            taking(np.divide(total, heads.size, out=0 * total, where=heads.size > 0)),
            taking(np.maximum.reduceat(effort, starts, axis=1)),
        )

    def to_divide(self, staff: RoleCapacity, *, whole: bool) -> tuple[AlertWork, RoleCapacity]:
        """If these bands can be divided among this staff, the alerts themselves fit."""
        longest = staff.within_reach(self.longest)
        if whole:
            staff = with_room_to_round(longest, staff.in_whole_reviews(self.shortest))
        return replace(self.mean, able=longest.able), staff

    def surely_fit(self, staff: RoleCapacity, *, whole: bool) -> bool:
        return not is_over(*self.to_divide(staff, whole=whole))

    def surely_overload(self, staff: RoleCapacity, *, whole: bool) -> bool:
        """Whether they would, even if every alert were as short as the shortest of its band."""
        work = staff.within_reach(self.shortest)
        return is_over(work, staff.in_whole_reviews(work) if whole else staff)
