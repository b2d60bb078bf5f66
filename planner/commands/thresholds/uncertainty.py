"""Intervals for the scan's rates, counts and totals. Cases are taken to be independent."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from planner.commands.thresholds.figures import DAYS_A_YEAR, Columns
from planner.commands.thresholds.scan import Scan, Tally
from planner.core.arrays import Floats, Ints
from planner.core.cases import History
from planner.replay.intervals import UPPER_QUANTILE, wilson

USUAL_Z = NormalDist().inv_cdf(UPPER_QUANTILE)


class Side(NamedTuple):
    """Some of the labelled cases, such as the positives that are not flagged."""

    total: Floats
    unit: Floats
    """The weight that one of them typically carries, allowing for a heavy one not yet drawn."""


def share_interval(part: Side, rest: Side) -> tuple[Floats, Floats]:
    """Wilson's interval for `part / (part + rest)`, with each side's variance at its own weight."""
    total = part.total + rest.total
    share = part.total / np.where(total > 0, total, 1)
    ends = share, share
    for _ in range(20):
        counts = [total / ((1 - end) * part.unit + end * rest.unit) for end in ends]
        ends = wilson(share, counts[0])[0], wilson(share, counts[1])[1]
    return np.where(total > 0, ends[0], np.nan), np.where(total > 0, ends[1], np.nan)


def sides(scan: Scan, history: History, cutoffs: Ints) -> tuple[Side, Side, Side]:
    """The true positives, the false positives and the false negatives."""
    above = below = np.ones(len(cutoffs))
    if history.weights is not None:
        ranked = np.pad(history.weights[scan.ranking.order], 1, constant_values=1)
        flagged = scan.ranking.flagged[cutoffs]
        above = np.maximum.accumulate(ranked)[flagged]
        below = np.maximum.accumulate(ranked[::-1])[::-1][flagged + 1]

    def side(tally: Tally, start: Ints | int, end: Ints | int, heaviest: Floats) -> Side:
        total, squares = (each.count[end] - each.count[start] for each in (tally, tally.squared))
        unseen = tally.shift * heaviest
        return Side(total, (squares + unseen**2) / (total + unseen))

    return (
        side(scan.positives, 0, cutoffs, above),
        side(scan.negatives, 0, cutoffs, above),
        side(scan.positives, cutoffs, -1, below),
    )


def rate_intervals(tp: Side, fp: Side, fn: Side) -> Columns:
    columns = {}
    for name, rest in ("precision", fp), ("recall", fn):
        columns[f"{name}_low"], columns[f"{name}_high"] = share_interval(tp, rest)
    return columns


def per_day(name: str, total: Floats, ends: tuple[Floats, Floats], scale: Any) -> Columns:
    """A file's total and the ends of its interval, as figures a day and a year."""
    periods = {"day": scale, "year": scale * DAYS_A_YEAR}
    return {
        f"{name}_per_{period}{suffix}": factor * figure
        for period, factor in periods.items()
        for suffix, figure in zip(("", "_low", "_high"), (total, *ends), strict=True)
    }


def count_interval(count: Floats, cases: float, unit: Floats | float) -> tuple[Floats, Floats]:
    low, high = wilson(np.minimum(count / cases, 1), np.asarray(cases / unit))
    return cases * low, np.maximum(cases * high, count)


def total_interval(
    total: Floats, squares: Floats, cases: float, z: Floats | float = USUAL_Z
) -> tuple[Floats, Floats]:
    """The normal interval for a sum over cases, from the sum of their squares."""
    variance = np.maximum(squares - total**2 / cases, 0)
    reach = z * np.sqrt(variance)
    return total - reach, total + reach
