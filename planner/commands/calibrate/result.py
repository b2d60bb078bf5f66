"""What `calibrate` finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.calibration import Calibrator
from planner.commands.result import Result
from planner.core.summary import IF_SET, INLINE, TABLE, keyed
from planner.replay.holdout import Split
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


@dataclass(frozen=True)
class ThresholdChance:
    """Where one of today's thresholds lands on the calibrated scale."""

    threshold: float
    probability: float
    segment: str | None = field(metadata=IF_SET)
    """The value of `calibration.by`."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CalibrateResult(Result):
    """Whether the score can be multiplied by money, and a calibrator for it."""

    verdict: Verdict
    """On the scenario's `probability`, or else on the score."""
    reason: str
    """The evidence for the verdict, in a sentence."""
    top_of_queue: TopOfQueue | None
    """None where the score is no probability."""
    split: Split = field(metadata=INLINE)
    """The days that `checked_calibration` learned from, and those that it was tested on."""
    brier: MeanLoss
    log_loss: MeanLoss
    checks: Mapping[str, PartCheck]
    """For `all` test cases, `top_scores` and, where costs differ, `top_value` and `costly`."""
    classes: Mapping[str, Total] | None = field(metadata=IF_SET)
    """With `classes`, the test cases of each, beside its forecasts."""
    thresholds: Sequence[ThresholdChance]
    unknown_labels: int
    """Cases that are no part of the fair sample of labels."""
    checked_calibration: Calibrator
    """Fitted on the days before the test."""
    calibrator: Calibrator = field(metadata=keyed("calibration"))
    """Fitted on the whole history, for `plan(calibrator=...)`."""
    reliability: pd.DataFrame = field(metadata=TABLE)
    """Forecast and observed rates by score, with 95% intervals."""
    curve: pd.DataFrame = field(metadata=TABLE)
    """The calibration as a look-up table."""
    drift: pd.DataFrame | None = field(metadata=TABLE)
    """Forecast and observed rates by day. None where there are no days."""
