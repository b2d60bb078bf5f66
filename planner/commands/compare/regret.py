"""The best plan under each scenario, and what any queue gives up against them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from planner.core.evaluation import Evaluation
from planner.policies.optimal import Optimum
from planner.policies.transfer import fitting, no_worse_than


@dataclass(frozen=True)
class ScenarioOptima:
    """No plan found fits a scenario and beats that scenario's own, so no regret is negative."""

    each: Sequence[Optimum]

    @classmethod
    def of(cls, optima: Sequence[Optimum], others: Sequence[Evaluation] = ()) -> Self:
        found = [*(optimum.evaluation for optimum in optima), *others]
        improved = [no_worse_than(optimum, found) for optimum in optima]
        changes = (new.evaluation is not old for new, old in zip(improved, found, strict=False))
        return cls.of(improved, others) if any(changes) else cls(optima)

    @property
    def bests(self) -> list[Evaluation]:
        return [optimum.evaluation for optimum in self.each]

    @property
    def names(self) -> list[str]:
        return [best.problem.scenario.name for best in self.bests]

    def regrets(self, queue: Evaluation) -> dict[str, float | None]:
        """By true scenario. None where the queue does not fit it."""
        return {
            name: max(0.0, best.objective - tried.objective)
            if (tried := fitting(queue, best))
            else None
            for name, best in zip(self.names, self.bests, strict=True)
        }

    def worst(self, queue: Evaluation) -> float:
        """Infinite where the queue does not fit every scenario."""
        return max(math.inf if each is None else each for each in self.regrets(queue).values())
