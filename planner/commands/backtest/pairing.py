"""Paired comparisons: the plan against a rival, and a policy against its own forecast."""

from dataclasses import dataclass

import numpy as np

from planner.commands.backtest.acts import Acts
from planner.commands.backtest.outcomes import Outcomes, Record
from planner.core.arrays import Floats
from planner.core.cases import Cases
from planner.core.findings import Summary
from planner.replay.holdout import Holdout
from planner.replay.intervals import NOTABLE_MISS, Interval, unseen_variance

# Two cases carry a result when they make up more than this share of it.
_CARRYING_SHARE = 0.5


@dataclass(frozen=True)
class Pairing:
    cases: Cases
    outcomes: Outcomes
    holdout: Holdout

    def record(self, acts: Acts) -> Record:
        return Record(acts, self.outcomes.at(acts.case))

    def versus(self, plan: Acts, rival: Acts) -> Summary:
        """The lead of `plan`. Its interval holds whichever way the unknown labels turn out."""
        lead = self.record(plan.less(rival))
        # With a backlog, the two may act on one case on different days.
        cases, first, entry = np.unique(lead.acts.case, return_index=True, return_inverse=True)
        by_case, swing = np.bincount(entry, lead.realised), np.bincount(entry, lead.swing)
        positive, weight, _ = self.outcomes.at(cases)
        unseen = unseen_variance(weight * swing, lead.acts.probability[first], positive)
        floor = np.maximum(unseen, (by_case**2).sum())
        worst = self._interval(lead, lead.supposing(swing[entry] < 0), floor)
        best = self._interval(lead, lead.supposing(swing[entry] > 0), floor)
        difference = float(by_case.sum())
        largest = np.argsort(-by_case * np.sign(difference), kind="stable")[:2]
        largest = largest[by_case[largest] * difference > 0]
        carried = abs(by_case[largest].sum()) > _CARRYING_SHARE * abs(difference)
        return {
            "difference": difference,
            **Interval(worst.low, best.high).summary(),
            "labelled_only": self._interval(lead, lead.realised, floor).summary(),
            "carried_by": self.cases.ids[cases[largest]].tolist() if carried else [],
            "without_largest_two": difference - float(by_case[largest].sum()),
        }

    def against_forecast(self, acts: Acts) -> Summary:
        """Realised less forecast saving, on the acts whose outcome is known."""
        record = self.record(acts)
        positive, weight, _ = record.outcomes
        promised = weight * record.forecast
        forecast, realised = float(promised.sum()), float(record.realised.sum())
        floor = unseen_variance(weight * record.swing, acts.probability, positive)
        interval = self._interval(record, record.realised - promised, floor)
        beyond_chance = interval.verdict == "worse"
        return {
            "forecast": forecast,
            "realised": realised,
            "ratio": realised / forecast if forecast > 0 else None,
            "low": interval.low,
            "high": interval.high,
            "overshoots": beyond_chance or forecast - realised > NOTABLE_MISS * abs(forecast),
            "beyond_chance": beyond_chance,
        }

    def _interval(self, record: Record, values: Floats, floor: Floats) -> Interval:
        return self.holdout.interval(record.acts.day, record.acts.case, values, floor)
