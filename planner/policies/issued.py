"""Any policy's plan as the day's queue, beside a proven bound on what the best plan saves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Done, Problem
from planner.policies.audit import audited
from planner.policies.optimal import Optimum, optimal
from planner.policies.policy import Policy
from planner.policies.simple import best_gain, in_order
from planner.solver.model import Settings


class _Issued(Optimum):
    """Its evaluation is of a policy's plan. Only its bound and solution come from the solver."""

    def no_worse_than(self, baselines: Iterable[Evaluation]) -> Self:
        """The policy was asked for, so no better plan takes its place."""
        return self


def issued(policy: Policy, problem: Problem, settings: Settings) -> Optimum:
    """The policy's plan, with any audit sample."""
    if (audit := problem.scenario.audit) and audit.share:
        return audited(problem, audit, lambda rest: bounded(policy, rest, settings))
    return bounded(policy, problem, settings)


def bounded(policy: Policy, problem: Problem, settings: Settings) -> Optimum:
    """The policy's plan, with its reviews left with their analysts where they were queued."""
    fresh = Evaluation(problem, policy.decide(problem))
    made = _steadied(fresh)
    # Skipping a rule can save money, so the bound is on plans that may fall as far short.
    as_short = tuple(replace(limit, lower=min(limit.lower, use)) for limit, use in made.uses)
    best = optimal(replace(problem, limits=as_short), settings)
    return _Issued(
        made,
        max(best.bound, made.objective),
        best.solution,
        best.settings,
        given_up=max(0.0, fresh.objective - made.objective),
        due=best.due,
    )


@dataclass(frozen=True)
class EarlierChoice:
    """Stands in for a policy that is not at hand: review what it chose, as far as that fits."""

    plan: Plan
    """Its plan for the same cases."""

    def decide(self, problem: Problem) -> Plan:
        kept, afresh = (
            Evaluation(problem, _reworked(self.plan, problem, in_place))
            for in_place in (True, False)
        )
        return (afresh if afresh.shortfall < kept.shortfall else kept).plan


@dataclass(frozen=True)
class Continued:
    """Where a policy has nothing new to judge, queues that still fit stand and it fills the rest.

    Deciding afresh would reshuffle them, since done work changes how the other cases pack.
    """

    policy: Policy

    def decide(self, problem: Problem) -> Plan:
        assert problem.queued is not None
        is_queued = problem.queued.analyst_of != NOBODY
        staying = _staying(problem, is_queued)
        all_fit = np.count_nonzero(is_queued[staying.cases]) == np.count_nonzero(is_queued)
        return self.policy.decide(replace(problem, done=staying) if all_fit else problem)


def _steadied(fresh: Evaluation) -> Evaluation:
    """The same reviews with their earlier analysts, if they all fit and the loss is allowed."""
    problem = fresh.problem
    if problem.queued is None:
        return fresh
    kept = Evaluation(problem, _reworked(fresh.plan, problem, in_place=True))
    open_work = fresh.objective - fresh.expected_savings[problem.done.cases].sum()
    is_allowed = fresh.objective - kept.objective <= problem.queued.stability * abs(open_work)
    return kept if is_allowed and np.array_equal(kept.reviewed, fresh.reviewed) else fresh


def _reworked(plan: Plan, problem: Problem, in_place: bool) -> Plan:
    """The plan's reviews shared out anew, or with the queued ones `in_place` and the rest anew."""
    wanted = plan.is_reviewed if plan.sample is None else plan.is_reviewed & ~plan.sample.drawn
    priority: Floats = (
        problem.items.spread(best_gain(problem)) if plan.priority is None else plan.priority
    )
    rest = replace(problem, done=_staying(problem, wanted)) if in_place else problem
    combine = rest.items.combine
    made = in_order(
        rest, combine(np.maximum, priority), combine(np.logical_or, wanted), at_a_loss=True
    )
    blocked = np.where(wanted, made.blocked, plan.blocked & ~made.is_reviewed)
    return replace(made, blocked=blocked, alerts=plan.alerts, priority=plan.priority)


def _staying(problem: Problem, wanted: Bools) -> Done:
    """The done reviews, and the wanted ones that their analysts can still make."""
    assert problem.queued is not None
    queued, done = problem.queued.analyst_of, problem.done

    def keeping(cases: Bools) -> Evaluation:
        analyst_of = np.where(cases, queued, NOBODY)
        analyst_of[done.cases] = done.analysts
        return Evaluation(problem, Plan(analyst_of))

    stays = wanted & ~problem.forbidden
    stays[keeping(stays).unqualified] = False
    for limit, _ in keeping(stays).exceeded:
        stays &= False if limit.analyst is None else queued != limit.analyst
    stays[keeping(stays).in_split_bundles] = False
    kept = keeping(stays)
    return Done(kept.reviewed, kept.analysts, kept.minutes)
