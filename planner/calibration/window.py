"""The part of a history that may be learned from on a given day."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np

from planner.calibration.calibrator import Calibrator
from planner.calibration.direction import check_direction
from planner.calibration.fit import fit
from planner.core.arrays import ONE_DAY, Dates, Ints
from planner.core.cases import History
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario


@dataclass(frozen=True)
class HistoryWindow:
    label_delay: int = 0
    """Days that a label takes to arrive. At 0, yesterday's labels are known today."""
    start: datetime.date | None = None
    base_rate: float | None = None
    """Today's share of positives, where it differs from the history's."""
    calibrator: Any = None
    """A user's estimator to fit in place of our curves, or a `Calibrator` to use as it is."""

    @property
    def fitted(self) -> Calibrator | None:
        """The calibrator that was given, if it needs no history."""
        given = self.calibrator
        return given.at_base_rate(self.base_rate) if isinstance(given, Calibrator) else None

    def calibrates(self, scenario: Scenario) -> bool:
        """Whether a replay takes its probabilities from a fit, and not from the scenario."""
        return self.calibrator is not None or scenario.stated_probability is None

    def before(self, day: datetime.date | None, history: History) -> History:
        """The cases that may be learned from on `day`, with the labels that had come by then."""
        known = self.known_on(day, history.cases.dates, history.cases.source)
        if known is not None and len(known) < len(history.labels):
            history = history.take(known)
        return history if day is None else history.on(day)

    def known_on(self, day: datetime.date | None, dates: Dates | None, source: str) -> Ints | None:
        """The positions of the dates whose labels had arrived. None: there are no dates to cut.

        By default, `day` is the one after the last.
        """
        if dates is None and (self.label_delay or self.start):
            raise InputError(
                f"{source} has no days to tell apart, which {parameter('label_delay')} and "
                f"{parameter('history_from')} need. Give the cases their dates, or leave those "
                "options out."
            )
        if dates is None or not len(dates):
            return None
        today = dates.max() + ONE_DAY if day is None else np.datetime64(day)
        kept = (today - dates).astype(np.int64) > self.label_delay
        if self.start:
            kept &= dates >= np.datetime64(self.start)
        if not kept.any():
            raise InputError(
                f"{source} runs from {dates.min()} to {dates.max()}, and has no cases to learn "
                f"from before {today}{self._conditions()}. Give earlier cases, or a later day."
            )
        return np.flatnonzero(kept)

    def calibrate(self, known: History, scenario: Scenario) -> Calibrator:
        """Fit on cases that have already been cut to this window."""
        if fitted := self.fitted:
            fitted.check_suits(scenario)
            _check_learned_no_later(fitted, known)
            return fitted
        read = known.known
        labels = read.labels[read.in_sample]
        positives = int(labels.sum())
        if not 0 < positives < len(labels):
            dates = known.cases.dates
            until = f" up to {dates.max()}" if dates is not None and len(dates) else ""
            lacks_labels = read.remedy and (read.set_aside.any() or not len(labels))
            fair = " in a fair sample" * bool(read.set_aside.any())
            advice = f"{read.account} {read.remedy}" if lacks_labels else "Give a longer history."
            raise InputError(
                f"{known.cases.source} has {positives:,} positive and {len(labels) - positives:,} "
                f"negative labels{fair}{until}{self._conditions()}. Calibration needs some of "
                f"each. {advice}"
            )
        check_direction(known, scenario)
        return fit(known, scenario, self.calibrator).at_base_rate(self.base_rate)

    def _conditions(self) -> str:
        options = {"label_delay": self.label_delay, "history_from": self.start and str(self.start)}
        given = " and ".join(parameter(name, value) for name, value in options.items() if value)
        return f" with {given}" if given else ""


def calibrate_before(
    day: datetime.date | None, history: History, window: HistoryWindow, scenario: Scenario
) -> Calibrator:
    return window.calibrate(window.before(day, history), scenario)


def _check_learned_no_later(fitted: Calibrator, known: History) -> None:
    dates = known.cases.dates
    if dates is None or fitted.last_date is None or np.datetime64(fitted.last_date) > dates.max():
        raise InputError(
            f"{parameter('calibrator')} may have learned from the cases that it would be judged "
            f"on in {known.cases.source}. Fit it on earlier dates, or leave it out."
        )
