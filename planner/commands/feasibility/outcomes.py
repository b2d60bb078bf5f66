"""What a set of alerts would catch and save in a day, from labels or else from probabilities."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from planner.commands.thresholds.scan import shifts
from planner.core.arrays import EVERY, Floats, Ints, pick
from planner.core.cases import History
from planner.core.costs import CostTable, Saving
from planner.core.summary import Summary
from planner.replay.day import Day


@dataclass(frozen=True)
class DailyOutcomes:
    basis: Literal["labels", "probabilities", "figures"]
    positive: Floats
    """(cases,) The positives a day that each case stands for."""
    negative: Floats
    sizes: Floats | None = None
    """(cases,) How a shifted base rate changes each case's share of the volume."""

    @classmethod
    def of(cls, history: History, day: Day, a_day: float, base_rate: float | None) -> Self | None:
        """None where there are neither labels nor probabilities."""
        labels = history.labels
        labelled = not np.isnan(labels).all()
        if not labelled and not day.has_probabilities:
            if base_rate is not None:
                shifts(None, base_rate)
            return None
        chance = labels if labelled else np.broadcast_to(day.probability(day.cases), len(labels))
        weight = a_day * (history.weights if labelled and history.weights is not None else 1.0)
        positive, negative = np.nan_to_num(weight * chance), np.nan_to_num(weight * (1 - chance))
        basis: Literal["labels", "probabilities"] = "labels" if labelled else "probabilities"
        if base_rate is None:
            return cls(basis, positive, negative)
        known = positive.sum() + negative.sum()
        up, down = shifts(positive.sum() / known if known else None, base_rate)
        sizes = np.nan_to_num(up * chance + down * (1 - chance), nan=1.0)
        return cls(basis, up * positive, down * negative, sizes)

    def of_flagging(self, alerts: Ints, table: CostTable | None) -> Summary:
        caught, false_alarms = (
            float(self.positive[alerts].sum()),
            float(self.negative[alerts].sum()),
        )
        flagged, positives = caught + false_alarms, float(self.positive.sum())
        return {
            "caught_per_day": caught,
            "precision": caught / flagged if flagged else None,
            "recall": caught / positives if positives else None,
            "saving_per_day": table and self.saving(alerts, table.of_review(EVERY)),
        }

    def saving(self, cases: Ints, action: Saving, share: Floats | float = 1.0) -> float:
        """Of taking the action on this share of what each case stands for."""
        gain, loss = (pick(np.atleast_1d(each), cases) for each in action)
        return float((share * (self.positive[cases] * gain + self.negative[cases] * loss)).sum())
