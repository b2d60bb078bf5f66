"""What a review of each case would take and save, by kind of analyst.

`recorder.py` runs this same arithmetic on terms, so it may not branch on a value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.core.cases import Cases
from planner.core.classes import Forecast, chance_of_any, classes_in
from planner.core.costs import CostTable, Saving
from planner.core.roster import Allowance, Roster, Shift
from planner.core.scope import Scope
from planner.core.team import Team
from planner.core.timetable import Timetable
from planner.live.routes import Route


def one_of_each_kind(timetable: Timetable) -> Roster:
    return Roster(
        tuple(Shift(role.name, role, Allowance()) for role in timetable.kinds), Allowance()
    )


@dataclass(frozen=True)
class Terms:
    cases: Cases
    costs: CostTable
    team: Team
    """With one analyst of each kind."""
    probability: Floats
    unreviewed: Floats
    """The expected saving of the better of passing and blocking."""
    expiry: Floats
    routes: Mapping[int, Route]
    """By the kind that escalates."""

    @classmethod
    def of(cls, scope: Scope, timetable: Timetable, forecast: Forecast) -> Self:
        costs = CostTable.of(scope.scenario, scope, classes_in(forecast))
        team = Team.of(one_of_each_kind(timetable), scope.scenario, scope)
        return cls.given(scope, timetable, costs, team, chance_of_any(forecast))

    @classmethod
    def given(
        cls, scope: Scope, timetable: Timetable, costs: CostTable, team: Team, probability: Floats
    ) -> Self:
        scenario, count = scope.scenario, len(scope.cases)
        probability = np.broadcast_to(probability, count)
        unreviewed = expiry = np.zeros(count)
        if scenario.auto_block is not None:
            may_block = scope.condition(scenario.auto_block, "auto_block")
            unreviewed = costs.unreviewed(probability, may_block)
        if scenario.costs.expiry is not None:
            expiry = expiry + scope.number(scenario.costs.expiry, "costs.expiry")
        routes = Route.of_each_kind(timetable, scope, team)
        return cls(scope.cases, costs, team, probability, unreviewed, expiry, routes)

    @cached_property
    def forecast(self) -> Forecast:
        return self.costs.forecast(self.probability)

    def review(self, kinds: Ints, cases: Ints) -> Saving:
        saving = self.costs.of_review(cases, self.team.reviewer(kinds, cases))
        return Saving(*(np.broadcast_to(each, cases.shape) for each in saving))

    def expiring(self, cases: Ints) -> Saving:
        return self.costs.of_expiry(cases, self.expiry[cases])

    def loss(self, cases: Ints) -> Floats:
        """The expected cost of holding each, if it then expires."""
        return 0.0 - self.expiring(cases).weighted(self.probability[cases])

    def gain(self, kind: int, cases: Ints, *, at_best: bool = False) -> Floats:
        """With the chance of an escalation or, `at_best`, the most that a replay's draw allows."""
        return np.where(
            self.team.handles.at(kind, cases), self._gain(kind, cases, at_best), -np.inf
        )

    def _gain(self, kind: int, cases: Ints, at_best: bool) -> Floats:
        """Whether or not they handle the case."""
        own = self._gain_alone(kind, cases)
        if (route := self.routes.get(kind)) is None:
            return own
        share = (route.drawn if at_best else route.share)[cases]
        better = self._gain(route.to, cases, at_best) - self.team.review_cost.at(kind, cases) - own
        return own + np.where(share > 0, share * (np.maximum(better, 0) if at_best else better), 0)

    def _gain_alone(self, kind: int, cases: Ints) -> Floats:
        saving = self.review(np.array(kind), cases).weighted(self.probability[cases])
        return saving - self.unreviewed[cases]

    def escalation(self, kind: int, cases: Ints) -> tuple[Floats, Floats, Floats]:
        """The fields of an `Escalation`."""
        route = self.routes[kind]
        return route.share[cases], route.minutes[cases], self._gain_alone(kind, cases)

    def minutes(self, kind: int, cases: Ints) -> Floats:
        minutes = self.team.effort.at(kind, cases) / self.team.speed[kind]
        handled = np.where(self.team.handles.at(kind, cases), minutes, np.inf)
        return np.broadcast_to(handled, cases.shape)
