"""The part of a history that may be learned from on a given day."""

import datetime
from dataclasses import dataclass

import numpy as np

from planner.calibration.calibration import Calibration, label_weights
from planner.core.cases import History
from planner.core.errors import InputError


@dataclass(frozen=True)
class HistoryWindow:
    label_delay: int = 0
    """Days that a label takes to arrive. At 0, yesterday's labels are known today."""
    start: datetime.date | None = None
    base_rate: float | None = None
    """Today's share of positives, where it differs from the history's."""

    def before(self, day: datetime.date | None, history: History) -> History:
        """The cases whose labels had arrived by `day`: by default, the day after the last."""
        dates, source = history.cases.dates, history.cases.source
        if dates is None:
            if self.label_delay or self.start:
                raise InputError(
                    f"{source} has no dates, which --label-delay and --history-from need. "
                    "Add a date column, or leave those options out."
                )
            return history
        if not len(dates):
            return history
        today = dates.max() + 1 if day is None else np.datetime64(day)
        kept = (today - dates).astype(np.int64) > self.label_delay
        if self.start:
            kept &= dates >= np.datetime64(self.start)
        if not kept.any():
            raise InputError(
                f"{source} runs from {dates.min()} to {dates.max()}, and has no cases to learn "
                f"from before {today}{self._conditions()}. Give earlier cases, or a later day."
            )
        return history if kept.all() else history.take(np.flatnonzero(kept))

    def calibrate(self, known: History) -> Calibration:
        """Fit on cases that have already been cut to this window."""
        labels = known.labels[label_weights(known) > 0]
        positives = int(labels.sum())
        if not 0 < positives < len(labels):
            dates = known.cases.dates
            until = f" up to {dates.max()}" if dates is not None and len(dates) else ""
            raise InputError(
                f"{known.cases.source} has {positives:,} positive and {len(labels) - positives:,} "
                f"negative labels{until}{self._conditions()}. Calibration needs some of each: "
                "give a longer history."
            )
        return Calibration.fit(known, self.base_rate)

    def _conditions(self) -> str:
        options = {"--label-delay": self.label_delay, "--history-from": self.start}
        given = " and ".join(f"{option} {value}" for option, value in options.items() if value)
        return f" with {given}" if given else ""


def calibrate_before(
    day: datetime.date | None, history: History, window: HistoryWindow
) -> Calibration:
    return window.calibrate(window.before(day, history))
