"""The plan that saves most, with the proof of how close to best it is."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.modelling import as_model
from planner.policies.overload import Eased, solve_easing, with_postponed_that_fit
from planner.solver.model import CLOSED_GAP, Model, Settings, Solution, Status, relative_gap

Stop = Literal["deadline", "interrupt"]


@dataclass(frozen=True)
class Optimum:
    evaluation: Evaluation
    bound: float
    """Proven: no plan that comes as close to the rules has a higher objective."""
    solution: Solution
    """For its prices, and to start the solve of a neighbouring problem."""
    settings: Settings
    given: tuple[str, ...] = ()
    """Decisions that were fixed on purpose. The bound is on plans that share them."""
    given_up: float = 0.0
    """What leaving queued reviews in place costs, against a fresh plan."""
    due: float = field(default=math.inf, kw_only=True)
    """When the time for it ends, or Ctrl-C ended it, on the clock of `time.monotonic`."""

    @classmethod
    def checked(cls, problem: Problem, model: Model, found: Eased, asked: Settings) -> Self:
        """Evaluate a solution from the cost table and the limits, trusting nothing that it says."""
        solution, work_floor = found
        solution = with_postponed_that_fit(problem, model, solution)
        evaluation = Evaluation(problem, Plan.reviewing(problem, solution.analyst_of), work_floor)
        scale = abs(model.base) + np.abs(evaluation.expected_savings[evaluation.reviewed]).sum()
        claimed = model.base + solution.gain
        if not (
            evaluation.fits and math.isclose(evaluation.objective, claimed, abs_tol=1e-9 * scale)
        ):
            raise RuntimeError("The solver's plan failed its check. Please report this as a bug.")
        bound = evaluation.objective + max(0.0, solution.bound - solution.gain)
        settings = replace(asked, progress=None, until=math.inf)
        due = time.monotonic() if solution.interrupted else asked.until
        return cls(evaluation, bound, solution, settings, due=due)

    @property
    def gap(self) -> float:
        return relative_gap(self.evaluation.objective, self.bound)

    @property
    def plan(self) -> Plan:
        return replace(self.evaluation.plan, gap=self.gap)

    @property
    def status(self) -> Status:
        """From the plan in hand and its bound. The solver only says why it stopped."""
        stopped = self.solution.status
        if self.evaluation.shortfall:
            return "short" if stopped == "short" else "time_limit"
        if stopped in ("time_limit", "stalled"):
            return stopped
        if self.gap <= CLOSED_GAP:
            return "optimal"
        return "within_gap" if self.gap <= self.settings.gap + CLOSED_GAP else "stalled"

    @property
    def cut_short_by(self) -> Stop | None:
        """The status `time_limit` cannot tell, as it is also that of any unproven shortfall."""
        if self.status in ("optimal", "within_gap"):
            return None
        if self.solution.interrupted:
            return "interrupt"
        is_late = self.status == "time_limit" and not self.evaluation.shortfall
        return "deadline" if self.solution.cut_short or is_late else None

    @property
    def cannot_meet_rules(self) -> bool:
        """Whether that is proven, which it can be before the plan is proven closest to them."""
        return self.status == "short" or self.solution.cannot_meet_floors

    def no_worse_than(self, baselines: Iterable[Evaluation]) -> Self:
        """Within the gap, or at the deadline, a simple policy can be ahead. Then take its plan."""
        best = self.evaluation
        for baseline in () if self.given else baselines:
            best = replace(baseline, work_floor=best.work_floor) if baseline.beats(best) else best
        return replace(self, evaluation=best, bound=max(self.bound, best.objective))


def optimal(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """`start` is the optimum of a problem that differs a little, on the same cases."""
    if start is None and problem.room_for_mandates is not None:
        plan = problem.items.combine(np.maximum, problem.room_for_mandates)
        return _solved(problem, settings, Solution.unproven(plan))
    return _solved(problem, settings, start.solution if start else None)


def improving(plan: Evaluation, settings: Settings) -> Optimum:
    """The optimum of its problem. Where the rules are hard to meet, a plan that does saves time."""
    return _solved(plan.problem, settings, Solution.unproven(plan.analyst_of_item))


def _solved(problem: Problem, settings: Settings, start: Solution | None) -> Optimum:
    model = as_model(problem)
    found = solve_easing(problem, model, settings, start)
    return Optimum.checked(problem, model, found, settings)
