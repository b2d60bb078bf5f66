"""What `live` saves when it goes by one scenario's costs, and another scenario is true.

It meets the true team, deadline and rules, as it would in production. Only what it believes of
each case's probability and costs may be wrong.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Grid, Ints
from planner.core.scope import Scope
from planner.core.times import HOUR
from planner.core.timetable import Timetable
from planner.live.stream import Stream
from planner.live.terms import Terms
from planner.replay.clock import Worked, work
from planner.replay.day import Day
from planner.replay.tuning import Tuner, audit_rate, standard_error

_PART_OF_A_DAY = 4 * HOUR


@dataclass(frozen=True)
class LiveUnder:
    """One scenario's view of the arrivals. They may span many days."""

    arrivals: Day

    @cached_property
    def stream(self) -> Stream:
        return self._stream()

    @cached_property
    def worked(self) -> Worked:
        """By its own costs."""
        return _worked(self.stream)

    def going_by(self, believed: Self) -> Worked:
        """Decided by the other's costs, and valued by its own."""
        if believed is self:
            return self.worked
        worked = _worked(self._stream(partial(self._as_believed, believed.stream)))
        terms = replace(self.stream.terms, unreviewed=worked.stream.terms.unreviewed)
        return replace(worked, stream=replace(self.stream, terms=terms))

    def _stream(self, amend: Callable[[Terms], Terms] | None = None) -> Stream:
        day = self.arrivals
        return Stream.of(day.cases, self._timetable, day.probability(day.cases), amend)

    @cached_property
    def _timetable(self) -> Timetable:
        return Timetable(self.arrivals.scenario, self.arrivals.absent)

    def _as_believed(self, believed: Stream, true: Terms) -> Terms:
        """Only the same analysts can be believed to have another accuracy."""
        timetable, other, theirs = self._timetable, believed.timetable, believed.terms
        if (timetable.names, timetable.kind_of) == (other.names, other.kind_of):
            ours = true.team
            team = replace(theirs.team, speed=ours.speed, handles=ours.handles, effort=ours.effort)
        else:
            own_costs = true.team.review_cost
            costs = [
                theirs.costs.review if role.review_cost is None else own_costs.rows[row]
                for role, row in zip(timetable.kinds, own_costs.row_of, strict=True)
            ]
            team = replace(true.team, review_cost=Grid.of(costs))
        unreviewed = theirs.unreviewed * self._may_block
        return replace(theirs, team=team, unreviewed=unreviewed, routes=true.routes)

    @property
    def _may_block(self) -> Bools | bool:
        cases, scenario = self.arrivals.cases, self.arrivals.scenario
        if scenario.auto_block is None:
            return False
        return Scope(cases, scenario).condition(scenario.auto_block, "auto_block")


class Regret(NamedTuple):
    amount: float
    """`live` is no optimum, so wrong costs may by chance do better. That counts as 0."""
    margin: float
    """Two standard errors. So much may come of which cases happened to meet in the queue."""

    @classmethod
    def of(cls, own: Worked, other: Worked) -> Self:
        part = np.unique(own.stream.time // _PART_OF_A_DAY, return_inverse=True)[1]
        leads = np.bincount(part, own.expected_savings - other.expected_savings).astype(float)
        return cls(max(0.0, float(leads.sum())), 2 * standard_error(leads))


def actions(worked: Worked) -> Ints:
    """What each case was told on arrival, in order of id, as a position in `ACTIONS`."""
    return (worked.held + 2 * worked.blocked)[np.argsort(worked.stream.case)]


def _worked(stream: Stream) -> Worked:
    """With the usual settings, since a search's luck would swamp a small regret."""
    stream = replace(stream, audit_rate=audit_rate(stream))
    return work(stream, Tuner(stream).untuned_live())
