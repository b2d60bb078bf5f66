"""The rules that teams use today, worked under the same capacity and rules as the plan."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.options import as_model, best_gains
from planner.policies.walk import walk
from planner.solver.model import Model


def thresholds_in_use(problem: Problem) -> dict[str, float]:
    """Today's rules by policy name. Unless the scenario says, 0.5 where scores are in 0..1."""
    thresholds, score = problem.scenario.thresholds, problem.cases.score
    if thresholds is None:
        thresholds = (0.5,) if np.all((score >= 0) & (score <= 1)) else ()
    return {f"threshold_{np.format_float_positional(t, trim='-')}": t for t in thresholds}


@dataclass(frozen=True)
class SimplePolicies:
    """The simple policies on one problem. They share its gains, and look no further than today."""

    problem: Problem

    def baselines(self) -> dict[str, Evaluation]:
        """Those that stand beside every plan, by name."""
        problem = self.problem
        gain, rate = self.best_gains
        miss = problem.items.combine(np.add, problem.costs.miss)
        return {
            **{name: self.threshold(t) for name, t in thresholds_in_use(problem).items()},
            "top_score": self.threshold(-np.inf),
            "top_miss_cost": self.ranked(np.broadcast_to(miss, gain.shape), at_a_loss=True),
            "top_value": self.ranked(gain),
            "value_per_minute": self.ranked(rate),
        }

    def threshold(self, threshold: float) -> Evaluation:
        """Work the alerts from the highest score down. A bundle has its highest score."""
        score = self.problem.items.combine(np.maximum, self.problem.cases.score)
        return self.ranked(score, among=score >= threshold, at_a_loss=True)

    def ranked(
        self, priority: Floats, among: Bools = np.True_, *, at_a_loss: bool = False
    ) -> Evaluation:
        """Work the items from the highest priority down."""
        chosen = walk(self._model, priority, among, at_a_loss=at_a_loss)
        return Evaluation(self.problem, Plan.reviewing(self.problem, chosen))

    @cached_property
    def best_gains(self) -> tuple[Floats, Floats]:
        """Each item's best gain, and its best gain a minute."""
        return best_gains(self._model)

    @cached_property
    def _model(self) -> Model:
        return as_model(replace(self.problem, waiting_value=None))
