"""Whether a score can be multiplied by money. Approval and blame each need their own proof."""

from collections.abc import Mapping

from planner.replay.intervals import NOTABLE_MISS
from planner.replay.reliability.checks import (
    PARTS,
    ForecastTotal,
    MeanLoss,
    PartCheck,
    TopOfQueue,
    Verdict,
)
from planner.report.words import number, percent

NEAR = 1.5
"""A forecast is near when its whole interval lies within this factor of it."""
_LEAST_LABELLED = 0.9
_NOTABLE_GAIN = 0.01
"""As a share of the log loss."""


def judge(
    top: TopOfQueue | None, checks: Mapping[str, PartCheck], log_loss: MeanLoss
) -> tuple[Verdict, str]:
    """The verdict, and the reason for it."""
    if top is None or log_loss.before is None or log_loss.gain is None:
        return "needs_calibration", "It does not lie in 0..1 and rise with risk."
    at_the_top = _compared("the top of the queue", top.total, top.realised)
    if _is_proven_off(top.total, NOTABLE_MISS):
        return "needs_calibration", at_the_top
    parts = [
        (total, _compared(f"{PARTS[name]} of the test", total, check.stake.realised))
        for name, check in checks.items()
        if (total := check.stake.before)
    ]
    for total, comparison in parts:
        # One of several checks may well miss by chance, so each needs a wider margin.
        if _is_proven_off(total, 2 * NOTABLE_MISS):
            return "needs_calibration", comparison
    if (log_loss.gain.low or 0) > _NOTABLE_GAIN * log_loss.before:
        lowered = f"from {log_loss.before:.3g} to {log_loss.after:.3g}"
        return "needs_calibration", f"Calibration lowers the log loss of unseen cases {lowered}."
    if top.labelled_share < _LEAST_LABELLED:
        return "cannot_tell", (
            f"A fair sample of labels stands for only {percent(top.labelled_share)} of the "
            "forecast at the top of the queue. Audit some of the passed cases."
        )
    for total, comparison in (top.total, at_the_top), *parts:
        if total.verdict != "no_fault_found":
            return "cannot_tell", f"{comparison} A longer history would show if that lasts."
    if not _is_proven_near(top.total):
        return "cannot_tell", f"{at_the_top} A longer history would narrow that."
    return "calibrated", at_the_top


def _is_proven_off(total: ForecastTotal, margin: float) -> bool:
    """Whether its whole interval misses the forecast by over this share."""
    if total.low is None or total.high is None:
        return False
    return max(total.low, -total.high) > margin * total.forecast


def _is_proven_near(total: ForecastTotal) -> bool:
    if total.low is None or total.high is None:
        return False
    forecast = total.forecast
    return forecast / NEAR < forecast + total.low and forecast + total.high < forecast * NEAR


def _compared(part: str, total: ForecastTotal, realised: float) -> str:
    interval = ""
    if total.low is not None and total.high is not None:
        low, high = (number(max(0, total.forecast + end)) for end in (total.low, total.high))
        interval = f" (95% interval: {low} to {high})"
    return (
        f"For {part}, it forecast {number(total.forecast)} and the labels show "
        f"{number(realised)}{interval}."
    )
