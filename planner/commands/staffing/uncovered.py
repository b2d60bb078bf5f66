"""Under a deadline: what it would be worth to have someone in when nobody is."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from planner.capacity.teams import (
    DAY,
    days_worked,
    on_new_shift,
    shift_minutes,
    uncovered,
    with_roles,
)
from planner.commands.staffing.result import NewShift
from planner.commands.staffing.teams import TeamPlanner
from planner.core.scenario import WEEKDAYS
from planner.core.scenario.hours import written


class _Stretch(NamedTuple):
    start: int
    end: int
    """In minutes from midnight."""


class Uncovered:
    """Each stretch is tried on its own, with one more person beside today's team."""

    def __init__(self, teams: TeamPlanner) -> None:
        self.teams, self.empty = teams, uncovered(teams.scenario)
        self.role = min(
            teams.scenario.analysts,
            key=lambda role: (role.handles is not None, role.daily_cost or math.inf),
        )
        self._tried: dict[_Stretch, NewShift] = {}

    def hours(self) -> list[NewShift]:
        return list(map(self._try, self._gaps()))

    def shifts(self) -> list[NewShift]:
        """Each run of uncovered hours, and each run of those that pay, in shifts of usual length.

        Neighbouring hours reach some of the same cases, so their worths do not add up.
        """
        gaps = list(self._gaps())
        paying = [gap for gap in gaps if (self._try(gap).net or 0) > 0]
        proven = [gap for gap in gaps if self._try(gap).pays]
        stretches = {*self._joined(gaps), *self._joined(paying), *self._joined(proven)}
        return sorted(map(self._try, sorted(stretches)), key=lambda shift: -(shift.net or 0))

    def _gaps(self) -> Iterator[_Stretch]:
        """The part of each hour for which, on some weekday, nobody is in."""
        for hour, minutes in enumerate(self.empty.any(axis=0).reshape(24, 60)):
            if len(empty := 60 * hour + np.flatnonzero(minutes)):
                yield _Stretch(int(empty[0]), int(empty[-1]) + 1)

    def _joined(self, gaps: Sequence[_Stretch]) -> Iterator[_Stretch]:
        """Gaps join where they touch, across midnight too, and are on as many weekdays."""
        weekdays = np.zeros(DAY, dtype=np.intp)
        for start, end in gaps:
            weekdays[start:end] = self.empty[:, start:end].any(axis=1).sum()
        start = int((weekdays != np.roll(weekdays, 1)).argmax())
        for days, run in groupby(np.roll(weekdays, -start).tolist()):
            length = len(list(run))
            pieces = math.ceil(length / shift_minutes(self.role))
            step = 60 * math.ceil(length / pieces / 60)
            for offset in range(0, length if days else 0, step):
                first = (start + offset) % DAY
                yield _Stretch(first, first + min(step, length - offset))
            start += length

    def _try(self, stretch: _Stretch) -> NewShift:
        if stretch not in self._tried:
            teams, (start, end) = self.teams, stretch
            person = on_new_shift(self.role, start, end - start, self.empty)
            scenario = with_roles(teams.scenario, person)
            now, then = teams.outcome(teams.current), teams.with_more(scenario)
            share = float(days_worked(scenario, teams.period.dates)[-1])
            cost = person.daily_cost and person.daily_cost * share
            self._tried[stretch] = NewShift(
                hour=start // 60,
                shift=written((stretch,)),
                weekdays=", ".join(person.shift if isinstance(person.shift, dict) else WEEKDAYS),
                role=self.role.name,
                **then.worth_over(now, cost, only_adds=True)._asdict(),
            )
        return self._tried[stretch]
