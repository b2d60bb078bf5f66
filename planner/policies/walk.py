"""How every simple policy fills the day: required reviews first, then down a ranking."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.limit import TOLERANCE, Limit
from planner.solver.model import Model

_BLOCK_OPTIONS = 2**12
"""About this many options are worked out together."""


def walk(model: Model, priority: Floats, wanted: Bools | bool, *, at_a_loss: bool) -> Ints:
    """Each item's analyst: the one with room who saves most. An item that fits nowhere is skipped.

    Ties go to the earlier item, and then to the earlier analyst.
    """
    day = _Day(model, priority)
    floors = [limit for limit in model.limits if limit.lower > 0]
    counted = [cast(Ints, limit.counts) > 0 for limit in floors]
    required = [items for items, floor in zip(counted, floors, strict=True) if floor.demands_all]
    if required:
        day.fill(np.logical_or.reduce(required), least_gain=-math.inf)
    for items, floor in zip(counted, floors, strict=True):
        day.fill(items, least_gain=-math.inf, until=floor)
    day.fill(wanted, least_gain=-math.inf if at_a_loss else 0.0)
    return day.analyst_of


class _Run(NamedTuple):
    """Reviews that follow one another in the ranking. Each array is (reviews,)."""

    items: Ints
    analysts: Ints
    minutes: Floats

    def first(self, count: int) -> Self:
        return type(self)(self.items[:count], self.analysts[:count], self.minutes[:count])


@dataclass
class _Room:
    """What is left of one shared limit, or of every analyst's own limit of one kind."""

    counts: Ints | None
    """As in Limit."""
    left: Floats
    """(analysts,), or (1,) where it is shared."""

    def need(self, items: Ints, minutes: Floats) -> Floats | Ints:
        return minutes if self.counts is None else self.counts[items]

    def takes(self, run: _Run) -> int:
        """How many of the reviews fit, one after another."""
        owners, needs = self._owners(run.analysts), self.need(run.items, run.minutes)
        overrun = np.flatnonzero(np.bincount(owners, needs, len(self.left)) > self.left)[:, None]
        running = np.cumsum(needs * (owners == overrun), axis=1)
        too_much = np.flatnonzero((running > self.left[overrun]).any(axis=0))
        return int(too_much.min(initial=len(owners)))

    def spend(self, run: _Run) -> None:
        needs = self.need(run.items, run.minutes)
        self.left -= np.bincount(self._owners(run.analysts), needs, len(self.left))

    def _owners(self, analysts: Ints) -> Ints:
        return analysts if len(self.left) > 1 else np.zeros_like(analysts)


def _rooms(model: Model) -> list[_Room]:
    rooms: dict[object, _Room] = {}
    for limit in model.limits:
        if limit.upper < math.inf:
            # Analysts' limits on cases all count by one array, and those on minutes by None.
            shared = limit.analyst is None
            key, owners = (limit, 1) if shared else (id(limit.counts), len(model.speed))
            if key not in rooms:
                rooms[key] = _Room(limit.counts, np.full(owners, math.inf))
            # Half the tolerance, so that rounding in running totals cannot carry a plan past it.
            left, owner = rooms[key].left, limit.analyst or 0
            left[owner] = min(left[owner], limit.upper * (1 + TOLERANCE / 2))
    return list(rooms.values())


class _Day:
    """The reviews placed so far, and the room that they leave."""

    def __init__(self, model: Model, priority: Floats) -> None:
        self.model, self.priority = model, priority
        self.analyst_of = np.full(len(model.ceiling), NOBODY)
        self.rooms = _rooms(model)
        self.least_effort = model.effort.across(np.minimum)
        self.most_effort = self.least_effort.max(initial=0.0)
        self.block_size = max(32, _BLOCK_OPTIONS // len(model.speed))

    def fill(self, wanted: Bools | bool, least_gain: float, until: Limit | None = None) -> None:
        """Place the wanted items in order of priority, or only `until` a floor is met."""
        is_open = self.analyst_of == NOBODY
        waiting = np.flatnonzero(wanted & is_open & (self.model.ceiling > least_gain))
        # Where nothing can run out, the order makes no difference.
        blocks = self._ranked(waiting) if self.rooms or until else self._in_blocks(waiting)
        runs = (run for block in blocks for run in self._runs(block, least_gain))
        if until is None:
            for run in runs:
                self._place(run)
        else:
            self._meet(until, runs)

    def _meet(self, floor: Limit, runs: Iterator[_Run]) -> None:
        counts = cast(Ints, floor.counts)
        lacking = floor.lower - counts[self.analyst_of != NOBODY].sum()
        while lacking > 0 and (run := next(runs, None)):
            added = np.cumsum(counts[run.items])
            self._place(run.first(int(added.searchsorted(lacking)) + 1))
            lacking -= added[-1]

    def _ranked(self, waiting: Ints) -> Iterator[Ints]:
        """The ranking in blocks. No more of it is sorted than the day has room for."""
        head_size = _BLOCK_OPTIONS
        while len(waiting := self._may_fit(waiting)):
            values = self.priority[waiting]
            cut = max(0, len(waiting) - head_size)
            in_head = values >= np.partition(values, cut)[cut]
            head = waiting[in_head][np.argsort(-values[in_head], kind="stable")]
            yield from self._in_blocks(head)
            waiting, head_size = waiting[~in_head], 8 * head_size

    def _in_blocks(self, items: Ints) -> Iterator[Ints]:
        """In order, leaving out those that no longer fit when their turn comes."""
        for start in range(0, len(items), _BLOCK_OPTIONS):
            part = items[start : start + _BLOCK_OPTIONS]
            while len(part := self._may_fit(part)):
                yield part[: self.block_size]
                part = part[self.block_size :]

    def _may_fit(self, items: Ints) -> Ints:
        """A quick sieve, which drops no item that could still fit."""
        longest = np.full(len(self.model.speed), math.inf)
        for room in self.rooms:
            if room.counts is None:
                longest = np.minimum(longest, room.left * self.model.speed * (1 + TOLERANCE))
            elif len(room.left) > 1:
                longest[room.left < 1] = -math.inf
            elif room.left[0] < 1:
                items = items[room.counts[items] == 0]
        if (most := longest.max()) >= self.most_effort:
            return items
        return items[np.broadcast_to(pick(self.least_effort, items) <= most, items.shape)]

    def _runs(self, items: Ints, least_gain: float) -> Iterator[_Run]:
        """Place each run before asking for the next.

        Every item goes to its best analyst with room, up to the first that those before it would
        crowd out. That one and the rest then choose again.
        """
        everyone = np.arange(len(self.model.speed))[:, None]
        gains = self.model.gain(everyone, items)
        minutes = np.broadcast_to(self.model.minutes(everyone, items), gains.shape)
        while len(items):
            usable = gains > least_gain
            for room in self.rooms:
                usable &= room.need(items, minutes) <= room.left[:, None]
            live = np.flatnonzero(usable.any(axis=0))
            if not len(live):
                return
            analysts = np.where(usable, gains, -math.inf).argmax(axis=0)[live]
            run = _Run(items[live], analysts, minutes[analysts, live])
            end = min((room.takes(run) for room in self.rooms), default=len(live))
            yield run.first(end)
            rest = live[end:]
            items, gains, minutes = items[rest], gains[:, rest], minutes[:, rest]

    def _place(self, run: _Run) -> None:
        self.analyst_of[run.items] = run.analysts
        for room in self.rooms:
            room.spend(run)
