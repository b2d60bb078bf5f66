"""The best schedule that can be found for a goal, and a bound on all others."""

import math
import time
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.live.stream import Arrival
from planner.scheduling.beam import Beam
from planner.scheduling.diary import Diary
from planner.scheduling.options import Goal, Options
from planner.scheduling.relaxation import Prices, Relaxation
from planner.scheduling.workday import Booking, Optimistic, Workday, by_bundle

_WORK, _WIDTHS = 400_000, (8, 1000)
"""Options times the width of the beam."""
_MOST_STEPS = 12_000
_REORDERED, _REORDERINGS = 3000, (2, 30)
"""Options gone through in other orders than that of arrival, and how many orders that may be."""


class Found(NamedTuple):
    bookings: list[Booking]
    value: float
    bound: float
    """On the goal's value."""


def search(goal: Goal, starts: Iterable[list[Booking]], gap: float, until: float) -> Found:
    """No worse than any of `starts` that can be kept. `gap` is an amount, and `until` monotonic."""
    kept = (_kept(goal, start).bookings.values() for start in starts)
    best_start = max(kept, key=goal.value)
    bookings = max(filled(goal, best_start, until), filled(goal, [], until), key=goal.value)
    if time.monotonic() > until:
        return Found(bookings, goal.value(bookings), math.inf)
    value, options = goal.value(bookings), Options(goal)
    has_batches = any(len(cases) > 1 for cases in by_bundle(goal.candidates).values())
    if not options.each:
        return Found(bookings, value, value)
    relaxation = Relaxation(options)
    prices = relaxation.prices(value, gap, until)
    bound = prices.bound
    is_in_order = relaxation.is_pool or np.array_equal(relaxation.latest, options.spans[1])
    steps = _steps(relaxation, prices)
    width = int(np.clip(_WORK // len(steps), *_WIDTHS))
    orders = 1 if is_in_order else 1 + np.clip(_REORDERED // len(steps), *_REORDERINGS)
    for attempt in range(orders):
        if prices.bound - value <= gap or time.monotonic() > until:
            break
        order = _reordered(options, steps, bookings, attempt) if attempt else steps
        beam = Beam(relaxation, prices, order, max(width // 4, 1) if attempt else width)
        found = filled(goal, beam.best(), until)
        if goal.value(found) > value:
            bookings, value = found, goal.value(found)
        if beam.is_complete and is_in_order and len(steps) == len(options.each) and not has_batches:
            bound = value
    if has_batches:
        # Only some batches were tried, so their prices prove nothing.
        workday = Optimistic(*(getattr(goal.workday, of.name) for of in fields(Workday)))
        eased = replace(goal, workday=workday)
        bound = Relaxation(Options(eased, with_batches=False)).prices(value, gap, until).bound
    return Found(bookings, value, max(bound, value))


def filled(goal: Goal, bookings: Iterable[Booking], until: float = math.inf) -> list[Booking]:
    """As many of them as can be kept, and in the gaps whatever else adds to the value."""
    diary = _kept(goal, bookings)
    for case in goal.candidates:
        if time.monotonic() > until:
            break
        if case.position in diary.bookings:
            continue
        helps = (
            goal.lacking(diary.bookings) - goal.lacking([*diary.bookings, case.position])
            if goal.quotas
            else 0
        )
        for worth, analyst in sorted(_worths(goal, case)):
            if goal.penalty * helps <= worth:
                break
            if diary.has_gap(case, analyst) and diary.book((case,), analyst):
                break
    return list(diary.bookings.values())


def _kept(goal: Goal, bookings: Iterable[Booking]) -> Diary:
    case = goal.workday.case
    allowed = (of for of in bookings if goal.worth((case(of.case),), of.analyst) > -math.inf)
    return Diary(goal.workday).following(allowed)


def _worths(goal: Goal, case: Arrival) -> list[tuple[float, int]]:
    """Minus its worth with each analyst who may have it, and that analyst."""
    only, bonus = int(goal.only[case.position]), float(goal.bonus[case.position])
    kinds = enumerate(goal.workday.stream.timetable.kind_of)
    return [(-case.gains[kind] - bonus, at) for at, kind in kinds if only in (NOBODY, at)]


def _steps(relaxation: Relaxation, prices: Prices) -> Ints:
    """In order of arrival. Of very many options, those that the relaxation favours."""
    order, profit = relaxation.by_arrival, relaxation.profit(prices.cases, prices.rows)
    favoured = np.lexsort((-profit[order], -prices.taken[order].round(2)))
    return order[np.sort(favoured[: max(_MOST_STEPS, int((prices.taken > 0.05).sum()))])]


def _reordered(options: Options, steps: Ints, bookings: list[Booking], attempt: int) -> Ints:
    """First by deadline. Then booked cases by their starts, and others anywhere they could go."""
    windows = (options.each[at].window for at in steps)
    earliest, latest, length = np.array([(of.earliest, of.latest, of.seconds) for of in windows]).T
    if attempt == 1:
        return steps[np.argsort(latest + length, kind="stable")]
    random = np.random.default_rng(attempt).random
    start_of = {of.case: of.start for of in bookings}
    booked = np.array([start_of.get(options.each[at].batch[0].position, np.nan) for at in steps])
    stays = (earliest <= booked) & (booked <= latest) & (random(len(steps)) > 0.3 * (attempt % 2))
    anywhere = earliest + random(len(steps)) * (latest - earliest)
    return steps[np.argsort(np.where(stays, booked, anywhere), kind="stable")]
