"""Does a queue from elsewhere keep the limits, and what does it give up?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from planner.commands.check.assignment import assigned
from planner.commands.check.result import CheckResult, Violation, about_cases
from planner.commands.check.timed import judged
from planner.commands.figures import DayFacts
from planner.commands.plan.study import plan_day
from planner.commands.plan.timed import TimedRun, plan_timed
from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.plan import ACTIONS, Plan
from planner.core.problem import Problem
from planner.core.reported import Listing
from planner.policies.audit import sampled_singly
from planner.policies.simple import best_gain
from planner.replay.day import Day
from planner.runs import loads
from planner.solver.model import Settings


def check_queue(day: Day, listing: Listing, settings: Settings) -> CheckResult:
    run = (plan_timed if day.scenario.deadline else plan_day)(day, settings)
    problem, best = run.problem, run.evaluation
    if isinstance(run, TimedRun):
        given, unplaced, settled, violations = judged(run, listing, settings)
    else:
        (given, unplaced, settled), violations = _evaluated(best, listing, settings), []
    violations += _violations(given, unplaced, settled)
    is_open = not (violations or settled)
    return CheckResult(
        **vars(DayFacts.of(day)),
        scenario=day.scenario,
        verdict="not_proven" if is_open else "infeasible" if violations else "feasible",
        feasible=None if is_open else not violations,
        not_proven=0 if settled else len(unplaced),
        faults=violations,
        cases=len(problem),
        unlisted=len(problem) - len(listing.cases),
        reviews=len(given.reviewed),
        blocked=int(given.plan.blocked.sum()),
        expected_cost=given.expected_cost,
        expected_saving=given.expected_saving,
        optimal_saving=best.expected_saving,
        optimal_shortfall=int(best.shortfall),
        saving_bound=run.optimum.bound,
        gives_up=best.objective - given.objective,
        loads=loads.analyst_rows(given, problem.items.spread(best_gain(problem) > 0)),
        limit_uses=loads.limit_rows(given, uses=_uses(given, unplaced)),
        differences=_differences(given, best),
        seconds={"solve": run.seconds},
    )


def _evaluated(
    best: Evaluation, listing: Listing, settings: Settings
) -> tuple[Evaluation, Ints, bool]:
    """The queue as a plan, the reviews that found no analyst, and whether that is final."""
    reviews = listing.where(listing.actions == ACTIONS.index("review"))
    named, listed = np.full(len(best.problem), NOBODY), np.zeros(len(best.problem), dtype=bool)
    named[reviews.cases] = reviews.analysts if len(best.problem.team) > 1 else 0
    listed[reviews.cases] = True
    problem = _with_its_own_sample(best, listed, named)
    unnamed = listed & (named == NOBODY)
    analyst_of, settled = assigned(problem, named, unnamed, best.plan.analyst_of, settings)
    # A queue lists only reviews. The cases that it leaves out take their best unreviewed action.
    blocked = ~listed & (problem.unreviewed_saving > 0)
    blocked[listing.cases] = listing.actions == ACTIONS.index("block")
    given = Evaluation(_split_as(problem, analyst_of), Plan(analyst_of, blocked))
    return given, np.flatnonzero(listed & (analyst_of == NOBODY)), settled


def _split_as(problem: Problem, analyst_of: Ints) -> Problem:
    """A queue may cut a bundle that fits nobody in its own way."""
    if not problem.oversize.any():
        return problem
    part_of = np.where(problem.oversize, analyst_of - NOBODY + 1, problem.parts)
    return replace(problem, part_of=part_of)


def _with_its_own_sample(best: Evaluation, listed: Bools, named: Ints) -> Problem:
    """An audit may draw a case without its bundle, and the queue's draw need not be the plan's."""
    if (sample := best.plan.sample) is None:
        return best.problem
    assert sample.rest is not None
    problem = replace(best.problem, part_of=sample.rest.part_of)
    items = problem.items
    together = items.all_of(listed & (named == items.spread(items.combine(np.maximum, named))))
    return problem.sampling_alone(listed & ~together & sampled_singly(problem))


def _violations(given: Evaluation, unplaced: Ints, settled: bool) -> Iterator[Violation]:
    uses = _uses(given, unplaced)
    for limit, use in uses:
        if use > limit.allowed:
            message = (
                f"{limit.name}: {use:.10g} {limit.unit}, over the limit of {limit.upper:.10g}."
            )
            yield Violation(limit.kind, limit.name, use - limit.upper, message)
    for limit, use in uses:
        if lacking := limit.shortfall(use):
            message = f"{limit.name}: {use:,.0f} reviewed, of the {limit.lower:,.0f} required."
            yield Violation("rule", limit.name, lacking, message)
    faults = {
        "handles": (given.unqualified, "With an analyst who is off or does not handle them"),
        "auto_block": (given.wrongly_blocked, "Blocked where auto_block does not allow it"),
        "bundle": (given.in_split_bundles, "In a bundle that is split"),
        "unassigned": (
            unplaced if settled else unplaced[:0],
            "The reviews cannot all fit. Left without an analyst",
        ),
    }
    if given.plan.schedule is not None:
        del faults["handles"]  # Who is in depends on the hour, so the check of the times has it.
    for name, (cases, what) in faults.items():
        if len(cases):
            yield about_cases(name, what, given.problem.cases.ids[cases].tolist())


def _uses(given: Evaluation, unplaced: Ints) -> list[tuple[Limit, float]]:
    """A rule counts every listed review, whether or not an analyst was found for it."""
    return [
        (limit, use + float(cast(Bools, limit.counts)[unplaced].sum()))
        if limit.kind == "rule"
        else (limit, use)
        for limit, use in given.uses
    ]


def _differences(given: Evaluation, best: Evaluation) -> pd.DataFrame:
    """The cases that the best plan acts on otherwise, costliest first."""
    cases = np.flatnonzero(given.plan.actions != best.plan.actions)
    change = best.expected_savings[cases] - given.expected_savings[cases]
    order = np.argsort(-change, kind="stable")
    cases, actions = cases[order], np.array(ACTIONS)
    return pd.DataFrame(
        {
            given.problem.cases.id_column: given.problem.cases.ids[cases],
            "action": actions[given.plan.actions[cases]],
            "best_action": actions[best.plan.actions[cases]],
            "saving_if_changed": change[order],
        }
    )
