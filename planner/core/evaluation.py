"""What a plan saves and uses. Every figure that a user sees about a plan comes from here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.costs import Saving
from planner.core.findings import Summary
from planner.core.limit import Limit, uses_of
from planner.core.plan import Plan
from planner.core.problem import Problem


@dataclass(frozen=True)
class Evaluation:
    problem: Problem
    plan: Plan

    @cached_property
    def reviewed(self) -> Ints:
        return np.flatnonzero(self.plan.is_reviewed)

    @cached_property
    def analysts(self) -> Ints:
        """Of each review."""
        return self.plan.analyst_of[self.reviewed]

    @cached_property
    def minutes(self) -> Floats:
        """Of each review. A done one counts the time that it took."""
        minutes = self.problem.minutes(self.analysts, self.reviewed)
        done = self.problem.done
        minutes[np.searchsorted(self.reviewed, done.cases)] = done.minutes
        return minutes

    def savings(self, positive: Floats) -> Floats:
        """Each case's saving: expected given probabilities, and realised given labels.

        An unknown label gives NaN, unless the case is passed, which saves nothing either way.
        """
        problem, blocked = self.problem, np.flatnonzero(self.plan.blocked)
        savings = np.zeros(len(problem))
        review = problem.review_saving(self.analysts, self.reviewed)
        savings[self.reviewed] = review.weighted(positive[self.reviewed])
        savings[blocked] = problem.costs.of_block(blocked).weighted(positive[blocked])
        return savings

    @cached_property
    def payoffs(self) -> Saving:
        """What each case's action saves, whichever way the case turns out."""
        count = len(self.problem)
        return Saving(self.savings(np.ones(count)), self.savings(np.zeros(count)))

    @cached_property
    def expected_savings(self) -> Floats:
        return self.savings(self.problem.probability)

    @cached_property
    def expected_saving(self) -> float:
        return float(self.expected_savings.sum())

    @property
    def cost_of_passing(self) -> float:
        return float((self.problem.probability * self.problem.costs.miss).sum())

    @property
    def expected_cost(self) -> float:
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
        uses = uses_of(limits, self.reviewed, self.analysts, self.minutes)
        return list(zip(limits, uses, strict=True))

    @cached_property
    def shortfall(self) -> float:
        """Reviews that rules demand and the plan lacks, summed over the rules."""
        return sum(
            limit.shortfall(limit.use(self.reviewed, self.analysts, self.minutes))
            for limit in self.problem.limits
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
        misplaced = self.unqualified, self.wrongly_blocked, self.in_split_bundles
        return not (self.exceeded or any(map(len, misplaced)))

    @property
    def analyst_of_item(self) -> Ints:
        """The open work, by item."""
        analyst_of = self.plan.analyst_of.copy()
        analyst_of[self.problem.done.cases] = NOBODY
        return self.problem.items.combine(np.maximum, analyst_of)

    def summary(self) -> Summary:
        """The figures that stand for a plan, under the same keys in every command."""
        return {
            "expected_saving": self.expected_saving,
            "reviews": len(self.reviewed),
            "blocked": int(self.plan.blocked.sum()),
            "shortfall": int(self.shortfall),
        }

    def beats(self, other: "Evaluation") -> bool:
        """Least shortfall comes first, then the objective."""
        return (-self.shortfall, self.objective) > (-other.shortfall, other.objective)

    def overflow(self, alerts: Bools) -> int:
        """How many alerts are left unreviewed, though no rule forbids their review."""
        return int(np.count_nonzero(alerts & ~self.plan.is_reviewed & ~self.problem.forbidden))
