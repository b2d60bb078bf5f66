"""A Lagrangian bound: what one team's shadow prices prove about every other team."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import NOBODY, Floats
from planner.policies.modelling import as_model, priced_gain
from planner.policies.optimal import Optimum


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
        model = as_model(problem)
        of_limits: dict[int | None, float] = dict.fromkeys([None, *range(len(model.speed))], 0.0)
        for limit, price in zip(model.limits, prices.tolist(), strict=True):
            if price:
                of_limits[limit.analyst] += price * (limit.upper if price > 0 else limit.lower)
        one_of = {shift.role.name: place for place, shift in enumerate(problem.team.roster.shifts)}
        items, best = np.arange(len(model.ceiling)), np.zeros(len(model.ceiling))
        owner = np.array(
            [NOBODY if each.analyst is None else each.analyst for each in model.limits]
        )
        for analyst in one_of.values():
            own = prices * np.isin(owner, (NOBODY, analyst))
            best = np.maximum(best, priced_gain(model, own, np.array([analyst]), items))
        per_head = [
            of_limits[one_of[role.name]] if role.name in one_of else np.inf
            for role in problem.scenario.analysts
        ]
        return cls(model.base + float(best.sum()) + of_limits[None], np.array(per_head))

    @classmethod
    def mean(cls, days: Sequence[Self]) -> Self:
        fixed, per_head = zip(*days, strict=True)
        return cls(float(np.mean(fixed)), np.mean(per_head, axis=0))

    def at(self, counts: Sequence[int]) -> float:
        staffed = np.flatnonzero(counts)
        return self.fixed + float(self.per_head[staffed] @ np.take(counts, staffed))
