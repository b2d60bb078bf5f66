"""The earlier run, lined up with today's cases and roster, and the work that is done."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.errors import InputError, quoted
from planner.core.plan import Plan, Sample, Schedule, Withheld
from planner.core.problem import Done, Problem
from planner.core.reported import Listing
from planner.core.roster import TEAM, Shift, people_and_roles
from planner.core.scenario import Scenario
from planner.replay.day import Day
from planner.runs.saved import SavedRun

UNRECORDED = "unrecorded"
"""Stands in the roster, off shift, for whoever reviewed a case that was in nobody's queue."""


@dataclass(frozen=True)
class ResumedDay:
    """Each array is (cases,), over today's cases."""

    run: SavedRun
    day: Day
    finished: Listing | None

    @cached_property
    def is_new(self) -> Bools:
        return self._lined_up(np.zeros(len(self.run.day.cases), dtype=bool), True)

    @cached_property
    def blocked(self) -> Bools:
        return self._lined_up(self.run.evaluation.plan.blocked, False)

    @cached_property
    def analyst_then(self) -> Ints:
        """In the earlier run's roster."""
        return self._lined_up(self.run.evaluation.plan.analyst_of, NOBODY)

    @cached_property
    def analyst_of(self) -> Ints:
        """In today's roster, and NOBODY for one who is not on it."""
        return self._lined_up(self.run.analysts_in(self.day.roster), NOBODY)

    @cached_property
    def is_done(self) -> Bools:
        """What the earlier run knew to be done, and what is reported now."""
        is_done = np.zeros(len(self.day.cases), dtype=bool)
        is_done[self._positions[self.run.evaluation.problem.done.cases]] = True
        if self.finished is not None:
            is_done[self.finished.cases] = True
        return is_done

    @cached_property
    def is_open(self) -> Bools:
        """The reviews that are queued and not done."""
        return (self.analyst_then != NOBODY) & ~self.is_done & ~self.was_escalated

    @cached_property
    def was_escalated(self) -> Bools:
        """Since the earlier run."""
        new = self.day.escalations.steps["id"].iloc[len(self.run.day.escalations.steps) :]
        escalated = np.zeros(len(self.day.cases), dtype=bool)
        escalated[self.day.cases.ids.get_indexer(new) if len(new) else []] = True
        return escalated

    @cached_property
    def analyst_is_away(self) -> Bools:
        present = np.array([*(shift.present for shift in self.day.roster.shifts), False])
        return self.is_open & ~present[self.analyst_of]

    @property
    def sample(self) -> Sample | None:
        if (sample := self.run.evaluation.plan.sample) is None:
            return None
        return Sample(self._lined_up(sample.drawn, False), self._lined_up(sample.inclusion, 0.0))

    @property
    def withheld(self) -> Withheld | None:
        draw = self.run.evaluation.plan.withheld
        return draw and Withheld._make(self._lined_up(of, False) for of in draw)

    def timed_plan(self, now: float | None) -> Plan:
        """The earlier plan. Done work has no time unless it went as planned, by `now`."""
        if (schedule := self.run.evaluation.plan.schedule) is not None:
            blanks = (np.nan if of.dtype.kind == "f" else False for of in schedule)
            schedule = Schedule._make(map(self._lined_up, schedule, blanks))
            unknown = self.is_done & (self._reviewer_of != self.analyst_of)
            if now is not None:
                unknown |= self.is_done & (schedule.end > now)
                schedule.day[self.is_done & (schedule.start > now)] = np.nan
            schedule.start[unknown] = schedule.end[unknown] = np.nan
        return Plan(self.analyst_of, self.blocked, self.sample, schedule=schedule)

    def with_every_reviewer(self) -> Self:
        """With a place on the roster for done work that nobody is named for."""
        nameless = np.flatnonzero(self.is_done & (self._reviewer_of == NOBODY))
        if not len(nameless):
            return self
        names_then = [*self.run.day.roster.names, UNRECORDED]
        for case in nameless.tolist():
            if (name := names_then[self.analyst_then[case]]) not in (UNRECORDED, TEAM):
                raise InputError(
                    f"{quoted(name)} has reviewed case {quoted(self.day.cases.ids[case])}, and is "
                    "no longer one person in the scenario. Leave them as they were, and add "
                    "others by name."
                )
        return replace(self, day=replace(self.day, scenario=_with_stand_in(self.day.scenario)))

    def done(self, problem: Problem) -> Done:
        """A review takes the time reported, or else the time planned, or else its usual time."""
        cases = np.flatnonzero(self.is_done)
        analysts, earlier = self._reviewer_of[cases], self.run.evaluation
        minutes: Floats = np.full(len(problem), np.nan)
        minutes[self._positions[earlier.reviewed]] = earlier.minutes
        minutes[cases[analysts != self.analyst_of[cases]]] = np.nan
        if self.finished is not None:
            timed = self.finished.where(~np.isnan(self.finished.minutes))
            minutes[timed.cases] = timed.minutes
        usual = problem.team.effort.at(analysts, cases) / problem.team.speed[analysts]
        return Done(cases, analysts, np.where(np.isnan(minutes[cases]), usual, minutes[cases]))

    @cached_property
    def _reviewer_of(self) -> Ints:
        """Who made each review that is done: whoever is named, or else whoever had it queued."""
        roster = self.day.roster
        if not roster.is_named:
            return np.zeros(len(self.day.cases), dtype=np.intp)
        stand_in = 0 if len(roster.shifts) == 1 else roster.positions([UNRECORDED])[0]
        had_a_name = (self.analyst_then != NOBODY) & self.run.day.roster.is_named
        reviewer_of = np.where(had_a_name, self.analyst_of, stand_in)
        if self.finished is not None:
            named = self.finished.where(self.finished.analysts != NOBODY)
            reviewer_of[named.cases] = named.analysts
        return reviewer_of

    @cached_property
    def _positions(self) -> Ints:
        """Of the earlier run's cases among today's."""
        earlier, today = self.run.day.cases, self.day.cases
        if len(earlier) == len(today):
            return np.arange(len(today))
        return today.ids.get_indexer(earlier.ids)

    def _lined_up(self, earlier: NDArray[Any], for_arrivals: float) -> NDArray[Any]:
        values = np.full(len(self.day.cases), for_arrivals, dtype=earlier.dtype)
        values[self._positions] = earlier
        return values


def with_leavers(scenario: Scenario, earlier: Scenario, shifts: Iterable[Shift]) -> Scenario | None:
    """With those of `shifts` whom it lacks put back off duty, so that done work stays theirs.

    None where nobody has left.
    """
    known = {name.casefold() for name in people_and_roles(scenario)}
    roles = {role["name"]: role for role in earlier.resolved().get("analysts") or ()}
    leavers = [
        roles[shift.role.name] | {"name": shift.name, "count": None, "cases": 0}
        for shift in shifts
        if shift.role.name in roles and shift.name.casefold() not in known
    ]
    if not (known and leavers):
        return None
    return scenario.override({"analysts": [*scenario.resolved()["analysts"], *leavers]})


def _with_stand_in(scenario: Scenario) -> Scenario:
    stand_in = {"name": UNRECORDED, "cases": 0}
    if scenario.handling_minutes is None:
        stand_in["handling_minutes"] = 0
    return scenario.override({"analysts": [*scenario.resolved()["analysts"], stand_in]})
