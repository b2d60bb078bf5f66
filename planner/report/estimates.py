"""Fitted values and their intervals, in words."""

import math

import numpy as np

from planner.report.words import MISSING, percent, signed


def cut_off(threshold: float | None) -> str:
    """In full, since a rounded threshold flags other cases."""
    return "flag nothing" if threshold is None else np.format_float_positional(threshold, trim="-")


def signed_range(low: float | None, high: float | None) -> str:
    return MISSING if low is None else f"{signed(low)} to {signed(high)}"


def share_within(share: float | None, low: float, high: float) -> str:
    if share is None or math.isnan(share):
        return MISSING
    return f"{percent(share)} ({percent(low).removesuffix('%')}-{percent(high)})"
