"""One scenario's decisions, unchanged, judged under another scenario."""

from collections.abc import Iterable, Sequence

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.optimal import Optimum


def positions_in(problem: Problem, names: Sequence[str]) -> Ints:
    """Where each analyst stands in a problem's roster, and NOBODY for one who is not in it.

    A scenario that names no analysts does not mind who reviews.
    """
    if not problem.scenario.analysts:
        return np.zeros(len(names), dtype=np.intp)
    position = {name: place for place, name in enumerate(problem.team.roster.names)}
    return np.array([position.get(name, NOBODY) for name in names], dtype=np.intp)


def transferred(made: Evaluation, problem: Problem) -> Evaluation | None:
    """None where the plan gives work to someone whom the problem's roster lacks."""
    analysts = positions_in(problem, made.problem.team.roster.names)[made.analysts]
    if (analysts == NOBODY).any():
        return None
    analyst_of = made.plan.analyst_of.copy()
    analyst_of[made.reviewed] = analysts
    return Evaluation(problem, Plan(analyst_of, made.plan.blocked))


def misfit(tried: Evaluation | None, best: Evaluation) -> str | None:
    """Why a transferred plan does not fit, if it does not. `best` is the problem's own plan."""
    if tried is None:
        return "gives work to analysts who are not on this roster"
    if tried.fits and tried.lags(best):
        unmet = ", ".join(limit.name for limit, use in tried.uses if limit.shortfall(use))
        return f"falls {tried.shortfall:,.0f} short of the rules ({unmet})"
    return tried.fault


def fitting(made: Evaluation, best: Evaluation) -> Evaluation | None:
    """A plan under the problem for which `best` was made. None where it does not fit."""
    tried = transferred(made, best.problem)
    return None if misfit(tried, best) else tried


def no_worse_than(optimum: Optimum, others: Iterable[Evaluation]) -> Optimum:
    """Within the gap, reviews chosen for another scenario can be ahead. Then take those."""
    best = optimum.evaluation
    return optimum.no_worse_than(
        Evaluation(best.problem, Plan.reviewing(best.problem, tried.analyst_of_item))
        for other in others
        if (tried := fitting(other, best))
    )
