"""The rules that teams use today, worked under the same capacity and rules as the plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from planner.core.arrays import Bools, Floats, is_share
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
        thresholds = (0.5,) if is_share(score) else ()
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
        return {name: decide() for name, decide in self.by_name.items()}

    @property
    def by_name(self) -> dict[str, Callable[[], Evaluation]]:
        """The baselines, each to be worked only when it is called."""
        return {
            **{name: partial(self.threshold, t) for name, t in self.thresholds.items()},
            "top_score": lambda: self.ranked(self.problem.item_scores, at_a_loss=True),
            "top_miss_cost": self._by_miss_cost,
            "top_value": lambda: self.ranked(self.best_gains[0]),
            "value_per_minute": lambda: self.ranked(self.best_gains[1]),
            **self._by_waiting_time(),
        }

    def _by_miss_cost(self) -> Evaluation:
        miss = self.problem.items.combine(np.add, self.problem.costs.miss)
        return self.ranked(np.broadcast_to(miss, self._model.ceiling.shape), at_a_loss=True)

    def _by_waiting_time(self) -> dict[str, Callable[[], Evaluation]]:
        """The cases worth a review, by age or by deadline, and within each by score."""
        if (aging := self.problem.aging) is None:
            return {}
        combine, score = self.problem.items.combine, self.problem.item_scores
        score_rank = np.unique(score, return_inverse=True)[1] / max(1, len(score))
        return {
            "oldest_first": partial(self.ranked, combine(np.maximum, aging.age) + score_rank),
            "earliest_due": partial(self.ranked, score_rank - combine(np.minimum, aging.days_left)),
        }

    def threshold(self, threshold: float) -> Evaluation:
        """Work the alerts, riskiest first. The threshold is in the score's own units."""
        flagged = self.problem.items.combine(np.logical_or, self.problem.alerts(threshold))
        return self.ranked(self.problem.item_scores, among=flagged, at_a_loss=True)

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
    def _model(self) -> Model:
        return as_model(replace(self.problem, waiting_value=None))
