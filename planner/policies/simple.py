"""The rules that teams use today, worked under the same capacity and rules as the plan."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.scenario import Scenario
from planner.policies.modelling import as_model, best_gains
from planner.policies.walk import walk
from planner.solver.model import Model


def thresholds_in_use(scenario: Scenario, score: Floats) -> dict[str, float]:
    """Today's rules by policy name. Unless the scenario says, 0.5 where scores are in 0..1."""
    thresholds = scenario.thresholds
    if thresholds is None:
        thresholds = (0.5,) if np.all((score >= 0) & (score <= 1)) else ()
    return {f"threshold_{np.format_float_positional(t, trim='-')}": t for t in thresholds}


@dataclass(frozen=True)
class SimplePolicies:
    """The simple policies on one problem. They share its gains, and look no further than today."""

    problem: Problem

    @cached_property
    def thresholds(self) -> dict[str, float]:
        return thresholds_in_use(self.problem.scenario, self.problem.cases.score)

    def baselines(self) -> dict[str, Evaluation]:
        """Those that stand beside every plan, by name."""
        problem = self.problem
        gain, rate = self.best_gains
        miss = problem.items.combine(np.add, problem.costs.miss)
        return {
            **{name: self.threshold(t) for name, t in self.thresholds.items()},
            "top_score": self.threshold(-np.inf),
            "top_miss_cost": self.ranked(np.broadcast_to(miss, gain.shape), at_a_loss=True),
            "top_value": self.ranked(gain),
            "value_per_minute": self.ranked(rate),
            **self._by_waiting_time(),
        }

    def _by_waiting_time(self) -> dict[str, Evaluation]:
        """The cases worth a review, by age or by deadline, and within each by score."""
        if (aging := self.problem.aging) is None:
            return {}
        combine = self.problem.items.combine
        score_rank = np.unique(self._score, return_inverse=True)[1] / max(1, len(self._score))
        return {
            "oldest_first": self.ranked(combine(np.maximum, aging.age) + score_rank),
            "earliest_due": self.ranked(score_rank - combine(np.minimum, aging.days_left)),
        }

    def threshold(self, threshold: float, closed: Bools | None = None) -> Evaluation:
        """Work the alerts from the highest score down, but for any cases `closed` already."""
        alerts = self._score >= threshold
        if closed is not None:
            alerts &= ~self.problem.items.combine(np.logical_and, closed)
        return self.ranked(self._score, among=alerts, at_a_loss=True)

    def ranked(
        self, priority: Floats, among: Bools | bool = True, *, at_a_loss: bool = False
    ) -> Evaluation:
        """Work the items from the highest priority down."""
        chosen = walk(self._model, priority, among, at_a_loss=at_a_loss)
        return Evaluation(self.problem, Plan.reviewing(self.problem, chosen))

    @cached_property
    def best_gains(self) -> tuple[Floats, Floats]:
        """Each item's best gain, and its best gain a minute."""
        return best_gains(self._model)

    @cached_property
    def _score(self) -> Floats:
        """A bundle has the highest of its cases'."""
        return self.problem.items.combine(np.maximum, self.problem.cases.score)

    @cached_property
    def _model(self) -> Model:
        return as_model(replace(self.problem, waiting_value=None))
