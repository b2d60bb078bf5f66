"""Delayed feedback: which labels had arrived by a day, and which cases were old enough to judge."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import ONE_DAY, Bools, Dates, Floats, Ints

_MOST_DELAYS = 0.95
"""Where no maturity is stated, it is the delay within which this share of the positives came."""
_LONGEST_SILENCE = np.timedelta64(270, "D")
"""Labels come steadily. A longer gap between their dates is the mark of a mistyped year."""


def stray_label_dates(label_dates: Dates, last_case: np.datetime64, mature_after: int) -> Bools:
    """Those that lie far beyond every other date, and alone would make the last cases mature."""
    days = np.unique(np.append(label_dates[label_dates > last_case], last_case))
    is_gap = (np.diff(days) > _LONGEST_SILENCE) & (days[:-1] < last_case + mature_after * ONE_DAY)
    if not is_gap.any():
        return np.zeros(len(label_dates), dtype=bool)
    return np.asarray(label_dates > days[is_gap.argmax()])


class ArrivedLabels(NamedTuple):
    """Each array is (cases,)."""

    labels: Floats
    young: Bools
    """A positive label may yet come."""
    mature_after: int | None
    """As stated, or as the delays show."""


@dataclass(frozen=True)
class Timing:
    """When the labels of a history come to be known."""

    last_day: np.datetime64
    """The latest date in the file, of a case or of a label."""
    as_of: np.datetime64
    """Labels are read as they stood at the end of this day."""
    label_dates: Dates | None = None
    """(cases,) NaT where a label has none."""
    mature_after: int | None = None
    """With no positive label after this many days, a case is negative."""

    @classmethod
    def of(cls, dates: Dates, label_dates: Dates | None, mature_after: int | None) -> Self:
        """As of the latest date in the file."""
        last = dates.max() if label_dates is None else np.fmax(dates, label_dates).max()
        return cls(last, last, label_dates, mature_after)

    def take(self, cases: Ints) -> Self:
        dated = self.label_dates
        return self if dated is None else replace(self, label_dates=dated[cases])

    def arrived(self, labels: Floats, dates: Dates, *, zeros_are_verdicts: bool) -> ArrivedLabels:
        """A 0 with no date only means "no chargeback yet", unless `zeros_are_verdicts`."""
        age = (self.as_of - dates).astype(np.int64)
        label_dates = self.label_dates
        if label_dates is None:
            label_dates = np.broadcast_to(np.datetime64("NaT", "D"), len(labels))
        undated, pending = np.isnat(label_dates), label_dates > self.as_of
        bare = undated & (labels == 0) & (not zeros_are_verdicts)
        seen = np.where(pending | (age < 0), np.nan, labels)
        if self.mature_after is not None:
            young = age < self.mature_after
            # On an earlier day, nothing shows that a label with no date had come.
            seen[young & (undated if self.as_of < self.last_day else bare)] = np.nan
            seen[~young & np.isnan(seen)] = 0.0
            return ArrivedLabels(seen, young, self.mature_after)
        if np.count_nonzero(bare) <= np.count_nonzero(np.isnan(labels)):
            return ArrivedLabels(seen, np.zeros(len(labels), dtype=bool), None)
        # This file writes 0 until a chargeback comes, so that is what a pending label then was.
        delays = (label_dates - dates)[~undated & (seen == 1)].astype(np.int64)
        wait = int(np.quantile(delays, _MOST_DELAYS, method="higher")) if len(delays) else 0
        young = age < wait
        seen[pending & ~young] = 0.0
        seen[bare & young] = np.nan
        return ArrivedLabels(seen, young, wait or None)
