"""A queue under a deadline: can its times be kept or, if it has none, can times be found?"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.commands.check.result import Violation, about_cases
from planner.commands.plan.timed import TimedRun
from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.plan import ACTIONS
from planner.core.reported import Listing
from planner.core.timetable import Stretch, as_date, days_around
from planner.live.reach import duration
from planner.live.stream import Arrival, counted_rules
from planner.scheduling.options import Goal
from planner.scheduling.search import search
from planner.scheduling.workday import EVERYONE, Booking, DayLimit, Workday
from planner.solver.model import Settings


class Judged(NamedTuple):
    given: Evaluation
    unplaced: Ints
    """The listed reviews for which no time was found."""
    settled: bool
    """Whether it is proven that they cannot all have one."""
    violations: list[Violation]
    """Those that only a clock shows."""


def judged(run: TimedRun, listing: Listing, settings: Settings) -> Judged:
    workday = run.timed.workday
    reviews = listing.where(listing.actions == ACTIONS.index("review"))
    cases = np.argsort(workday.stream.case)[reviews.cases]
    analysts = reviews.analysts if len(workday.names) > 1 else np.zeros_like(cases)
    settled, violations = True, []
    if reviews.starts is None:
        bookings, settled = _fitted(run, cases, analysts, settings)
    elif (analysts == NOBODY).any():
        raise InputError("A queue that says when each review starts must also name its `analyst`.")
    else:
        bookings = list(_as_listed(workday, cases, analysts, reviews.starts))
        violations = [*_out_of_time(workday, bookings), *_on_other_days(run, bookings)]
    given = run.timed.evaluation(bookings)
    blocked = given.plan.blocked.copy()
    blocked[listing.cases] = listing.actions == ACTIONS.index("block")
    given = replace(given, plan=replace(given.plan, blocked=blocked))
    return Judged(given, reviews.cases[~given.plan.is_reviewed[reviews.cases]], settled, violations)


def _fitted(
    run: TimedRun, cases: Ints, analysts: Ints, settings: Settings
) -> tuple[list[Booking], bool]:
    """Times for as many as can have one, and whether it is proven that no more can."""
    workday = run.timed.workday
    stream = workday.stream
    gains = [gain for case in stream.arrivals(cases) for gain in case.gains if gain > -math.inf]
    each = 4 * sum(map(abs, gains)) + 1
    bonus, only = np.full(len(stream), -np.inf), np.full(len(stream), NOBODY)
    bonus[cases], only[cases] = each, analysts
    starts = [run.timed.bookings(run.evaluation), _in_listed_order(workday, cases, analysts)]
    found = search(Goal(workday, bonus, only), starts, each / 100, settings.deadline_from_now())
    out_of_reach = not (stream.scenario.bundle or stream.reachable[cases].all())
    is_ruled_out = out_of_reach or found.bound < each * (len(cases) - 0.25)
    return found.bookings, len(found.bookings) == len(cases) or is_ruled_out


def _in_listed_order(workday: Workday, cases: Ints, analysts: Ints) -> list[Booking]:
    """With times before any shift, so that each takes its analyst's first gap in turn."""
    rows = enumerate(zip(cases.tolist(), analysts.tolist(), strict=True))
    return [Booking(case, who, at, at, math.inf, 0) for at, (case, who) in rows if who != NOBODY]


def _as_listed(workday: Workday, cases: Ints, analysts: Ints, starts: Floats) -> Iterator[Booking]:
    """A case that follows another of its bundle at once takes only its share of the time."""
    batches: dict[tuple[int, str], tuple[tuple[Arrival, ...], float]] = {}
    for start, position, analyst in sorted(
        zip(starts.tolist(), cases.tolist(), analysts.tolist(), strict=True)
    ):
        case = workday.case(position)
        before, until = batches.get((analyst, case.bundle), ((), -math.inf))
        batch = (*before, case) if case.bundle and start <= until else (case,)
        minutes, alone = workday.minutes(batch, analyst)[-1], workday.minutes((case,), analyst)[0]
        minutes, alone = (0.0, 0.0) if alone == math.inf else (minutes, alone)
        batches[analyst, case.bundle] = batch, start + duration(alone)
        stretch = _stretch_at(workday, analyst, start)
        day = stretch.day if stretch else case.day
        yield Booking(position, analyst, start, start + duration(minutes), minutes, day)


def _stretch_at(workday: Workday, analyst: int, time: float) -> Stretch | None:
    shifts = (workday.stream.timetable.on(day)[analyst] for day in days_around(time, time))
    return next((of for shift in shifts for of in shift if of.start <= time < of.closes), None)


def _out_of_time(workday: Workday, bookings: list[Booking]) -> Iterator[Violation]:
    """`bookings` are in order of start."""
    wrong: dict[tuple[str, str], list[str]] = defaultdict(list)
    free = [-math.inf] * len(workday.names)
    for position, analyst, start, end, *_ in bookings:
        case, stretch = workday.case(position), _stretch_at(workday, analyst, start)
        faults = {
            ("handles", "With an analyst who does not handle them"): (
                workday.gain((case,), analyst) == -math.inf
            ),
            ("arrival", "Started before they arrive"): start < case.time,
            ("deadline", "Ended after their deadline"): end > case.due,
            ("shift", "Not within one stretch of the analyst's shift"): (
                stretch is None or end > stretch.end
            ),
            ("overlap", "Started while the analyst is on another review"): (
                start < free[analyst] and not workday.stream.timetable.is_pool
            ),
        }
        free[analyst] = max(free[analyst], end)
        for fault in filter(faults.get, faults):
            wrong[fault].append(case.id)
    return (about_cases(name, what, ids) for (name, what), ids in wrong.items())


def _on_other_days(run: TimedRun, bookings: list[Booking]) -> Iterator[Violation]:
    """The limits of shifts that start on another day. The day's own are in its evaluation."""
    workday = run.timed.workday
    used: Counter[DayLimit] = Counter()
    for case, analyst, _, _, minutes, day in bookings:
        used.update(dict(workday.needs((workday.case(case),), analyst, minutes, day)))
    for limit, use in used.items():
        if limit.day != run.timed.today and use > workday.room(limit):
            is_rule, upper = limit.unit == "rule", workday.upper(limit)
            if is_rule:
                name = counted_rules(workday.stream.scenario)[limit.owner].name
            else:
                owner = "capacity" if limit.owner == EVERYONE else workday.names[limit.owner]
                name = f"{owner} {limit.unit}"
            message = f"{name} on {as_date(limit.day)}: {use:.10g}, over the limit of {upper:.10g}."
            yield Violation("rule" if is_rule else "capacity", name, use - upper, message)
