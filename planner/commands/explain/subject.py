"""The case that is being explained, within its plan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.costs import Reviewer
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.problem import Problem
from planner.policies.modelling import as_model
from planner.solver.model import Model


@dataclass(frozen=True)
class Subject:
    evaluation: Evaluation
    prices: Floats
    """(limits,) As in Solution."""
    case: int

    @property
    def problem(self) -> Problem:
        return self.evaluation.problem

    @property
    def analyst(self) -> int:
        return int(self.evaluation.plan.analyst_of[self.case])

    @property
    def probability(self) -> float:
        return float(self.problem.probability[self.case])

    @cached_property
    def model(self) -> Model:
        return as_model(self.problem)

    @cached_property
    def item(self) -> Ints:
        """(1,)"""
        return self.problem.items.of_cases(np.array([self.case]))

    @cached_property
    def analysts(self) -> Ints:
        """Those who may take the case, and whoever has it."""
        everyone = np.arange(len(self.problem.team))
        able = np.isfinite(self.model.gain(everyone, self.item))
        return everyone[able | (everyone == self.analyst)]

    @cached_property
    def reviewer(self) -> Reviewer:
        """The terms of a review by each of `analysts`."""
        return self.problem.team.reviewer(self.analysts, self.case)

    def needs(self, limit: Limit) -> Floats:
        """What the review would use of one of the model's limits, with each of `analysts`."""
        needs = limit.needs(self.analysts, self.item, self.model.minutes(self.analysts, self.item))
        return np.broadcast_to(needs, self.analysts.shape)

    def held_by(self, analyst: int) -> Ints:
        """A plan of this item alone."""
        analyst_of = np.full(len(self.model.ceiling), NOBODY)
        analyst_of[self.item] = analyst
        return analyst_of
