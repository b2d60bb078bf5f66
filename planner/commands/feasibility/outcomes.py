"""What a set of alerts would catch and save in a day, from labels or else from probabilities."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from planner.capacity.scan import FairLabels, shifts
from planner.commands.feasibility.result import Flagging
from planner.core.arrays import EVERY, Floats, Ints, pick
from planner.core.cases import History
from planner.core.classes import chance_of_any
from planner.core.costs import CostTable, Saving
from planner.core.errors import parameter
from planner.replay.day import Day


@dataclass(frozen=True)
class DailyOutcomes:
    basis: Literal["labels", "probabilities", "figures"]
    positive: Floats
    """(cases,) The positives a day that each case stands for."""
    negative: Floats
    sizes: Floats | None = None
    """(cases,) How a shifted base rate changes each case's share of the volume."""
    unknown: Floats | None = None
    """(cases,) The cases a day, of either kind, that each stands for and no label speaks for."""

    @classmethod
    def of(cls, history: History, day: Day, a_day: float, base_rate: float | None) -> Self | None:
        """None where there are neither labels nor probabilities."""
        fair = FairLabels.of(history)
        labelled = not np.isnan(fair.labels).all()
        if not labelled and not day.has_probabilities:
            if base_rate is not None:
                shifts(None, base_rate)
            return None
        labelled &= fair.unknown is None or not day.has_probabilities
        weight: Floats | float = a_day
        if labelled:
            chance, weight = fair.labels, a_day * len(fair.labels) / fair.cases_covered
            weight = weight if fair.weights is None else weight * fair.weights
        else:
            chance = np.broadcast_to(chance_of_any(day.probability(day.cases)), len(fair.labels))
        positive, negative = np.nan_to_num(weight * chance), np.nan_to_num(weight * (1 - chance))
        basis: Literal["labels", "probabilities"] = "labels" if labelled else "probabilities"
        if base_rate is None:
            unknown = a_day * fair.unknown if labelled and fair.unknown is not None else None
            return cls(basis, positive, negative, unknown=unknown)
        if labelled:
            fair.require_sample(parameter("base_rate"))
        known = positive.sum() + negative.sum()
        up, down = shifts(positive.sum() / known if known else None, base_rate)
        sizes = np.nan_to_num(up * chance + down * (1 - chance), nan=1.0)
        return cls(basis, up * positive, down * negative, sizes)

    def is_open(self, cases: Ints) -> bool:
        return self.unknown is not None and bool(self.unknown[cases].any())

    def of_flagging(self, alerts: Ints, a_day: float, table: CostTable | None) -> Flagging:
        """`a_day` is how many alerts they come to."""
        caught, positives = float(self.positive[alerts].sum()), float(self.positive.sum())
        flagged = caught + float(self.negative[alerts].sum())
        figures = Flagging(
            alerts_per_day=a_day,
            caught_per_day=caught,
            precision=_share(caught, flagged),
            recall=_share(caught, positives),
            saving_per_day=self.saving(alerts, table.of_review(EVERY)) if table else None,
        )
        if self.unknown is None:
            return figures
        inside = float(self.unknown[alerts].sum())
        outside = max(0.0, float(self.unknown.sum()) - inside)
        return replace(
            Flagging(alerts_per_day=a_day) if inside else figures,
            recall=None,
            precision_low=_share(caught, flagged + inside),
            precision_high=_share(caught + inside, flagged + inside),
            recall_low=_share(caught, positives + outside) or 0.0,
            recall_high=_share(caught + inside, positives + inside) or 0.0,
        )

    def saving(self, cases: Ints, action: Saving, share: Floats | float = 1.0) -> float:
        """Of taking the action on this share of what each case stands for."""
        gain, loss = (pick(np.atleast_1d(each), cases) for each in action)
        return float((share * (self.positive[cases] * gain + self.negative[cases] * loss)).sum())


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
