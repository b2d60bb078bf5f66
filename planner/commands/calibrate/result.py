"""What `calibrate` finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from planner.calibration import Calibrator
from planner.commands.result import Result
from planner.core.summary import IF_SET, INLINE, TABLE, keyed
from planner.replay.holdout import Split
from planner.replay.reliability.checks import MeanLoss, PartCheck, TopOfQueue, Total, Verdict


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
