"""What a plan saves and uses. Every figure that a user sees about a plan comes from here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.classes import ByClass
from planner.core.costs import CostTable, Saving
from planner.core.limit import Limit, uses_of
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.scope import Scope
from planner.core.times import day_number
from planner.core.work import required_work


@dataclass(frozen=True)
class Evaluation:
    """What a plan comes to, worked out from the costs and limits apart from any search."""

    problem: Problem
    """The day that it is judged on."""
    plan: Plan
    """The decisions that are judged."""
    work_floor: Limit | None = None
    """Where `review: all` could not be met, the required work that was asked for in its place."""

    @cached_property
    def reviewed(self) -> Ints:
        """The positions of the cases that are reviewed."""
        return np.flatnonzero(self.plan.is_reviewed)

    @cached_property
    def analysts(self) -> Ints:
        """Of each review."""
        return self.plan.analyst_of[self.reviewed]

    @cached_property
    def minutes(self) -> Floats:
        """Of each review. A done one counts the time that it took."""
        minutes = self.problem.minutes(self.analysts, self.reviewed)
        if (schedule := self.plan.schedule) is not None:
            timed = schedule.minutes[self.reviewed]
            minutes = np.where(np.isnan(timed), minutes, timed)
        done = self.problem.done
        minutes[np.searchsorted(self.reviewed, done.cases)] = done.minutes
        return minutes

    @cached_property
    def minutes_by_case(self) -> Floats:
        minutes = np.zeros(len(self.problem))
        minutes[self.reviewed] = self.minutes
        return minutes

    def savings(self, positive: Floats) -> Floats:
        """Each case's saving: expected given probabilities, and realised given labels.

        An unknown label gives NaN, unless the case is passed, which saves nothing either way.
        """
        savings = self._of_actions(positive)
        if len(expired := self.expired):
            savings[expired] += self.expiring(expired).weighted(positive[expired])
        return savings

    def _of_actions(self, positive: Floats) -> Floats:
        problem, blocked = self.problem, np.flatnonzero(self.plan.blocked)
        savings = np.zeros(len(problem))
        review = problem.review_saving(self.analysts, self.reviewed)
        savings[self.reviewed] = review.weighted(positive[self.reviewed])
        savings[blocked] = problem.costs.of_block(blocked).weighted(positive[blocked])
        return savings

    @property
    def expired(self) -> Ints:
        """Under a deadline, the cases that are held and not reviewed."""
        if (schedule := self.plan.schedule) is None:
            return self.reviewed[:0]
        return np.flatnonzero(schedule.expired & ~self.plan.is_reviewed)

    def expiring(self, cases: Ints) -> Saving:
        """What it saves to hold these cases in vain, which is never above zero."""
        problem = self.problem
        expiry = np.broadcast_to(problem.escalation_cost, len(problem))[cases]
        if (formula := problem.scenario.costs.expiry) is not None:
            scope = Scope(problem.cases, problem.scenario)
            expiry += pick(scope.number(formula, "costs.expiry"), cases)
        return problem.costs.of_expiry(cases, expiry)

    @cached_property
    def payoffs(self) -> Saving:
        """What each review or block saves, whichever way the case turns out.

        The cost of an expiry is left out, because a log has it as an event of its own.
        """
        count = len(self.problem)
        return Saving(self._of_actions(np.ones(count)), self._of_actions(np.zeros(count)))

    def by_class(self, cases: Ints) -> ByClass:
        """How the payoff of each of these cases depends on its class."""

        def if_positive(costs: CostTable) -> Floats:
            under = Evaluation(replace(self.problem, costs=costs), self.plan)
            return under.savings(np.ones(len(self.problem)))[cases]

        return self.problem.costs.by_class(cases, if_positive)

    @cached_property
    def expected_savings(self) -> Floats:
        """(cases,) What each action is expected to save, against passing the case."""
        return self.savings(self.problem.probability)

    @cached_property
    def expected_saving(self) -> float:
        """Against passing every case."""
        return float(self.expected_savings.sum())

    @property
    def cost_of_passing(self) -> float:
        return float((self.problem.probability * self.problem.costs.miss).sum())

    @property
    def expected_cost(self) -> float:
        """Of the misses, reviews and false alarms together."""
        return self.cost_of_passing - self.expected_saving

    @cached_property
    def objective(self) -> float:
        """The expected saving, plus what the cases that wait are expected to save later."""
        if (waiting := self.problem.waiting_value) is None:
            return self.expected_saving
        return self.expected_saving + float(waiting[~self.plan.is_reviewed].sum())

    @cached_property
    def uses(self) -> list[tuple[Limit, float]]:
        limits = self.problem.limits
        reviews = self.reviewed, self.analysts, self.minutes
        uses = uses_of(limits, *reviews)
        if (schedule := self.plan.schedule) is not None and self.problem.day:
            # A review meets a demand whenever it is made, but uses the room of its shift's day.
            today = schedule.day[self.reviewed] == day_number(self.problem.day)
            own = uses_of(limits, self.reviewed[today], self.analysts[today], self.minutes[today])
            uses = [
                whole
                if limit.kind == "rule" and not limit.upper
                else max(use, min(whole, limit.lower))
                for limit, use, whole in zip(limits, own, uses, strict=True)
            ]
        return [(limit, use + limit.booked) for limit, use in zip(limits, uses, strict=True)]

    @cached_property
    def shortfall(self) -> float:
        """Reviews that rules demand and the plan lacks, summed over the rules."""
        return self._short_of(self.problem.limits)

    @cached_property
    def quota_shortfall(self) -> float:
        """The part of `shortfall` that is under `at_least` rules."""
        return self.shortfall - self._short_of(self.problem.mandates)

    @property
    def work_given_up(self) -> float:
        """The share of the required work that the plan was not held to. It compares teams."""
        if self.shortfall == self.quota_shortfall:
            return 0.0
        held_to = self.work_floor.lower if self.work_floor else 0.0
        return 1 - held_to / float(required_work(self.problem).sum())

    def _short_of(self, limits: Iterable[Limit]) -> float:
        return sum(
            limit.shortfall(limit.use(self.reviewed, self.analysts, self.minutes))
            for limit in limits
            if limit.lower
        )

    @property
    def exceeded(self) -> list[tuple[Limit, float]]:
        """Done work may have overrun a limit. Then only a plan that adds to it is at fault."""
        over = [(limit, use) for limit, use in self.uses if use > limit.allowed]
        return [(limit, use) for limit, use in over if use > self.problem.done.use_of(limit)]

    @property
    def unqualified(self) -> Ints:
        """Open cases given to an analyst who does not handle them or is not on shift."""
        handled = self.problem.team.handles.at(self.analysts, self.reviewed)
        wrong = self.reviewed[~np.broadcast_to(handled, self.reviewed.shape)]
        return wrong[~np.isin(wrong, self.problem.done.cases)]

    @property
    def wrongly_blocked(self) -> Ints:
        return np.flatnonzero(self.plan.blocked & ~self.problem.may_block)

    @property
    def in_split_bundles(self) -> Ints:
        items, analyst_of = self.problem.items, self.plan.analyst_of
        split = items.combine(np.minimum, analyst_of) != items.combine(np.maximum, analyst_of)
        return np.flatnonzero(items.spread(split))

    @property
    def fits(self) -> bool:
        """Whether the team can work the plan. It may still fall short of a rule."""
        return self.fault is None

    @property
    def fault(self) -> str | None:
        """Why the team cannot work the plan, in words that follow "the plan"."""
        for limit, use in self.exceeded:
            return f"uses {use:,.6g} against the limit of {limit.upper:,.6g} on {limit.name}"
        faults = {
            "gives cases to analysts who do not handle them": self.unqualified,
            "blocks cases that may not be blocked": self.wrongly_blocked,
            "splits bundles": self.in_split_bundles,
        }
        return next((fault for fault, cases in faults.items() if len(cases)), None)

    @property
    def analyst_of_item(self) -> Ints:
        """The open work, by item."""
        analyst_of = self.plan.analyst_of.copy()
        analyst_of[self.problem.done.cases] = NOBODY
        return self.problem.items.combine(np.maximum, analyst_of)

    def distance(self, best: "Evaluation") -> tuple[float, ...]:
        """How far the plan is from the rules, by the measure of `best`. Less is closer.

        Required work comes first, and more than the floor counts for nothing unless it meets
        every rule.
        """
        if (floor := best.work_floor) is None:
            return (self.shortfall,)
        work = cast(Ints, floor.counts)[self.reviewed].sum()
        return floor.shortfall(float(work)), self.quota_shortfall, self.shortfall > 0

    def lags(self, best: "Evaluation") -> bool:
        """Whether the plan is further from the rules than `best`."""
        return self.distance(best) > best.distance(best)

    def beats(self, best: "Evaluation") -> bool:
        """Closeness to the rules comes first, then the objective."""
        return (self.distance(best), -self.objective) < (best.distance(best), -best.objective)

    @cached_property
    def wanted(self) -> Bools:
        """The policy's alerts and the required cases, but for those whose review a rule forbids."""
        return self.problem.wanted(self.plan.alerts)

    def overflow(self, alerts: Bools) -> int:
        """How many alerts are left unreviewed, though no rule forbids their review."""
        return int(np.count_nonzero(alerts & ~self.plan.is_reviewed & ~self.problem.forbidden))
