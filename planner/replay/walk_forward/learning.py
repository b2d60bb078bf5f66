"""What is known on each test day: a calibration and a tuned threshold, from earlier days only."""

import datetime
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from planner.calibration import Calibrator, HistoryWindow
from planner.core.arrays import Floats, Ints
from planner.core.cases import Cases, History
from planner.core.classes import ByClass, stacked
from planner.core.costs import Saving
from planner.core.errors import InputError, parameter
from planner.core.evaluation import Evaluation
from planner.core.parallel import Workers
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.scenario import Scenario
from planner.core.summary import IF_SET
from planner.policies.simple import ByScore
from planner.replay.day import Day, open_on
from planner.replay.holdout import Holdout
from planner.replay.replay import DAYS_IN_A_CHUNK, Epoch, Replay
from planner.replay.scoring import Outcomes, Scorer

TUNED = "tuned_threshold"

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Fit:
    """One occasion of learning from earlier days."""

    date: datetime.date | None
    """The first day that was decided with it."""
    days: int
    cases: int
    tuned_threshold: float | None
    """None flags nothing."""
    calibration: Calibrator | None
    """None where the scenario states its probabilities."""
    tuned_order: str | None = field(default=None, metadata=IF_SET)
    """Under a deadline, what the tuned threshold takes first: the `oldest`, or the top `score`."""


@dataclass(frozen=True)
class TunedThreshold:
    """Alerts from the highest score down, at the cut-off of the latest fit."""

    fits: Sequence[Fit]

    def decide(self, problem: Problem) -> Plan:
        made = [
            fit for fit in self.fits if not (fit.date and problem.day and problem.day < fit.date)
        ]
        threshold = made[-1].tuned_threshold
        cut_off = math.inf if threshold is None else problem.cases.as_risk(threshold)
        return ByScore(cut_off).decide(problem)


class Lesson(NamedTuple):
    """What one fit learns from, and what it then decides. Cases are positions in the history."""

    fit: Fit
    cases: Ints
    decides: Ints


class _Knowledge(NamedTuple):
    """What one fit may learn from."""

    day: int
    known_days: range
    undecided: Ints
    """Cases of those days that a backlog may yet bring up, so that their labels stay hidden."""


class _Descent(NamedTuple):
    """The reviews that a day adds as its threshold falls from the top score to the bottom.

    Alerts are worked from the highest score down, so lowering the threshold never changes an
    earlier review, and one pass gives the saving of every cut-off. Each array is (reviews,).
    """

    time: np.datetime64
    case: Ints
    cut_off: Floats
    """The highest threshold at which the case is reviewed, on the scale of `Cases.risk`."""
    gain: Saving
    """Over leaving it unreviewed."""
    by_class: ByClass


@dataclass(frozen=True)
class Learner:
    history: History
    scenario: Scenario
    holdout: Holdout
    window: HistoryWindow
    refit: int | None
    """Learn again every so many days."""
    workers: Workers

    def fits(self) -> list[Fit]:
        as_score = self.history.cases.as_risk
        return [
            replace(fit, tuned_threshold=as_score(cut_off) if math.isfinite(cut_off) else None)
            for fit, cut_off in zip(self._untuned(), self._cut_offs(), strict=True)
        ]

    @cached_property
    def scorer(self) -> Scorer:
        """For the test days, once they are decided."""
        return Scorer(self.history.cases.ids, Outcomes.of(self.history), self.holdout.by_day)

    def lessons(self) -> Iterator[Lesson]:
        """For policies that do their own tuning."""
        holdout = self.holdout
        for known, fit in zip(self._knowledge, self._untuned(), strict=True):
            cases = holdout.cases_of(known.known_days)
            days = range(known.day, min(known.day + self._days_between_fits, len(holdout.days)))
            yield Lesson(fit, cases, holdout.cases_of(days))

    def probability(self, lesson: Lesson, cases: Cases) -> Floats:
        return Day(cases, self.scenario, calibration=lesson.fit.calibration).probability(cases)

    def _untuned(self) -> Iterator[Fit]:
        days = self.holdout.days
        for known, calibration in zip(self._knowledge, self._calibrations, strict=True):
            cases = sum(len(days[day].cases) for day in known.known_days) - len(known.undecided)
            yield Fit(days[known.day].date, len(known.known_days), cases, None, calibration)

    def test_replay(self) -> Replay:
        return self._replay(range(self.holdout.first_test, len(self.holdout.days)))

    def _replay(self, days: range) -> Replay:
        """Of these days of the history. Those before the test have the first fit's calibration."""
        holdout = self.holdout
        epochs = [
            Epoch(
                holdout.times[day],
                holdout.days[day].cases,
                self.scenario,
                self._calibrations[max(0, day - holdout.first_test) // self._days_between_fits],
            )
            for day in days
        ]
        earlier = [day.cases for day in holdout.days[: days.start]]
        return Replay(self.history.cases, epochs, earlier).with_quiet_days()

    @property
    def _days_between_fits(self) -> int:
        if self.refit and self.holdout.seed is not None:
            raise InputError(
                f"{parameter('refit')}: {self.history.cases.source} has no days to count. "
                "Leave it out."
            )
        return self.refit or len(self.holdout.days)

    @cached_property
    def _knowledge(self) -> list[_Knowledge]:
        days = range(self.holdout.first_test, len(self.holdout.days), self._days_between_fits)
        return list(map(self._known_on, days))

    def _known_on(self, day: int) -> _Knowledge:
        holdout, cases = self.holdout, self.history.cases
        known, date = holdout.known_days(day, cases, self.window), holdout.days[day].date
        tested = range(max(known.start, holdout.first_test), known.stop)
        if not (self.scenario.backlog and tested and date):
            return _Knowledge(day, known, np.arange(0))
        recent = holdout.cases_of(tested)
        return _Knowledge(day, known, recent[open_on(date, cases.take(recent), self.scenario)])

    @cached_property
    def _calibrations(self) -> Sequence[Calibrator | None]:
        if not self.window.calibrates(self.scenario):
            return [None] * len(self._knowledge)
        return self.workers.map(self._calibrate, self._knowledge, DAYS_IN_A_CHUNK, "Calibration")

    def _calibrate(self, fits: Sequence[_Knowledge]) -> Iterator[Calibrator]:
        return (self.window.calibrate(self._seen_by(fit)[1], self.scenario) for fit in fits)

    def _seen_by(self, fit: _Knowledge) -> tuple[Ints, History]:
        """The positions of the cases that it learns from, and their labels as they then stood."""
        cases = self.holdout.cases_of(fit.known_days)
        cases = cases[~np.isin(cases, fit.undecided)]
        history, date = self.history.take(cases), self.holdout.days[fit.day].date
        return cases, history.on(date) if date else history

    def _cut_offs(self) -> list[float]:
        """Every fit starts on the same day, so each day is replayed once for all of them."""
        fits = self._knowledge
        replay = replace(self._replay(fits[-1].known_days), forecasts=False)
        work, epochs = partial(_descents, replay), range(len(replay.epochs))
        days = self.workers.map(work, epochs, replay.chunk_size, "Tuning on day")
        cases = np.concatenate([day.case for day in days])
        cut_offs = np.concatenate([day.cut_off for day in days])
        gain = Saving(*np.concatenate([day.gain for day in days], axis=1))
        by_class = stacked([day.by_class for day in days])
        times = np.repeat([day.time for day in days], [len(day.case) for day in days])

        def tuned(fit: _Knowledge) -> float:
            last = self.holdout.times[fit.known_days[-1]]
            kept = (times <= last) & ~np.isin(cases, fit.undecided)
            saving = Saving(gain.if_positive[kept], gain.if_negative[kept])
            realised = self._sample(fit, cases[kept]).realised(saving, by_class[kept])
            return _best_cut_off(cut_offs[kept], realised)

        return list(map(tuned, fits))

    def _sample(self, fit: _Knowledge, cases: Ints) -> Outcomes:
        """These cases' part in the fair sample of the labels that a fit could see."""
        history = self.history
        if history.timing is None and history.known.is_complete:  # Every fit reads them alike.
            return Outcomes.of(history, cases)
        seen, history = self._seen_by(fit)
        if not (known := history.known).in_sample.any():
            raise InputError(
                f"{history.cases.source} has no labels to tune a threshold on before the test. "
                f"{known.account} {known.remedy} A later {parameter('start')} gives it more days."
            )
        return Outcomes.of(history, seen.searchsorted(cases)).fair_sample()


def _descents(replay: Replay, epochs: Sequence[int]) -> Iterator[_Descent]:
    for steps in replay.steps({"every": ByScore(-math.inf)}, epochs):
        time, cases, every, *_ = steps["every"]
        problem = every.problem
        none = Evaluation(problem, ByScore(math.inf).decide(problem))
        drawn = np.False_ if every.plan.sample is None else every.plan.sample.drawn
        added = np.flatnonzero(every.plan.is_reviewed & ~none.plan.is_reviewed & ~drawn)
        gain = Saving(*np.subtract(every.payoffs, none.payoffs)[:, added])
        by_class = every.by_class(added)
        by_class["saving"] -= none.by_class(added)["saving"]
        cut_offs = problem.items.spread(problem.item_scores)[added]
        yield _Descent(time, cases[added], cut_offs, gain, by_class)


def _best_cut_off(cut_offs: Floats, gains: Floats) -> float:
    """The highest of the cut-offs whose reviews gain most. Infinity flags nothing."""
    negated, group = np.unique(-np.append(cut_offs, np.inf), return_inverse=True)
    savings = np.cumsum(np.bincount(group, np.append(gains, 0.0)))
    as_good = savings >= savings.max() - _ROUNDING * np.abs(gains).sum()
    return float(-negated[np.argmax(as_good)])
