"""The plan whose worst regret over several models is least, with a proven bound.

Under any weights, no plan's worst regret is below the least weighted regret, which one ordinary
solve of the blended model bounds. So the search looks for the hardest weights, keeping each plan
that it meets, and then lets an integer program balance the regrets of the best of them.
"""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.core import defaults
from planner.core.arrays import NOBODY, Bools, Floats
from planner.solver.model import CLOSED_GAP, Model, Settings, Solution
from planner.solver.regret.dilemma import Candidate, Dilemma
from planner.solver.regret.program import redecide
from planner.solver.regret.survivors import Survivors
from planner.solver.regret.weights import hardest_weights
from planner.solver.solve import solve

_ROUNDS_A_MODEL = 8
_NEIGHBOURHOODS = (40, 160)
"""How many of the closest calls are decided again together."""
_NODES = 500
_FEW_COLUMNS = 400
"""A proof over no more than these is tried even once the gap is met."""
_MOST_COLUMNS = 5_000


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


def least_regret(dilemma: Dilemma, settings: Settings) -> LeastRegret:
    search = _Search(dilemma, settings)
    # Each timing leaves out the others' limits on minutes, so each gives a true bound.
    proof = max(map(search.weigh, dilemma.timings), key=lambda weighing: weighing.bound)
    search.bound = proof.bound
    if len(dilemma.timings) > 1:
        search.weigh(dilemma.slowest_timing())
    search.balance(proof)
    return LeastRegret(search.best, min(search.bound, search.best.worst), search.cut_short)


class _Search:
    def __init__(self, dilemma: Dilemma, settings: Settings) -> None:
        seconds = defaults.TIME_LIMIT if settings.time_limit is None else settings.time_limit
        self.deadline = time.monotonic() + seconds
        self.dilemma, self.settings = dilemma, settings
        self.best = dilemma.measure(
            np.full(len(dilemma.models[0].ceiling), NOBODY),
            np.zeros(len(dilemma.block_items), dtype=bool),
        )
        self.bound = -math.inf
        self.cut_short = False

    def weigh(self, timing: Model) -> _Weighing:
        """The weights that prove most under one timing, found by cutting planes."""
        dilemma, gap = self.dilemma, max(self.settings.gap, defaults.GAP)
        weights = np.full(len(dilemma.models), 1 / len(dilemma.models))
        weighings: list[_Weighing] = []
        regrets = []
        for _ in range(_ROUNDS_A_MODEL * len(weights)):
            blend = dilemma.blend(weights, timing)
            solution = self._solve(blend, gap, weighings[-1].solution if weighings else None)
            left_out = solution.analyst_of[dilemma.block_items] == NOBODY
            blocked = left_out & (weights @ dilemma.block_gains > 0)
            plan = dilemma.measure(solution.analyst_of, blocked)
            self._offer(plan)
            regrets.append(plan.regrets)
            bound = float(weights @ dilemma.targets) - blend.base - solution.bound
            weighings.append(_Weighing(bound, weights, blend, solution))
            proof = max(weighings, key=lambda weighing: weighing.bound)
            weights, attainable = hardest_weights(np.array(regrets))
            close_enough = attainable - proof.bound <= gap * abs(solution.bound)
            if close_enough or self.cut_short or solution.status == "stalled":
                break
        return proof

    def balance(self, proof: _Weighing) -> None:
        """Decide the closest calls again, and then every item that is still in doubt."""
        scale = abs(proof.solution.bound)
        if self._done(CLOSED_GAP * scale):
            return
        survivors = Survivors.of(self.dilemma, proof.weights, proof.blend, proof.solution.prices)
        for size in _NEIGHBOURHOODS:
            undecided = survivors.undecided(self.best)
            if self._columns(survivors, undecided) <= _FEW_COLUMNS:
                break
            changes = np.where(undecided, survivors.changes_of_action(self.best), math.inf)
            closest = np.zeros(len(undecided), dtype=bool)
            closest[np.argsort(changes, kind="stable")[:size]] = True
            self._redecide(survivors, closest & undecided, _NODES)
            if self._done(self.settings.gap * scale):
                break
        undecided = survivors.undecided(self.best)
        met = self._done(self.settings.gap * scale)
        if self._columns(survivors, undecided) <= (_FEW_COLUMNS if met else _MOST_COLUMNS):
            nodes = _NODES if met or self.settings.time_limit is None else None
            self.bound = max(self.bound, self._redecide(survivors, undecided, nodes))

    def _solve(self, blend: Model, gap: float, start: Solution | None) -> Solution:
        """One hard blend may take no more than a share of the time that is left."""
        left = max(0.0, self.deadline - time.monotonic())
        share = None if self.settings.time_limit is None else left / 4
        solution = solve(blend, replace(self.settings, gap=gap, time_limit=share), start)
        self.cut_short |= time.monotonic() >= self.deadline
        return solution

    def _redecide(self, survivors: Survivors, items: Bools, nodes: int | None) -> float:
        if self.cut_short:
            return -math.inf
        options = survivors.on(items, self.best)
        outcome = redecide(self.dilemma, self.best, items, options, nodes, self.deadline)
        self._offer(outcome.plan)
        self.cut_short |= outcome.interrupted or time.monotonic() >= self.deadline
        return outcome.bound

    def _columns(self, survivors: Survivors, items: Bools) -> int:
        return len(survivors.on(items, self.best)) + int(items[self.dilemma.block_items].sum())

    def _offer(self, plan: Candidate) -> None:
        if plan.worst < self.best.worst:
            self.best = plan

    def _done(self, tolerance: float) -> bool:
        return self.cut_short or self.best.worst - self.bound <= tolerance
