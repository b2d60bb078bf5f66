"""How each analyst would handle each case."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from planner.core.arrays import Floats, Grid, Index, Ints, pick
from planner.core.costs import Reviewer
from planner.core.formula import Formula
from planner.core.roster import Roster, Shift
from planner.core.scenario import Scenario
from planner.core.scope import Scope

_ALWAYS, _NEVER, _NO_TIME = np.ones(1, dtype=bool), np.zeros(1, dtype=bool), np.zeros(1)


@dataclass(frozen=True)
class Team:
    """Every grid is (analysts, cases), in the roster's order."""

    roster: Roster
    speed: Floats
    handles: Grid
    """False throughout for an analyst who is not on shift."""
    effort: Grid
    """Handling minutes at speed 1. Zero where the scenario gives none."""
    review_cost: Grid
    catch_rate: Grid
    false_block_rate: Grid
    escalated_minutes: Mapping[str, Grid] = field(default_factory=dict, kw_only=True)
    """For each role that takes escalations, what a review is expected to use of its time."""
    handovers: Mapping[str, Floats] = field(default_factory=dict, kw_only=True)
    """Under a deadline, for each role that escalates, when its review of each case must end."""

    @classmethod
    def of(cls, roster: Roster, scenario: Scenario, scope: Scope) -> Self:
        alike = {(id(shift.role), shift.present): shift for shift in roster.shifts}
        terms = {key: terms_of(shift, scenario, scope) for key, shift in alike.items()}
        by_analyst = [terms[id(shift.role), shift.present] for shift in roster.shifts]
        speed = np.array([shift.role.speed for shift in roster.shifts], dtype=float)
        return cls(roster, speed, *map(Grid.of, zip(*by_analyst, strict=True)))

    def __len__(self) -> int:
        return len(self.speed)

    def reviewer(self, analysts: Ints, cases: Index) -> Reviewer:
        return Reviewer(
            cost=self.review_cost.at(analysts, cases),
            catch_rate=self.catch_rate.at(analysts, cases),
            false_block_rate=self.false_block_rate.at(analysts, cases),
        )

    def ideal_reviewer(self, cases: Index) -> Reviewer:
        """The best of each term. No real analyst saves more on any case."""
        return Reviewer(
            cost=pick(self.review_cost.across(np.minimum), cases),
            catch_rate=pick(self.catch_rate.across(np.maximum), cases),
            false_block_rate=pick(self.false_block_rate.across(np.minimum), cases),
        )


def terms_of(shift: Shift, scenario: Scenario, scope: Scope) -> tuple[np.ndarray, ...]:
    """One analyst's row of each grid."""
    role, path = shift.role, f"analysts.{shift.role.name}"
    skilled = _ALWAYS if role.handles is None else scope.condition(role.handles, f"{path}.handles")

    def own(formula: Formula, key: str, high: float = np.inf) -> Floats:
        # An analyst's column may be blank for the cases that they do not handle.
        return scope.number(formula, f"{path}.{key}", high=high, where=skilled)

    if role.handling_minutes is not None:
        effort = own(role.handling_minutes, "handling_minutes")
    elif scenario.handling_minutes is not None:
        effort = scope.number(scenario.handling_minutes, "handling_minutes")
    else:
        effort = _NO_TIME
    return (
        skilled if shift.present else _NEVER,
        effort,
        scope.number(scenario.costs.review, "costs.review")
        if role.review_cost is None
        else own(role.review_cost, "review_cost"),
        own(role.catch_rate, "catch_rate", high=1),
        own(role.false_block_rate, "false_block_rate", high=1),
    )
