"""One day's decision, whole: cases, probabilities, costs, team and limits."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Grid, Ints
from planner.core.backlog import Aging
from planner.core.cases import Cases, Column
from planner.core.classes import Forecast, chance_of_any, classes_in
from planner.core.costs import CostTable, Saving
from planner.core.escalation import ESCALATED, Escalations, HandedOn, with_escalation
from planner.core.items import SAMPLED_ALONE, WHOLE, Bundles, WorkItems
from planner.core.limit import Limit
from planner.core.roster import roster_on
from planner.core.rules import rule_limits
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.splitting import parts_that_fit
from planner.core.team import Team

Value = TypeVar("Value")


@dataclass(frozen=True)
class Done:
    """Reviews that have been made, and that no plan can change. Each array is (reviews,)."""

    cases: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    analysts: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    minutes: Floats = field(default_factory=lambda: np.zeros(0))

    def use_of(self, limit: Limit) -> float:
        use = limit.use(self.cases, self.analysts, self.minutes) if len(self.cases) else 0.0
        return use + limit.booked


@dataclass(frozen=True)
class Queued:
    """Where an earlier plan put the reviews that are still open."""

    analyst_of: Ints
    """(cases,) NOBODY where the case was in no queue, or its analyst has left."""
    stability: float
    """The share of the open work's saving that may be given up to leave them in place."""


@dataclass(frozen=True)
class Problem:
    """One day's decision, as a policy is given it. It holds no labels and no later arrivals.

    An array of shape (cases,) is in the order of `table`.
    """

    cases: Cases
    """Those that are open, in order of id: their `ids`, `score` and `dates`."""
    scenario: Scenario
    """With every override applied."""
    day: date | None
    """None where the cases have no dates."""
    probability: Floats
    """(cases,) That each is positive."""
    costs: CostTable
    """Each case's `miss`, `review`, `false_alarm`, `effectiveness` and `false_block`."""
    team: Team
    """The roster, and how each analyst would handle each case."""
    may_block: Bools
    """(cases,), or (1,) for all."""
    limits: tuple[Limit, ...]
    """Capacity and rules, on the whole day, done work included."""
    done: Done = field(default_factory=Done)
    """The reviews that are made already. A plan must keep them."""
    queued: Queued | None = None
    """Where an earlier plan put the reviews that are still open."""
    aging: Aging | None = None
    """Where the scenario has a backlog."""
    postponed: Bools | None = None
    """Mandatory cases that do not fit today and can wait. The limits do not demand them."""
    room_for_mandates: Ints | None = None
    """(cases,) An analyst for each mandatory case that is not postponed, within every limit."""
    waiting_value: Floats | None = None
    """What each case is expected to save on a later day if it is passed today."""
    outlook: Callable[[], Floats] | None = None
    """Forecasts `waiting_value`. That is slow, so it is left to the policies that need it."""
    part_of: Ints | None = None
    """Each case's part, from 1 up, where its bundle fits nobody. None: every bundle is whole."""
    escalated: Bools | None = None
    """The cases that were handed on to a role. Only that role handles them, and it must."""
    handed_on: HandedOn | None = None
    """Today's reviews that ended in an escalation."""
    escalation_cost: Floats | float = 0.0
    """(cases,) Of the reviews that handed each on. Borne when the case is closed or expires."""

    @classmethod
    def of(
        cls,
        cases: Cases,
        scenario: Scenario,
        probability: Forecast,
        day: date | None = None,
        absent: Collection[str] = (),
        escalations: Escalations | None = None,
    ) -> Self:
        scope = Scope(cases, scenario)
        roster = roster_on(day, scenario, absent)
        costs = CostTable.of(scenario, scope, classes_in(probability))
        aging = Aging.of(scenario.backlog, scope, day) if scenario.backlog else None
        problem = cls(
            cases,
            scenario,
            day,
            probability=np.broadcast_to(chance_of_any(probability), len(cases)),
            costs=costs.decayed(aging.share_left()) if aging else costs,
            team=Team.of(roster, scenario, scope),
            may_block=np.zeros(1, dtype=bool)
            if scenario.auto_block is None
            else scope.condition(scenario.auto_block, "auto_block"),
            limits=(*roster.limits(len(cases)), *rule_limits(scenario, scope)),
            aging=aging,
        )
        return with_escalation(problem, scope, escalations).with_bundles_that_fit()

    def __len__(self) -> int:
        return len(self.cases)

    def __getstate__(self) -> dict[str, Any]:
        """What `once` has kept may hold closures, which do not pickle."""
        return {name: value for name, value in vars(self).items() if name != "_computed"}

    @property
    def table(self) -> pd.DataFrame:
        """The open cases with the columns of their file, numbered from 0. It has no labels."""
        return self.cases.own_cells.reset_index(drop=True)

    @property
    def analysts(self) -> list[str]:
        """Everyone on the roster, on shift or not. A `Plan` names each by their position here."""
        return self.team.roster.names

    @property
    def forecast(self) -> Forecast:
        """`probability`, or (cases, classes) that of each class, in order of name."""
        return self.costs.forecast(self.probability)

    def looking_ahead(self) -> Self:
        """With the value of waiting, where there is a backlog."""
        if self.outlook is None:
            return self
        return replace(self, waiting_value=self.outlook(), outlook=None)

    def once(self, compute: Callable[[Self], Value]) -> Value:
        """`compute(self)`, kept for the next caller, since many policies may meet one problem."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return self._computed[compute]

    @cached_property
    def _computed(self) -> dict[object, Any]:
        return {}

    @property
    def mandates(self) -> list[Limit]:
        """The rows of the `review: all` rules, and that of the escalated cases."""
        names = {rule.name for rule in self.scenario.rules if rule.review == "all"}
        if self.escalated is not None:
            names.add(ESCALATED)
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
        if self.scenario.bundle is None:
            return WorkItems(len(self))
        apart = self.forbidden | (self.escalated is not None and self.escalated)
        apart[self.done.cases] = True
        return Bundles.by(self.bundle_keys, apart, self.part_of)

    @property
    def bundle_keys(self) -> pd.Categorical:
        assert self.scenario.bundle is not None
        return cast(pd.Categorical, self.cases.columns[Column(self.scenario.bundle.by, "key")])

    @property
    def parts(self) -> Ints:
        """`part_of`, with every case WHOLE where that is None."""
        return np.broadcast_to(WHOLE, len(self)) if self.part_of is None else self.part_of

    @property
    def oversize(self) -> Bools:
        """The cases of the bundles that were split because they fit nobody."""
        return self.parts > WHOLE

    def with_bundles_that_fit(self) -> Self:
        """Split each bundle or part that nobody has room for. Call it when room shrinks."""
        part_of = parts_that_fit(self)
        return self if part_of is None else replace(self, part_of=part_of)

    def split_like(self, others: Iterable["Problem"]) -> Self:
        """Also cut wherever the same bundles are cut under other scenarios, so plans transfer."""
        problem = self
        for other in others:
            own, theirs = self.scenario.bundle, other.scenario.bundle
            if own and theirs and own.by == theirs.by and other.oversize.any():
                pairs = problem.parts * (other.parts.max() + 1) + np.maximum(other.parts, WHOLE)
                part_of = np.where(pairs == WHOLE, WHOLE, pd.factorize(pairs)[0] + 1)
                problem = replace(problem, part_of=part_of)
        return problem

    def sampling_alone(self, cases: Bools) -> Self:
        """With these cases taken out of their bundles."""
        if not cases.any():
            return self
        return replace(self, part_of=np.where(cases, SAMPLED_ALONE, self.parts))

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

    def wanted(self, alerts: Bools | None) -> Bools:
        """These and the mandatory cases, but for those whose review a rule forbids."""
        wanted = self.required
        for more in alerts, self.postponed:
            wanted = wanted if more is None else wanted | more
        return wanted & ~self.forbidden

    @cached_property
    def effort(self) -> Grid:
        """Each case's handling minutes at speed 1, less what it saves by being in a bundle."""
        if isinstance(self.items, Bundles) and self.scenario.bundle:
            return self.items.shared_effort(self.team.effort, self.scenario.bundle.extra_minutes)
        return self.team.effort

    def minutes(self, analysts: Ints, cases: Ints) -> Floats:
        """How long reviews would take. Both arguments hold positions, and broadcast together."""
        return self.effort.at(analysts, cases) / self.team.speed[analysts]

    def review_saving(self, analysts: Ints, cases: Ints) -> Saving:
        """What reviews would save if the case is positive, and if not. Arguments as `minutes`."""
        return self.costs.of_review(cases, self.team.reviewer(analysts, cases))

    @cached_property
    def unreviewed_saving(self) -> Floats:
        """Of the better of passing and blocking. (1,) where no case may be blocked."""
        if not self.may_block.any():
            return np.zeros(1)
        return self.costs.unreviewed(self.probability, self.may_block)
