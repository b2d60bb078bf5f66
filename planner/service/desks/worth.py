"""What each case is worth on its own under a daily plan. Its first answer needs no more."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from planner.calibration import Calibrator
from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Column
from planner.core.classes import Forecast
from planner.core.formula.tape import Tape
from planner.core.formula.term import Term
from planner.core.rules import matching
from planner.core.scope import Scope
from planner.core.timetable import Timetable
from planner.live.recorder import Recorder
from planner.live.terms import Terms


class DailyWorth(NamedTuple):
    """To whoever is on shift. Each array is (cases,)."""

    probability: Floats
    gain: Floats
    """The most that a review saves over the best unreviewed action. Minus infinity with nobody."""
    minutes: Floats
    """Of the quickest review."""
    blocks: Bools
    required: Bools
    excluded: Bools

    @classmethod
    def of(cls, scope: Scope, forecast: Forecast, timetable: Timetable, day: int) -> Self:
        terms, every = Terms.of(scope, timetable, forecast), np.arange(len(scope.cases))
        figures = _figures(terms, every, scope, timetable, day)
        return cls._make(np.broadcast_to(each, len(every)) for each in figures)

    @property
    def priority(self) -> Floats:
        """The gain for each minute, or for each review where none is timed."""
        gain, minutes = self.gain, self.minutes
        return np.where(gain > -np.inf, gain, 0.0) / np.where(minutes > 0, minutes, 1)


class LoneDailyWorth:
    """The same figures for one case, from their recorded terms, which is several times quicker."""

    def __init__(self, timetable: Timetable, calibrator: Calibrator | None, day: int) -> None:
        recorder = Recorder(timetable, calibrator)
        figures = _figures(recorder.terms, np.zeros(1, np.intp), recorder.scope, timetable, day)
        self._tape = Tape([Term(each).program for each in (*figures, *recorder.needed)])

    def of(self, cells: Mapping[Column, Any]) -> DailyWorth | None:
        """None where a formula has no value for the case. `DailyWorth.of` then says why."""
        values = self._tape.on_case([cells[column] for column in self._tape.columns])
        if math.isnan(sum(values[len(DailyWorth._fields) :])):
            return None
        figures = np.array(values[: len(DailyWorth._fields)], dtype=float)[:, None]
        return DailyWorth._make([*figures[:3], *(figures[3:] > 0)])


def _figures(terms: Terms, cases: Ints, scope: Scope, timetable: Timetable, day: int) -> list[Any]:
    """The fields of `DailyWorth`, as arrays or as terms."""
    gain: Any = -np.inf
    minutes: Any = np.inf
    shifts = zip(timetable.kind_of, timetable.roster(day).shifts, strict=True)
    for kind in {kind for kind, shift in shifts if shift.present}:
        gain = np.maximum(gain, terms.gain(kind, cases))
        minutes = np.minimum(minutes, terms.minutes(kind, cases))
    demands: dict[str, Any] = {"all": np.False_, "none": np.False_}
    for rule in timetable.scenario.rules:
        if rule.review:
            demands[rule.review] = matching(rule, scope) | demands[rule.review]
    return [terms.probability, gain, minutes, terms.unreviewed > 0, *demands.values()]
