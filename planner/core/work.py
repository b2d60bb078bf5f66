"""Required work: what plans are measured by where `review: all` cannot be met."""

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.core.problem import Problem

_STEPS_A_MINUTE = 600
"""The solver needs whole numbers. Seconds and hundredths of a minute are whole in this unit."""


def required_work(problem: Problem) -> Ints:
    """(items,) The work that `review: all` rules still demand, however many ask for an item.

    It is the item's time where some limit is on minutes, and otherwise its required cases.
    An item that takes no time counts for one step, as it is required all the same.
    """
    required = problem.counted_by(problem.mandates)
    required[problem.done.cases] = False
    cases = problem.items.combine(np.add, required.astype(np.intp))
    if not _has_minute_limit(problem):
        return cases
    steps = np.rint(_quickest(problem) * _STEPS_A_MINUTE).astype(np.intp)
    return np.maximum(steps, 1) * (cases > 0)


def on_cases(problem: Problem, work: Ints) -> Ints:
    """(cases,) Each item's work on one of its required cases, to outlast a change of bundles."""
    required = np.flatnonzero(problem.counted_by(problem.mandates))
    items, first = np.unique(problem.items.of_cases(required), return_index=True)
    by_case = np.zeros(len(problem), dtype=np.intp)
    by_case[required[first]] = work[items]
    return by_case


def _has_minute_limit(problem: Problem) -> bool:
    """Whether minutes limit the team, or anyone who is on shift."""
    shifts = problem.team.roster.shifts
    return any(
        limit.unit == "minutes" and (limit.analyst is None or shifts[limit.analyst].present)
        for limit in problem.limits
    )


def _quickest(problem: Problem) -> Floats:
    """(items,) or (1,) The least minutes at speed 1 among the analysts who handle each item.

    Were it the reviewer's own time, a plan would earn credit for choosing the slowest.
    """
    items, effort, handles = problem.items, problem.effort, problem.team.handles
    minutes = items.combine(np.add, effort.rows)
    able = items.combine(np.logical_and, handles.rows)
    least: Floats = minutes.max(axis=0)
    for times, skills in set(zip(effort.row_of.tolist(), handles.row_of.tolist(), strict=True)):
        least = np.where(able[skills], np.minimum(least, minutes[times]), least)
    return least
