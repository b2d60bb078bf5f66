"""Does a queue from elsewhere keep the limits, and what does it give up?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Ints
from planner.core.evaluation import Evaluation
from planner.core.findings import Findings, Summary
from planner.core.limit import Limit
from planner.core.plan import ACTIONS, Plan
from planner.core.problem import Done, Problem
from planner.core.reported import Listing
from planner.policies.modelling import as_model
from planner.solver.model import Settings
from planner.solver.solve import solve
from planner.studies.day import Day
from planner.studies.plan import loads, plan_day

_IDS_LISTED = 5


def check_queue(day: Day, listing: Listing, settings: Settings) -> Findings:
    run = plan_day(day, settings)
    problem, best = run.problem, run.evaluation
    plan, unplaced = _as_plan(problem, listing, settings)
    given = Evaluation(problem, plan)
    violations = list(_violations(given, unplaced))
    analysts = loads.analyst_rows(given, problem.items.spread(run.policies.best_gains[0] > 0))
    limits = loads.limit_rows(given)
    summary = {
        "feasible": not violations,
        "violations": violations,
        "cases": len(problem),
        "unlisted": len(problem) - len(listing.cases),
        "reviews": len(given.reviewed),
        "blocked": int(plan.blocked.sum()),
        "expected_cost": given.expected_cost,
        "expected_saving": given.expected_saving,
        "optimal_saving": best.expected_saving,
        "optimal_shortfall": int(best.shortfall),
        "saving_bound": run.optimum.bound,
        "gives_up": best.objective - given.objective,
        "analysts": analysts,
        "limits": limits,
        "seconds": {"solve": run.seconds},
        **day.summary(),
    }
    tables = {
        "violations": pd.DataFrame(violations, columns=["kind", "name", "amount", "message"]),
        "differences": _differences(given, best),
        "analysts": pd.DataFrame(analysts),
        "limits": pd.DataFrame(limits, columns=loads.LIMIT_COLUMNS),
    }
    return Findings(summary, tables)


def _as_plan(problem: Problem, listing: Listing, settings: Settings) -> tuple[Plan, Ints]:
    """The plan, and the reviews that name no analyst and fit with none."""
    reviews = listing.where(listing.actions == ACTIONS.index("review"))
    analyst_of = np.full(len(problem), NOBODY)
    analyst_of[reviews.cases] = reviews.analysts if len(problem.team) > 1 else 0
    unnamed = reviews.cases[analyst_of[reviews.cases] == NOBODY]
    if len(unnamed):
        analyst_of[unnamed] = _best_analysts(problem, analyst_of, unnamed, settings)
    # A queue lists only reviews. The cases that it leaves out take their best unreviewed action.
    blocked = (analyst_of == NOBODY) & (problem.unreviewed_saving > 0)
    blocked[listing.cases] = listing.actions == ACTIONS.index("block")
    return Plan(analyst_of, blocked), unnamed[analyst_of[unnamed] == NOBODY]


def _best_analysts(problem: Problem, analyst_of: Ints, cases: Ints, settings: Settings) -> Ints:
    """Another tool may say only which cases to review. Share them out as well as can be done."""
    wanted = np.zeros(len(problem), dtype=bool)
    wanted[cases] = True
    limits = (
        *(limit for limit in problem.limits if limit.kind == "capacity"),
        Limit("listed", lower=len(cases), counts=wanted, kind="rule"),
        Limit("not listed", upper=0, counts=~wanted, kind="rule"),
    )
    named = np.flatnonzero(analyst_of != NOBODY)
    done = Done(named, analyst_of[named], problem.minutes(analyst_of[named], named))
    rest = replace(problem, limits=limits, done=done)
    # Cut short by Ctrl-C, this would report reviews as having no room when they do.
    shared_out = solve(as_model(rest), replace(settings, interruptible=False))
    return rest.items.spread(shared_out.analyst_of)[cases]


def _violations(given: Evaluation, unplaced: Ints) -> Iterator[Summary]:
    def violation(kind: str, name: str, amount: float, message: str) -> Summary:
        return {"kind": kind, "name": name, "amount": amount, "message": message}

    for limit, use in given.exceeded:
        message = f"{limit.name}: {use:.10g} {limit.unit}, over the limit of {limit.upper:.10g}."
        yield violation(limit.kind, limit.name, use - limit.upper, message)
    for limit, use in given.uses:
        if lacking := limit.shortfall(use):
            message = f"{limit.name}: {use:,.0f} reviewed, of the {limit.lower:,.0f} required."
            yield violation("rule", limit.name, lacking, message)
    faults = {
        "handles": (given.unqualified, "With an analyst who is off or does not handle them"),
        "auto_block": (given.wrongly_blocked, "Blocked where auto_block does not allow it"),
        "bundle": (given.in_split_bundles, "In a bundle that is split"),
        "unassigned": (unplaced, "Listed for review, but no analyst has room"),
    }
    for name, (cases, what) in faults.items():
        if len(cases):
            ids = ", ".join(given.problem.cases.ids[cases[:_IDS_LISTED]])
            more = f" and {len(cases) - _IDS_LISTED:,} more" if len(cases) > _IDS_LISTED else ""
            yield violation("case", name, len(cases), f"{what}: {ids}{more}.")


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
