"""The plan whose worst regret over several models is least, with a proven bound.

Under any weights, no plan's worst regret is below the least weighted regret, which one ordinary
solve of the blended model bounds. So the search looks for the hardest weights, keeping each plan
that it meets, and then lets an integer program balance the regrets of the best of them.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.core import defaults
from planner.core.arrays import NOBODY, Floats, Ints
from planner.solver.bounds import assess
from planner.solver.model import CLOSED_GAP, Model, Settings, Solution
from planner.solver.regret.fixing import Part, ReducedCosts
from planner.solver.regret.problem import Candidate, RegretProblem
from planner.solver.regret.program import redecide
from planner.solver.regret.weights import hardest_weights
from planner.solver.solve import solve

_ROUNDS_A_MODEL = 8
_WEIGHTS_SHARE = 0.2
"""Of the gap, what the weights may leave unproven."""
_CLOSEST = 80
"""Items that are decided again together."""
_GROUP = 3
_PATIENCE = 6
"""Rounds without progress."""
_NODES = 500
_PROOF_WORK = 200_000_000
"""Nodes times columns squared, which is a few seconds."""
_FEW_COLUMNS = 400
"""A proof over no more than these is tried even once the gap is met."""
_MANY_COLUMNS = 2_000
"""Past these, even the first node takes seconds, so it needs an explicit time limit."""
_MOST_COLUMNS = 5_000
"""Past these, HiGHS would overrun the deadline."""


@dataclass(frozen=True)
class LeastRegret:
    plan: Candidate
    """It may not fit, where none was found that does."""
    bound: float
    """Proven: no plan that fits has a lower worst regret. Infinite where none fits."""
    cut_short: bool


class _Weighing(NamedTuple):
    bound: float
    weights: Floats
    blend: Model
    solution: Solution


def least_regret(problem: RegretProblem, settings: Settings) -> LeastRegret:
    search = _Search(problem, settings)
    # Each timing leaves out the others' limits on minutes, so each gives a true bound.
    proof = max(map(search.weigh, problem.timings), key=lambda weighing: weighing.bound)
    search.bound = proof.bound
    if len(problem.timings) > 1:
        search.weigh(problem.slowest_timing())
    search.balance(proof)
    return LeastRegret(search.best, min(search.bound, search.best.worst), search.cut_short)


class _Search:
    def __init__(self, problem: RegretProblem, settings: Settings) -> None:
        self.deadline = settings.deadline_from_now()
        self.problem, self.settings = problem, settings
        self.best = problem.measure(
            np.full(len(problem.models[0].ceiling), NOBODY),
            np.zeros(len(problem.block_items), dtype=bool),
        )
        self.bound = -math.inf
        self.cut_short = False

    def weigh(self, timing: Model) -> _Weighing:
        """The weights that prove most under one timing, found by cutting planes."""
        problem, gap = self.problem, max(self.settings.gap, defaults.GAP)
        weights = np.full(len(problem.models), 1 / len(problem.models))
        weighings: list[_Weighing] = []
        regrets, attained = [], -math.inf
        for _ in range(_ROUNDS_A_MODEL * len(weights)):
            blend = problem.blend(weights, timing)
            solution = self._solve(blend, gap, weighings[-1].solution if weighings else None)
            shortfall = assess(blend, solution.analyst_of).shortfall
            if solution.status == "short" and shortfall > problem.shortfall:
                return _Weighing(math.inf, weights, blend, solution)
            left_out = solution.analyst_of[problem.block_items] == NOBODY
            blocked = left_out & (weights @ problem.block_gains > 0)
            plan = problem.measure(solution.analyst_of, blocked)
            self._offer(plan)
            regrets.append(plan.regrets)
            bound = float(weights @ problem.targets) - blend.base - solution.bound
            weighings.append(_Weighing(bound, weights, blend, solution))
            attained = max(attained, float(weights @ plan.regrets))
            weights, attainable = hardest_weights(np.array(regrets))
            close_enough = attainable - attained <= _WEIGHTS_SHARE * gap * abs(solution.bound)
            if close_enough or self.cut_short or solution.status == "stalled":
                break
        return max(weighings, key=lambda weighing: weighing.bound)

    def balance(self, proof: _Weighing) -> None:
        """Decide a few items again at a time, and then every item that is not yet fixed."""
        scale = abs(proof.solution.bound)
        if self._done(CLOSED_GAP * scale):
            return
        reduced_costs = ReducedCosts.of(
            self.problem, proof.weights, proof.blend, proof.solution.prices
        )
        patience = _PATIENCE if self.settings.time_limit is None else 4 * _PATIENCE
        fruitless = 0
        for analysts, size in _neighbourhoods(len(proof.blend.speed)):
            if reduced_costs.unfixed(self.best).columns <= _FEW_COLUMNS:
                break
            before = self.best.worst
            self._redecide(reduced_costs.closest_calls(self.best, analysts, size), _NODES)
            progress = self.best.worst < before - _WEIGHTS_SHARE * self.settings.gap * scale
            fruitless = 0 if progress else fruitless + 1
            if self._done(self.settings.gap * scale) or fruitless >= patience:
                break
        self._prove(reduced_costs.unfixed(self.best), self._done(self.settings.gap * scale))

    def _prove(self, unfixed: Part, gap_is_met: bool) -> None:
        """Spend little once the gap is met, fixed work by default, and else the time limit."""
        nodes: int | None
        if gap_is_met:
            most_columns, nodes = _FEW_COLUMNS, _NODES
        elif self.settings.time_limit is None:
            most_columns, nodes = _MANY_COLUMNS, _PROOF_WORK // max(unfixed.columns, 100) ** 2
        else:
            most_columns, nodes = _MOST_COLUMNS, None
        if unfixed.columns <= most_columns:
            self.bound = max(self.bound, self._redecide(unfixed, nodes))

    def _solve(self, blend: Model, gap: float, start: Solution | None) -> Solution:
        """One hard blend may take no more than a share of the time that is left."""
        left = max(0.0, self.deadline - time.monotonic())
        share = None if self.settings.time_limit is None else left / 4
        solution = solve(blend, replace(self.settings, gap=gap, time_limit=share), start)
        self.cut_short |= time.monotonic() >= self.deadline
        return solution

    def _redecide(self, part: Part, nodes: int | None) -> float:
        if self.cut_short:
            return -math.inf
        outcome = redecide(self.problem, self.best, part, nodes, self.deadline)
        if outcome.interrupted and not self.settings.interruptible:
            raise KeyboardInterrupt
        self._offer(outcome.plan)
        self.cut_short |= outcome.interrupted or time.monotonic() >= self.deadline
        return outcome.bound

    def _offer(self, plan: Candidate) -> None:
        if plan.worst < self.best.worst:
            self.best = plan

    def _done(self, tolerance: float) -> bool:
        return self.cut_short or self.best.worst <= self.bound + tolerance


def _neighbourhoods(analysts: int) -> Iterator[tuple[Ints, int]]:
    """Whose work to decide again, and how many items. Large teams go a few people at a time."""
    everyone, rng = np.arange(analysts), np.random.default_rng(0)
    yield everyone, _CLOSEST // 2
    if analysts <= _GROUP:
        yield from ((everyone, times * _CLOSEST) for times in (2, 8))
    while analysts > _GROUP:
        yield rng.choice(analysts, _GROUP, replace=False), _CLOSEST
