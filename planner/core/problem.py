"""One day's decision, whole: cases, probabilities, costs, team and limits."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self, cast

import numpy as np
import pandas as pd

from planner.core.arrays import EVERY, Bools, Floats, Grid, Ints
from planner.core.backlog import Aging
from planner.core.cases import Cases, Column
from planner.core.costs import CostTable, Saving
from planner.core.items import Bundles, WorkItems
from planner.core.limit import Limit
from planner.core.roster import roster_on
from planner.core.rules import rule_limits
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.team import Team


@dataclass(frozen=True)
class Done:
    """Reviews that have been made, and that no plan can change. Each array is (reviews,)."""

    cases: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    analysts: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    minutes: Floats = field(default_factory=lambda: np.zeros(0))

    def use_of(self, limit: Limit) -> float:
        return limit.use(self.cases, self.analysts, self.minutes) if len(self.cases) else 0.0


@dataclass(frozen=True)
class Queued:
    """Where an earlier plan put the reviews that are still open."""

    analyst_of: Ints
    """(cases,) NOBODY where the case was in no queue, or its analyst has left."""
    stability: float
    """The share of the open work's saving that may be given up to leave them in place."""


@dataclass(frozen=True)
class Problem:
    cases: Cases
    scenario: Scenario
    day: date | None
    probability: Floats
    costs: CostTable
    team: Team
    may_block: Bools
    """(cases,), or (1,) for all."""
    limits: tuple[Limit, ...]
    """On the whole day, done work included."""
    done: Done = field(default_factory=Done)
    queued: Queued | None = None
    aging: Aging | None = None
    """Where the scenario has a backlog."""
    postponed: Bools | None = None
    """Mandatory cases that do not fit today and can wait. The limits do not demand them."""
    waiting_value: Floats | None = None
    """What each case is expected to save on a later day if it is passed today."""

    @classmethod
    def of(
        cls,
        cases: Cases,
        scenario: Scenario,
        probability: Floats,
        day: date | None = None,
        absent: Collection[str] = (),
    ) -> Self:
        scope = Scope(cases, scenario)
        roster = roster_on(day, scenario, absent)
        costs = CostTable.of(scenario, scope)
        aging = Aging.of(scenario.backlog, scope, day) if scenario.backlog else None
        return cls(
            cases,
            scenario,
            day,
            probability=np.broadcast_to(probability, len(cases)),
            costs=costs.decayed(aging.share_left()) if aging else costs,
            team=Team.of(roster, scenario, scope),
            may_block=np.zeros(1, dtype=bool)
            if scenario.auto_block is None
            else scope.condition(scenario.auto_block, "auto_block"),
            limits=(*roster.limits(len(cases)), *rule_limits(scenario, scope)),
            aging=aging,
        )

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def mandates(self) -> list[Limit]:
        """The rows of the `review: all` rules."""
        names = {rule.name for rule in self.scenario.rules if rule.review == "all"}
        return [limit for limit in self.limits if limit.kind == "rule" and limit.name in names]

    def postponing(self, cases: Bools) -> Self:
        def without_them(rule: Limit) -> Limit:
            due = cast(Bools, rule.counts) & ~cases
            return replace(rule, counts=due, lower=float(due.sum()))

        mandates = self.mandates
        limits = (without_them(each) if each in mandates else each for each in self.limits)
        may_block = self.may_block & ~cases  # A block would close a case that awaits its review.
        return replace(self, limits=tuple(limits), may_block=may_block, postponed=cases)

    @cached_property
    def required(self) -> Bools:
        """The cases of every rule that demands all of its cases."""
        return self.counted_by([limit for limit in self.limits if limit.demands_all])

    @cached_property
    def forbidden(self) -> Bools:
        """The cases of every rule that allows no review."""
        return self.counted_by(
            [limit for limit in self.limits if limit.kind == "rule" and limit.upper == 0]
        )

    def counted_by(self, rules: list[Limit]) -> Bools:
        counted = np.zeros(len(self), dtype=bool)
        for rule in rules:
            counted |= cast(Bools, rule.counts)
        return counted

    @cached_property
    def items(self) -> WorkItems:
        if (bundle := self.scenario.bundle) is None:
            return WorkItems(len(self))
        apart = self.forbidden.copy()
        apart[self.done.cases] = True
        keys = cast(pd.Categorical, self.cases.columns[Column(bundle.by, "text")])
        return Bundles.by(keys, apart)

    @property
    def item_sizes(self) -> Ints:
        return self.items.combine(np.add, np.broadcast_to(1, len(self)))

    @property
    def item_scores(self) -> Floats:
        """On the scale of `Cases.risk`. A bundle has that of its riskiest case."""
        return self.items.combine(np.maximum, self.cases.risk)

    def alerts(self, threshold: float) -> Bools:
        """The cases that a threshold flags. It is in the score's own units."""
        return self.cases.risk >= self.cases.as_risk(threshold)

    @cached_property
    def effort(self) -> Grid:
        """Each case's handling minutes at speed 1, less what it saves by being in a bundle."""
        if isinstance(self.items, Bundles) and self.scenario.bundle:
            return self.items.shared_effort(self.team.effort, self.scenario.bundle.extra_minutes)
        return self.team.effort

    def minutes(self, analysts: Ints, cases: Ints) -> Floats:
        return self.effort.at(analysts, cases) / self.team.speed[analysts]

    def review_saving(self, analysts: Ints, cases: Ints) -> Saving:
        return self.costs.of_review(cases, self.team.reviewer(analysts, cases))

    @cached_property
    def unreviewed_saving(self) -> Floats:
        """Of the better of passing and blocking. (1,) where no case may be blocked."""
        if not self.may_block.any():
            return np.zeros(1)
        blocking = self.costs.of_block(EVERY).weighted(self.probability)
        return np.where(self.may_block & (blocking > 0), blocking, 0.0)
