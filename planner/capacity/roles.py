"""Alerts as work, and the people on shift to do it, both by role."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Floats, Grid, Ints
from planner.core.formula import Formula
from planner.core.limit import TOLERANCE, Limit
from planner.core.roster import TEAM, Allowance, Roster, Shift, roster_on
from planner.core.scenario import Analyst, Scenario
from planner.core.scope import Scope
from planner.core.team import Team

MANY_ROLES = 24
"""With more, a search cannot try each role in turn on a large day."""


def roles_of(scenario: Scenario) -> tuple[Analyst, ...]:
    return scenario.analysts or (Analyst(name=TEAM),)


def skills_of(scenario: Scenario, scope: Scope) -> Team:
    """One analyst of each role, always on shift, with only the terms that bear on capacity."""
    plain = {"review_cost": Formula(0), "catch_rate": Formula(1), "false_block_rate": Formula(0)}
    roles = (role.model_copy(update=plain) for role in roles_of(scenario))
    shifts = tuple(Shift(role.name, role, Allowance()) for role in roles)
    return Team.of(Roster(shifts, Allowance()), scenario, scope)


def by_kind(skills: Team) -> tuple[Team, Ints]:
    """One analyst at speed 1 for all roles that differ only in speed, and each role's kind."""
    traits = np.array([skills.handles.row_of, skills.effort.row_of])
    _, heads, kind_of = np.unique(traits, axis=1, return_index=True, return_inverse=True)

    def own(grid: Grid) -> Grid:
        return replace(grid, row_of=grid.row_of[heads])

    handles, effort = own(skills.handles), own(skills.effort)
    kinds = replace(skills, speed=np.ones(len(heads)), handles=handles, effort=effort)
    return kinds, kind_of.ravel()


@dataclass(frozen=True)
class AlertWork:
    able: Bools
    """(roles, alerts)"""
    minutes: Floats
    """(roles, alerts)"""
    size: Floats
    """(alerts,) How many real alerts each stands for."""

    @classmethod
    def of(cls, skills: Team, alerts: Ints, size: Floats) -> Self:
        roles = np.arange(len(skills))[:, None]
        shape = len(skills), len(alerts)
        return cls(
            np.broadcast_to(skills.handles.at(roles, alerts), shape),
            np.broadcast_to(skills.effort.at(roles, alerts) / skills.speed[roles], shape),
            np.broadcast_to(size, len(alerts)),
        )

    def __len__(self) -> int:
        return len(self.size)

    def take(self, alerts: Ints) -> Self:
        return type(self)(self.able[:, alerts], self.minutes[:, alerts], self.size[alerts])


@dataclass(frozen=True)
class RoleCapacity:
    """One day's capacity. Each array is (roles,), and a limit that is not set is infinite."""

    people: Floats
    """On shift."""
    minutes: Floats
    """For each person."""
    cases: Floats
    """For each person."""
    team: Allowance

    @classmethod
    def on(cls, day: date | None, scenario: Scenario) -> Self:
        roster = roster_on(day, scenario)
        position = {role.name: index for index, role in enumerate(roles_of(scenario))}
        people = np.zeros(len(position))
        minutes, cases = np.full((2, len(position)), np.inf)
        if not roster.anyone_works:
            return cls(people, minutes, cases, Allowance(0.0, 0.0))
        for shift in roster.shifts:
            if shift.present:
                role = position[shift.role.name]
                people[role] += 1
                minutes[role], cases[role] = shift.allowance.minutes, shift.allowance.cases
        return cls(people, minutes, cases, roster.team)

    @classmethod
    def mean(cls, days: Sequence[Self]) -> Self:
        """The mean day, with each role as one person who has all of its capacity."""
        minutes, cases = np.mean([staff.by_role for staff in days], axis=0)
        team = np.mean([staff.allowance for staff in days], axis=0)
        staffed = np.any([staff.people for staff in days], axis=0)
        return cls(staffed.astype(float), minutes, cases, Allowance(*team.tolist()))

    @classmethod
    def by_analyst(cls, limits: Sequence[Limit], analysts: int) -> Self:
        """From a problem's limits, with each analyst as a role of one."""
        room = {unit: np.full(analysts + 1, np.inf) for unit in ("minutes", "cases")}
        for limit in limits:
            if limit.kind == "capacity" and limit.role is None:
                own, owner = room[limit.unit], -1 if limit.analyst is None else limit.analyst
                own[owner] = min(own[owner], limit.upper)
        minutes, cases = room.values()
        return cls(np.ones(analysts), minutes[:-1], cases[:-1], Allowance(minutes[-1], cases[-1]))

    @property
    def role_of(self) -> Ints:
        """(people,)"""
        return np.repeat(np.arange(len(self.people)), self.people.astype(np.intp))

    @property
    def by_role(self) -> Floats:
        """(2, roles) The minutes, and the cases, of each role's people together."""
        return np.where(self.people > 0, [self.minutes, self.cases], 0.0) * self.people

    @property
    def allowance(self) -> Floats:
        """The most minutes, and the most cases, that everyone together can work."""
        return np.minimum(self.by_role.sum(axis=1), [self.team.minutes, self.team.cases])

    @property
    def has_personal_limits(self) -> bool:
        return bool(np.isfinite([self.minutes, self.cases]).any())

    def has_room_in_total(self, work: AlertWork) -> bool:
        minutes, cases = self.allowance * (1 + TOLERANCE)
        return bool(work.size.sum() <= cases and work.minutes.min(axis=0) @ work.size <= minutes)

    def allowance_at(self, speed: Floats) -> Floats:
        """`allowance`, with its minutes as the handling minutes at speed 1 that they can do."""
        done, left, minutes = 0.0, self.team.minutes, self.by_role[0]
        for role in np.argsort(-speed):
            worked = min(minutes[role], left)
            done += worked * speed[role]
            if math.isinf(worked):
                break
            left -= worked
        return np.array([done, self.allowance[1]])

    def resized(self, people: Ints, growth: float) -> Self:
        """With `people` in the place of each person, and a factor on the team's own limits."""
        if not self.people.any():
            return self
        team = Allowance(self.team.minutes * growth, self.team.cases * growth)
        return replace(self, people=self.people * people, team=team)

    def less_audit(self, share: float) -> Self:
        """An audit sample takes its share of everyone's minutes, and whole cases from the team."""

        def rest(minutes: Floats) -> Floats:
            return minutes * np.where(np.isfinite(minutes), 1 - share, 1.0)

        if math.isfinite(cases := float(self.allowance[1])):
            cases -= float(whole_below(np.array(share * cases)))
        team = Allowance(float(rest(np.array(self.team.minutes))), cases)
        return replace(self, minutes=rest(self.minutes), team=team)

    def within_reach(self, work: AlertWork) -> AlertWork:
        """The work, with no role able to take an alert that is longer than its shift."""
        shift = np.minimum(self.minutes, self.team.minutes) * (1 + TOLERANCE)
        reach = np.where(self.people > 0, shift, -1.0)[:, None]
        return replace(work, able=work.able & (work.minutes <= reach))

    def in_whole_reviews(self, work: AlertWork) -> Self:
        """With the limits on cases cut to the whole reviews that there can be time for."""
        shortest = work.minutes.min(axis=1, where=work.able, initial=math.inf)
        timed = (shortest > 0) & np.isfinite(shortest)
        time_for = np.divide(self.minutes, shortest, out=np.full(len(timed), np.inf), where=timed)
        return replace(
            self,
            cases=whole_below(np.minimum(self.cases, time_for)),
            team=replace(self.team, cases=float(whole_below(np.array(self.team.cases)))),
        )


def whole_above(amounts: Floats) -> Floats:
    return np.ceil(amounts * (1 - TOLERANCE))


def whole_below(amounts: Floats) -> Floats:
    return np.floor(amounts * (1 + TOLERANCE))
