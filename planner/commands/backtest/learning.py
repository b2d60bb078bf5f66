"""What is known on each test day: a calibration and a tuned threshold, from earlier days only."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from planner.calibration import Calibration, HistoryWindow
from planner.commands.backtest.outcomes import Outcomes
from planner.commands.backtest.replay import DAYS_IN_A_CHUNK, Morning, Replay
from planner.commands.backtest.tuning import best_cut_off, descents
from planner.core.arrays import Ints
from planner.core.cases import History
from planner.core.errors import InputError
from planner.core.findings import Summary
from planner.core.parallel import Workers
from planner.replay.day import open_on


class Fit(NamedTuple):
    """One occasion of learning."""

    day: int
    known_days: range
    undecided: Ints
    """Cases of those days that a backlog may yet bring up, so that their labels stay hidden."""


def learn(
    replay: Replay, history: History, window: HistoryWindow, refit: int | None, workers: Workers
) -> tuple[list[Morning], list[Summary]]:
    """The morning of each test day, and an account of each fit."""
    days, first = replay.holdout.days, replay.holdout.first_test
    if refit and days[first].date is None:
        raise InputError(f"--refit: {history.cases.source} has no days to count. Leave it out.")
    every = refit or len(days)
    fits = [_fit_on(day, replay, window) for day in range(first, len(days), every)]
    calibrations: Sequence[Calibration | None] = [None] * len(fits)
    if replay.scenario.probability is None:
        work = partial(_calibrations, replay, history, window)
        calibrations = workers.map(work, fits, DAYS_IN_A_CHUNK, "Calibration")
    # The days before the first fit are worked with its calibration, to tune the threshold.
    in_force = [max(0, day - first) // every for day in range(len(days))]
    mornings = [Morning(day, calibrations[fit]) for day, fit in enumerate(in_force)]
    cut_offs = _tuned_thresholds(replay, Outcomes.of(history), mornings, fits, workers)
    accounts = [
        {
            "date": date.isoformat() if (date := days[fit.day].date) else None,
            "days": len(fit.known_days),
            "cases": sum(len(days[day].cases) for day in fit.known_days) - len(fit.undecided),
            "tuned_threshold": cut_off if math.isfinite(cut_off) else None,
            "calibration": calibration and calibration.to_dict(),
        }
        for fit, cut_off, calibration in zip(fits, cut_offs, calibrations, strict=True)
    ]
    tests = mornings[first:]
    return [
        day._replace(tuned_threshold=cut_offs[in_force[day.position]]) for day in tests
    ], accounts


def _fit_on(day: int, replay: Replay, window: HistoryWindow) -> Fit:
    holdout = replay.holdout
    known, date = holdout.known_days(day, replay.cases, window), holdout.days[day].date
    tested = range(max(known.start, holdout.first_test), known.stop)
    if not (replay.scenario.backlog and tested and date):
        return Fit(day, known, np.arange(0))
    cases = holdout.cases_of(tested)
    return Fit(day, known, cases[open_on(date, replay.cases.take(cases), replay.scenario)])


def _calibrations(
    replay: Replay, history: History, window: HistoryWindow, fits: Sequence[Fit]
) -> Iterator[Calibration]:
    for fit in fits:
        cases = replay.holdout.cases_of(fit.known_days)
        yield window.calibrate(history.take(cases[~np.isin(cases, fit.undecided)]))


def _tuned_thresholds(
    replay: Replay,
    outcomes: Outcomes,
    mornings: Sequence[Morning],
    fits: Sequence[Fit],
    workers: Workers,
) -> list[float]:
    """Every fit starts on the same day, so each day is walked once for all of them."""
    if not outcomes.weight[replay.holdout.cases_of(fits[0].known_days)].any():
        raise InputError(
            f"{replay.cases.source} has no labels on the days before the test, so no threshold "
            "can be tuned. Fill them in, or choose a later --from."
        )
    walked = [mornings[day] for day in fits[-1].known_days]
    walks = workers.map(partial(descents, replay), walked, replay.chunk_size, "Tuning on day")
    cases = np.concatenate([walk.case for walk in walks])
    cut_offs = np.concatenate([walk.cut_off for walk in walks])
    gains = np.concatenate([outcomes.at(walk.case).realised(walk.gain) for walk in walks])
    day = np.repeat(fits[-1].known_days, [len(walk.case) for walk in walks])
    seen = ((day < fit.known_days.stop) & ~np.isin(cases, fit.undecided) for fit in fits)
    return [best_cut_off(cut_offs[known], gains[known]) for known in seen]
