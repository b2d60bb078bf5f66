"""An experiment's holdout: a random share of the planned reviews is not made.

The plan is made first and nothing takes the freed time, so that the reviews that are left out and
those that are made differ by chance alone.
"""

from dataclasses import replace

import numpy as np

from planner.core.arrays import EVERY, NOBODY, Bools
from planner.core.cases import Cases, Column
from planner.core.evaluation import Evaluation
from planner.core.plan import Schedule, Withheld
from planner.core.randomisation import held_out, holdout_on
from planner.core.scenario import Scenario
from planner.policies.optimal import Optimum


def withholding(planned: Optimum, earlier: Withheld | None = None) -> Optimum:
    """Without the reviews that are held out. `earlier` is the draw of the run that is replanned."""
    made = planned.evaluation
    problem, plan = made.problem, made.plan
    if not holdout_on(problem.day, problem.scenario):
        return planned
    free = ~_protected(made, earlier)
    entered, drawn = plan.is_reviewed & free, np.zeros(len(problem), dtype=bool)
    entered[problem.done.cases] = False
    keys = draw_keys(problem.cases, problem.scenario, entered)
    drawn[entered] = held_out(keys, problem.day, problem.scenario)
    if earlier is not None:
        entered, drawn = entered | earlier.entered, drawn | earlier.held_out
    is_open = np.ones(len(problem), dtype=bool)
    is_open[problem.done.cases] = False
    # A rule may have come to require a case since it was held out.
    entered &= ~(drawn & is_open & ~free)
    drawn &= entered
    left_out = drawn & is_open
    sample = plan.sample and replace(plan.sample, inclusion=plan.sample.inclusion * ~left_out)
    if plan.schedule is not None:
        times = (np.where(left_out, np.nan, of) for of in plan.schedule[:4])
        plan = replace(plan, schedule=Schedule._make([*times, *plan.schedule[4:]]))
    plan = replace(
        plan,
        analyst_of=np.where(left_out, NOBODY, plan.analyst_of),
        blocked=plan.blocked & ~left_out,
        sample=sample,
        withheld=Withheld(entered, drawn),
    )
    if problem.waiting_value is not None:
        problem = replace(problem, waiting_value=problem.waiting_value * ~left_out)
    rest = replace(made, problem=problem, plan=plan)
    return replace(
        planned,
        evaluation=rest,
        bound=planned.bound + (rest.objective - made.objective),
        given=(*planned.given, "the holdout"),
    )


def draw_keys(cases: Cases, scenario: Scenario, entered: Bools | slice = EVERY) -> list[str]:
    """What each case is drawn by: its bundle's key, or else its id."""
    ids = cases.ids[entered].tolist()
    if scenario.bundle is None:
        return ids
    keys = cases.columns[Column(scenario.bundle.by, "key")][entered]
    return [
        key if isinstance(key, str) and key else own for key, own in zip(keys, ids, strict=True)
    ]


def _protected(made: Evaluation, earlier: Withheld | None) -> Bools:
    """The audit's sample, and the reviews that a rule needs. A minimum keeps its best ones."""
    problem, plan = made.problem, made.plan
    needed = problem.required.copy()
    needed |= problem.postponed is not None and problem.postponed
    needed |= problem.escalated is not None and problem.escalated
    needed |= plan.sample is not None and plan.sample.drawn
    best_first = made.reviewed[np.argsort(-made.expected_savings[made.reviewed], kind="stable")]
    if earlier is not None:
        best_first = best_first[~earlier.held_out[best_first]]
    for rule in problem.limits:
        if rule.lower:
            needed[best_first[problem.counted_by([rule])[best_first]][: int(rule.lower)]] = True
    return ~problem.items.all_of(~needed)
