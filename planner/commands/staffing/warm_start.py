"""Start a team's plan from that of a team that differs by a few people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.core.arrays import NOBODY
from planner.core.limit import Limit
from planner.core.problem import Problem
from planner.policies.optimal import Optimum


def handed_over(plans: Sequence[Optimum], problem: Problem) -> Optimum | None:
    """From the nearest team. Those who stay keep their cases, and each role keeps its prices."""
    if not plans:
        return None
    are = _people(problem)
    earlier = min(plans, key=lambda plan: len({*are} ^ {*_people(plan.evaluation.problem)}))
    before, solution = earlier.evaluation.problem, earlier.solution
    were = _people(before)
    place = {person: position for position, person in enumerate(are)}
    # NOBODY is -1, so it picks the last entry.
    moved = np.array([*(place.get(person, NOBODY) for person in were), NOBODY])

    def kind(limit: Limit, people: list[tuple[str, int]]) -> tuple[str, str]:
        return limit.name if limit.analyst is None else people[limit.analyst][0], limit.unit

    price = dict(zip((kind(limit, were) for limit in before.limits), solution.prices, strict=True))
    prices = np.array([price.get(kind(limit, are), 0.0) for limit in problem.limits])
    solution = replace(solution, analyst_of=moved[solution.analyst_of], prices=prices)
    return replace(earlier, solution=solution)


def _people(problem: Problem) -> list[tuple[str, int]]:
    """Each one's role, and number within it. Names would not do: they change with the count.

    A role whose name ends in + is one of its people, on overtime.
    """
    seen: Counter[str] = Counter()
    people = []
    for shift in problem.team.roster.shifts:
        people.append((role := shift.role.name.removesuffix("+"), seen[role]))
        seen[role] += 1
    return people
