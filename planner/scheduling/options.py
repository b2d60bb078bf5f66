"""What a schedule is asked to achieve, and every way in which a review could be booked."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.live.stream import Arrival
from planner.scheduling.workday import Batch, Booking, DayLimit, Window, Workday, by_bundle

_BATCH_SIZES = 6
"""Of a bundle, runs of up to this many cases are tried, and the longest that are open at once."""


class Quota(NamedTuple):
    counts: Bools
    """(cases,)"""
    reviews: float


@dataclass(frozen=True)
class Goal:
    """The most gain, plus bonuses, less a penalty for each review that a quota lacks."""

    workday: Workday
    bonus: Floats
    """(cases,) For a review, on top of its gain. Minus infinity rules the review out."""
    only: Ints
    """(cases,) The one analyst who may have each. NOBODY where any may."""
    quotas: Sequence[Quota] = ()
    penalty: float = 0.0

    def worth(self, batch: Batch, analyst: int) -> float:
        if any(self.only[case.position] not in (NOBODY, analyst) for case in batch):
            return -np.inf
        return self.workday.gain(batch, analyst) + sum(self.bonus[c.position] for c in batch)

    def lacking(self, cases: Collection[int]) -> float:
        return sum(max(0.0, of.reviews - of.counts[list(cases)].sum()) for of in self.quotas)

    def value(self, bookings: Collection[Booking]) -> float:
        worth = sum(self.worth((self.workday.case(of.case),), of.analyst) for of in bookings)
        return worth - self.penalty * self.lacking([of.case for of in bookings])

    @cached_property
    def candidates(self) -> list[Arrival]:
        """The cases whose review could add to the value, most for each minute first."""
        stream = self.workday.stream
        worth = stream.gain + self.bonus + self.penalty * sum(of.counts for of in self.quotas)
        possible = (stream.reachable | (stream.scenario.bundle is not None)) & ~stream.forbidden
        cases = np.flatnonzero((worth > 0) & possible & (stream.due >= self.workday.now))
        order = np.argsort(-worth[cases] / stream.minutes[cases], kind="stable")
        return stream.arrivals(cases[order])


class Option(NamedTuple):
    """A batch for some member of a crew, in one stretch."""

    batch: Batch
    crew: int
    window: Window
    worth: float
    idle: float
    """Real time less the crew's working time, which leaves out the hours when it is away."""
    cases: list[int]
    """Positions among the candidates."""
    rows: list[list[int]]
    """For each member, the limits and quotas that it counts towards."""
    amounts: list[float]


@dataclass
class Options:
    """The rows are the quotas, as limits on minus their reviews, and then the daily limits."""

    goal: Goal
    with_batches: bool = True
    crews: list[list[int]] = field(default_factory=list)
    """Analysts who could swap their whole schedules."""
    each: list[Option] = field(default_factory=list)
    _row_of: dict[DayLimit, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        goal, workday = self.goal, self.goal.workday
        singled_out = {*goal.only.tolist(), *(of.analyst for of in workday.spent)}
        for crew in workday.stream.timetable.crews:
            alone = [at for at in crew if {at, workday.names[at]} & singled_out]
            rest = [at for at in crew if at not in alone]
            self.crews += [[at] for at in alone] + [rest] * bool(rest)
        number = {case.position: at for at, case in enumerate(goal.candidates)}
        batches: list[Batch] = [(case,) for case in goal.candidates]
        batches += _bundled(goal.candidates) if self.with_batches else ()
        for at in range(len(self.crews)):
            self.each += self._of_crew(at, batches, number)

    @cached_property
    def room(self) -> Floats:
        """(rows,)"""
        limits = map(self.goal.workday.room, self._row_of)
        return np.array([*(-quota.reviews for quota in self.goal.quotas), *limits], dtype=float)

    @cached_property
    def spans(self) -> Floats:
        """(3, options) The earliest start, the latest and the length, in working time."""
        spans = [
            (of.window.earliest - of.idle, of.window.latest - of.idle, of.window.seconds)
            for of in self.each
        ]
        return np.array(spans).reshape(-1, 3).T

    def _of_crew(self, crew: int, batches: list[Batch], number: dict[int, int]) -> Iterator[Option]:
        goal, workday, members = self.goal, self.goal.workday, self.crews[crew]
        idle, worked = {}, 0.0
        for stretch in workday.stretches[members[0]]:
            idle[stretch] = stretch.start - worked
            worked += stretch.closes - stretch.start
        for batch in batches:
            if (worth := goal.worth(batch, members[0])) == -np.inf:
                continue
            positions = [case.position for case in batch]
            counts = [-float(quota.counts[positions].sum()) for quota in goal.quotas]
            for window in workday.windows(batch, members[0]):
                use = sum(window.minutes), window.stretch.day
                needs = [workday.needs(batch, member, *use) for member in members]
                if any(amount > workday.room(limit) for limit, amount in needs[0]):
                    continue
                rows = [[*range(len(counts)), *(self._row(of) for of, _ in own)] for own in needs]
                amounts = counts + [amount for _, amount in needs[0]]
                cases = [number[position] for position in positions]
                yield Option(batch, crew, window, worth, idle[window.stretch], cases, rows, amounts)

    def _row(self, limit: DayLimit) -> int:
        return self._row_of.setdefault(limit, len(self.goal.quotas) + len(self._row_of))


def _bundled(cases: Iterable[Arrival]) -> Iterator[Batch]:
    """Cases of one key that arrive in a row, and are all open at some moment."""
    for bundle in by_bundle(cases).values():
        for first, case in enumerate(bundle):
            run = [each for each in bundle[first:] if each.time <= case.due]
            for size in sorted({*range(1, min(len(run), _BATCH_SIZES) + 1), len(run)} - {1}):
                yield tuple(sorted(run[:size], key=lambda each: each.due))
