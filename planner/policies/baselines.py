"""The simple policies beside a plan that was not free to choose everything."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Done, Problem
from planner.policies.optimal import Optimum
from planner.policies.simple import baselines_on


def baselines_beside(optimum: Optimum) -> tuple[dict[str, Evaluation], list[str]]:
    """Each with the plan's audit, and the names of those that were held to its queues too.

    A steady plan pays to leave queued reviews in place, and its bound is on plans that do. A
    policy that is ahead only because it moves them is worked again with them left in place.
    """
    best = optimum.evaluation
    baselines = _worked(optimum, lambda problem: problem)
    if best.problem.queued is None:
        return baselines, []
    ahead = [name for name, baseline in baselines.items() if _is_ahead(baseline, best)]
    staying = _staying(best)
    if not ahead or len(staying.cases) == len(best.problem.done.cases):
        return baselines, []
    held = _worked(optimum, lambda problem: replace(problem, done=staying))
    # Without the time to work one again, there is no fair figure for it.
    fair = {name: held.get(name) if name in ahead else made for name, made in baselines.items()}
    kept = {name: made for name, made in fair.items() if made is not None}
    return kept, [name for name in ahead if name in held]


@dataclass(frozen=True)
class _SameAudit:
    audited: Evaluation

    @cached_property
    def rest(self) -> Problem:
        """What a rule is left to decide."""
        if (sample := self.audited.plan.sample) is None:
            return self.audited.problem
        rest = sample.rest
        assert rest is not None, "A saved run does not keep its reserve."
        # The sample is settled, so a rule chooses among the items that hold none of it.
        undrawn = rest.items.all_of(~sample.drawn)
        handles = replace(rest.team.handles, rows=rest.team.handles.rows & undrawn)
        return replace(rest, team=replace(rest.team, handles=handles))

    def added_to(self, plan: Plan) -> Evaluation:
        own = self.audited.plan
        if own.sample is not None:
            drawn = own.sample.drawn
            plan = Plan(np.where(drawn, own.analyst_of, plan.analyst_of), plan.blocked & ~drawn)
        return Evaluation(self.audited.problem, plan)


def _worked(optimum: Optimum, prepare: Callable[[Problem], Problem]) -> dict[str, Evaluation]:
    audit = _SameAudit(optimum.evaluation)
    plans = baselines_on(prepare(audit.rest), optimum.due)
    return {name: audit.added_to(made.plan) for name, made in plans.items()}


def _is_ahead(baseline: Evaluation, best: Evaluation) -> bool:
    return not baseline.lags(best) and baseline.objective > best.objective


def _staying(best: Evaluation) -> Done:
    """The done reviews, and the queued ones that the plan leaves in place, with their bundles."""
    problem, plan = best.problem, best.plan
    assert problem.queued is not None
    moved = ~plan.is_reviewed | (plan.analyst_of != problem.queued.analyst_of)
    stays = ~problem.items.all_of(moved)
    if plan.sample is not None:
        stays &= ~plan.sample.drawn
    stays[problem.done.cases] = True
    reviews = stays[best.reviewed]
    return Done(best.reviewed[reviews], best.analysts[reviews], best.minutes[reviews])
