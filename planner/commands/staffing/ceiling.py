"""A Lagrangian bound: what one team's shadow prices prove about every other team."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Floats
from planner.policies.modelling import as_model
from planner.policies.optimal import Optimum
from planner.solver.estimate import lagrangian


class LagrangianBound(NamedTuple):
    """No team that meets the rules saves more than `fixed`, and `per_head` for each of its people.

    Any prices give a bound: each case's best gain less the price of its use, plus the price of
    every limit. With one price for all of a role, only the last part depends on the head counts.
    """

    fixed: float
    per_head: Floats
    """(roles,) Infinite for a role that had nobody, and so has no price."""

    @classmethod
    def of(cls, optimum: Optimum) -> Self:
        problem, prices = optimum.evaluation.problem, optimum.solution.prices
        if problem.scenario.escalates:
            # Seniors change what a junior's review saves, so one team's prices bound no other.
            return cls(np.inf, np.zeros(len(problem.scenario.analysts)))
        model, roles = as_model(problem), [shift.role.name for shift in problem.team.roster.shifts]

        kinds = [
            each if each.analyst is None else (roles[each.analyst], each.unit)
            for each in model.limits
        ]
        of_kind = dict(zip(kinds, prices.tolist(), strict=True))
        prices = np.array([of_kind[kind] for kind in kinds])
        on_items, on_limits = lagrangian(model, prices)
        owners = [len(roles) if each.analyst is None else each.analyst for each in model.limits]
        *own, on_team = np.bincount(np.array(owners, np.intp), on_limits, len(roles) + 1).tolist()
        of_role = dict(zip(roles, own, strict=True))
        per_head = [of_role.get(role.name, np.inf) for role in problem.scenario.analysts]
        return cls(model.base + on_items + on_team, np.array(per_head))

    @classmethod
    def mean(cls, days: Sequence[Self]) -> Self:
        fixed, per_head = zip(*days, strict=True)
        return cls(float(np.mean(fixed)), np.mean(per_head, axis=0))


def lowest_at(bounds: Sequence[LagrangianBound], counts: Sequence[int]) -> float:
    if not bounds:
        return np.inf
    staffed, (fixed, per_head) = np.flatnonzero(counts), zip(*bounds, strict=True)
    return float(np.min(fixed + np.array(per_head)[:, staffed] @ np.take(counts, staffed)))
