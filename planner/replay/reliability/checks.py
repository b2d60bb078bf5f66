"""The figures of a check of forecasts against labels."""

from dataclasses import dataclass, field
from typing import Literal

from planner.core.summary import IF_SET, INLINE
from planner.replay.intervals import Interval

Verdict = Literal["calibrated", "needs_calibration", "cannot_tell"]

PARTS = {
    "all": "all cases",
    "top_scores": "the riskiest scores",
    "top_value": "the highest expected losses",
    "costly": "the costliest cases",
}
"""The parts of the test cases that are checked, in words."""


@dataclass(frozen=True)
class ForecastTotal:
    """One forecast of a total."""

    forecast: float
    low: float | None
    """Of the 95% interval for the true total less the forecast. None where there is one day."""
    high: float | None
    verdict: Literal["too_high", "too_low", "no_fault_found"]
    """A fault is a miss of over 10%, and of more than chance."""


@dataclass(frozen=True)
class Total:
    """What some cases came to, beside its forecasts."""

    realised: float
    before: ForecastTotal | None = field(metadata=IF_SET)
    """From the score as it is. None where that is no probability."""
    after: ForecastTotal
    """From the calibration that was fitted on earlier cases."""


@dataclass(frozen=True)
class PartCheck:
    """The forecasts for one part of the test cases, on the fair sample of their labels."""

    cases: int
    """Those with a label."""
    positives: Total
    money: Total | None
    """The `costs.miss` of the positives. None where the scenario has none."""

    @property
    def stake(self) -> Total:
        """What a plan would weigh: money where it is known, or else positives."""
        return self.money or self.positives


@dataclass(frozen=True)
class TopOfQueue:
    """The 5% of cases with the highest expected loss by the score as it is, on every day.

    Its totals are money or, without `costs.miss`, positives.
    """

    cases: int
    """Those with a label."""
    realised: float
    total: ForecastTotal = field(metadata=INLINE)
    labelled_share: float
    """Of its forecast, the share that a fair sample of labels stands for."""


@dataclass(frozen=True)
class MeanLoss:
    """On the test cases, before calibration and after. Lower is better."""

    before: float | None
    after: float
    gain: Interval | None = field(default=None, metadata=IF_SET)
    """The 95% interval for how much calibration lowers it."""
