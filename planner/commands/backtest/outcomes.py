"""What acts turned out to save, once the labels are applied."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.calibration import label_weights
from planner.commands.backtest.acts import Acts
from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import History
from planner.core.costs import Saving
from planner.core.findings import Summary


class Outcomes(NamedTuple):
    """Each array is (cases,)."""

    positive: Floats
    """The label, and 0 where there is none: use it only with `weight`."""
    weight: Floats
    """How many cases the label stands for."""
    unknown: Bools
    """It has no label, and no random sample stands for it."""

    @classmethod
    def of(cls, history: History) -> "Outcomes":
        weight = label_weights(history)
        sampled = np.False_ if history.weights is None else history.weights > 1
        return cls(np.nan_to_num(history.labels), weight, (weight == 0) & ~sampled)

    def at(self, cases: Ints) -> "Outcomes":
        return Outcomes(self.positive[cases], self.weight[cases], self.unknown[cases])

    def realised(self, saving: Saving) -> Floats:
        return self.weight * saving.weighted(self.positive)


@dataclass(frozen=True)
class Record:
    """One policy's acts, and their outcomes. Each array is (acts,)."""

    acts: Acts
    outcomes: Outcomes

    @cached_property
    def realised(self) -> Floats:
        """Nothing where the label is unknown."""
        return self.outcomes.realised(self.acts.saving)

    @cached_property
    def forecast(self) -> Floats:
        return self.acts.saving.weighted(self.acts.probability)

    @property
    def swing(self) -> Floats:
        """How much more the act saves on a positive than on a negative."""
        return self.acts.if_positive - self.acts.if_negative

    def supposing(self, positive: Bools) -> Floats:
        """Realised, with these in place of the unknown labels."""
        supposed = np.where(positive, *self.acts.saving)
        return np.where(self.outcomes.unknown, supposed, self.realised)

    def summary(self) -> Summary:
        acts, (positive, weight, unknown) = self.acts, self.outcomes
        reviews = int(acts.is_review.sum())
        unknown_reviews = int((unknown & acts.is_review).sum())
        return {
            "realised_saving": float(self.realised.sum()),
            "least_saving": float(self.supposing(self.swing < 0).sum()),
            "most_saving": float(self.supposing(self.swing > 0).sum()),
            "forecast_saving": float(self.forecast.sum()),
            "positives_caught": float((weight * positive).sum()),
            "money_caught": float((weight * positive * acts.miss).sum()),
            "reviews": reviews,
            "blocks": len(acts.case) - reviews,
            "unknown": int(unknown.sum()),
            "unknown_share": unknown_reviews / reviews if reviews else 0.0,
        }
