"""The plan that saves most, with the proof of how close to best it is."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.options import as_model
from planner.solver.model import CLOSED_GAP, Model, Settings, Solution, Status, relative_gap
from planner.solver.solve import solve


@dataclass(frozen=True)
class Optimum:
    evaluation: Evaluation
    bound: float
    """Proven: no plan that falls no further short of the rules has a higher objective."""
    status: Status
    solution: Solution
    """For its prices, and to start the solve of a neighbouring problem."""

    @property
    def gap(self) -> float:
        return relative_gap(self.evaluation.objective, self.bound)

    def no_worse_than(self, rivals: Iterable[Evaluation]) -> "Optimum":
        """Within the gap, or at the deadline, a simple policy can be ahead. Then take its plan."""
        best = self
        for rival in rivals:
            if rival.beats(best.evaluation):
                best = best.with_plan(rival)
        return best

    def with_plan(self, evaluation: Evaluation) -> "Optimum":
        """Another plan under the same proof."""
        other = replace(self, evaluation=evaluation, bound=max(self.bound, evaluation.objective))
        if evaluation.shortfall:
            return other
        if other.gap <= CLOSED_GAP:
            return replace(other, status="optimal")
        return replace(other, status="within_gap") if self.status == "optimal" else other


def optimal(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """`start` is the optimum of a problem that differs a little, on the same cases."""
    model = as_model(problem)
    return checked(problem, model, solve(model, settings, start.solution if start else None))


def checked(problem: Problem, model: Model, solution: Solution) -> Optimum:
    """Evaluate a solution from the cost table and the limits, trusting nothing that it says."""
    evaluation = Evaluation(problem, Plan.reviewing(problem, solution.analyst_of))
    scale = abs(model.base) + np.abs(evaluation.expected_savings[evaluation.reviewed]).sum()
    agrees = math.isclose(evaluation.objective, model.base + solution.gain, abs_tol=1e-9 * scale)
    if not (agrees and evaluation.fits):
        raise RuntimeError("The solver's plan failed its check. Please report this as a bug.")
    bound = evaluation.objective + max(0.0, solution.bound - solution.gain)
    return Optimum(evaluation, bound, solution.status, solution)
