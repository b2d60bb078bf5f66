"""How every simple policy fills the day: required reviews first, then down a ranking."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.escalation import ESCALATED
from planner.core.limit import TOLERANCE, Limit, Pool
from planner.policies.first_fit import first_fit
from planner.solver.model import Model
from planner.solver.rows import rule_slots, sums

_BLOCK_OPTIONS = 2**12
"""About this many options are worked out together."""

_FEW_ITEMS = 32


def walk(model: Model, priority: Floats, wanted: Bools | bool, *, at_a_loss: bool) -> Ints:
    """Each item's analyst: the one with room who saves most. An item that fits nowhere is skipped.

    A senior role gets only what nobody who escalates to it has room for.
    Ties go to the earlier item, and then to the earlier analyst.
    """
    day = _Day(model, priority)
    floors = [limit for limit in model.limits if limit.lower > 0]
    for floor in floors:
        if floor.name == ESCALATED:
            day.fill(floor.counted, least_gain=-math.inf)
    if required := [floor.counted for floor in floors if floor.demands_all]:
        day.fill(np.unique(np.concatenate(required)), least_gain=-math.inf)
    for floor in floors:
        day.meet(floor)
    day.fill(
        np.flatnonzero(np.broadcast_to(wanted, len(priority))),
        least_gain=-math.inf if at_a_loss else 0.0,
    )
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
    pool: Pool | None = None

    def need(self, items: Ints, analysts: Ints, minutes: Floats) -> Floats | Ints:
        amounts = minutes if self.counts is None else self.counts[items]
        return amounts if self.pool is None else self.pool.needs(analysts, items, amounts)

    def takes(self, run: _Run) -> int:
        """How many of the reviews fit, one after another."""
        owners, needs = self._owners(run), self.need(*run)
        overrun = np.flatnonzero(np.bincount(owners, needs, len(self.left)) > self.left)[:, None]
        running = np.cumsum(needs * (owners == overrun), axis=1)
        too_much = np.flatnonzero((running > self.left[overrun]).any(axis=0))
        return int(too_much.min(initial=len(owners)))

    def spend(self, run: _Run) -> None:
        needs = self.need(*run)
        self.left -= np.bincount(self._owners(run), needs, len(self.left))

    def _owners(self, run: _Run) -> Ints:
        return run.analysts if len(self.left) > 1 else np.zeros_like(run.analysts)


class _RuleRoom:
    """What is left of all the rules' caps. An item is looked up only in those that count it."""

    def __init__(self, model: Model) -> None:
        caps = [row for row in model.limits if row.kind == "rule" and row.upper < math.inf]
        slots = rule_slots(dict(enumerate(caps)), 1.0, len(caps))
        self.left = np.array([*(cap.upper for cap in caps), math.inf])
        self.rule = np.array([slot.row_of_item for slot in slots])
        self.counts = np.array([slot.counts for slot in slots])

    def admits(self, items: Ints) -> Bools:
        """Whether each fits by itself."""
        return (self.counts[:, items] <= self.left[self.rule[:, items]]).all(axis=0)

    def takes(self, run: _Run) -> int:
        rule, counts = self.rule[:, run.items], self.counts[:, run.items]
        overrun = np.flatnonzero(sums(rule, counts, len(self.left)) > self.left)[:, None]
        running = (counts * (rule == overrun[:, None])).sum(axis=1).cumsum(axis=1)
        too_much = np.flatnonzero((running > self.left[overrun]).any(axis=0))
        return int(too_much.min(initial=len(run.items)))

    def spend(self, run: _Run) -> None:
        self.left -= sums(self.rule[:, run.items], self.counts[:, run.items], len(self.left))


def _rooms(model: Model) -> list[_Room]:
    rooms: dict[object, _Room] = {}
    for limit in model.limits:
        if limit.upper < math.inf and limit.kind != "rule":
            # Analysts' limits on cases all count by one array, and those on minutes by None.
            shared = limit.analyst is None
            key, owners = (limit, 1) if shared else (id(limit.counts), len(model.speed))
            if key not in rooms:
                rooms[key] = _Room(limit.counts, np.full(owners, math.inf), limit.pool)
            # Half the tolerance, so that rounding in running totals cannot carry a plan past it.
            left, owner = rooms[key].left, limit.analyst or 0
            left[owner] = min(left[owner], limit.upper * (1 + TOLERANCE / 2))
    return list(rooms.values())


def _parts(items: Ints) -> Iterator[Ints]:
    return (items[start : start + _BLOCK_OPTIONS] for start in range(0, len(items), _BLOCK_OPTIONS))


class _Day:
    """The reviews placed so far, and the room that they leave."""

    def __init__(self, model: Model, priority: Floats) -> None:
        self.model, self.priority = model, priority
        self.analyst_of = np.full(len(model.ceiling), NOBODY)
        self.rooms, rules = _rooms(model), _RuleRoom(model)
        self.rules = rules if len(rules.rule) else None
        self.caps: list[_Room | _RuleRoom] = [*self.rooms, *filter(None, [self.rules])]
        self.senior_roles = [room.pool for room in self.rooms if room.pool and room.pool.role]
        self.least_effort = model.effort.across(np.minimum)
        self.most_effort = self.least_effort.max(initial=0.0)
        self.block_size = max(_FEW_ITEMS, _BLOCK_OPTIONS // len(model.speed))

    def fill(self, items: Ints, least_gain: float) -> None:
        """Place these items in order of priority."""
        waiting = self._waiting(items, least_gain)
        # Where nothing can run out, the order makes no difference.
        for part in self._ranked(waiting) if self.caps else _parts(waiting):
            for run in self._runs(part, least_gain, len(part)):
                self._place(run)

    def meet(self, floor: Limit) -> None:
        """Place its items in order of priority, until it is met."""
        counts, items = cast(Ints, floor.counts), floor.counted
        lacking = floor.lower - counts[items[self.analyst_of[items] != NOBODY]].sum()
        parts = self._ranked(self._waiting(items, -math.inf)) if lacking > 0 else ()
        for run in (run for part in parts for run in self._runs(part, -math.inf, int(lacking))):
            added = np.cumsum(counts[run.items])
            self._place(run.first(int(added.searchsorted(lacking)) + 1))
            if (lacking := lacking - added[-1]) <= 0:
                return

    def _waiting(self, items: Ints, least_gain: float) -> Ints:
        return items[(self.analyst_of[items] == NOBODY) & (self.model.ceiling[items] > least_gain)]

    def _ranked(self, waiting: Ints) -> Iterator[Ints]:
        """The ranking in blocks. No more of it is sorted than the day has room for."""
        head_size = _BLOCK_OPTIONS
        while len(waiting := self._may_fit(waiting)):
            values = self.priority[waiting]
            cut = max(0, len(waiting) - head_size)
            in_head = values >= np.partition(values, cut)[cut]
            head = waiting[in_head][np.argsort(-values[in_head], kind="stable")]
            yield from _parts(head)
            waiting, head_size = waiting[~in_head], 8 * head_size

    def _runs(self, items: Ints, least_gain: float, span: int) -> Iterator[_Run]:
        """The reviews of these items, in order. Place each run before asking for the next.

        `span` is about how many of them are likely to be needed.
        """
        sweep = span > _FEW_ITEMS and any(len(room.left) > 1 for room in self.rooms)
        sweep &= not self.senior_roles
        while len(items := self._may_fit(items)):
            if sweep and (run := self._swept(items[:span], least_gain)):
                end = min((room.takes(run) for room in self.caps), default=len(run.items))
                if end:
                    yield run.first(end)
                if end == len(run.items):
                    items, span = items[span:], 2 * span
                    continue
                # A shared limit ran out, and more may follow soon.
                passed = int((items == run.items[end]).argmax())
                items, span = items[passed:], passed + self.block_size
            else:
                span = max(span // 2, self.block_size)
            yield from self._choosing(items[: self.block_size], least_gain)
            items = items[self.block_size :]

    def _swept(self, items: Ints, least_gain: float) -> _Run | None:
        """The reviews that analysts' own limits allow, where first fit can tell."""
        minutes = cases = np.full(len(self.model.speed), math.inf)
        sizes = np.ones_like(items)
        for room in self.rooms:
            if len(room.left) > 1 and room.counts is None:
                minutes = room.left
            elif len(room.left) > 1 and room.counts is not None:
                cases, sizes = room.left, room.counts[items]
        analysts = first_fit(self.model, items, least_gain, minutes, cases, sizes)
        if analysts is None:
            return None
        items, analysts = items[analysts != NOBODY], analysts[analysts != NOBODY]
        return _Run(items, analysts, self.model.minutes(analysts, items))

    def _may_fit(self, items: Ints) -> Ints:
        """A quick sieve, which drops no item that could still fit."""
        items = items[self.rules.admits(items)] if self.rules else items
        longest = np.full(len(self.model.speed), math.inf)
        for room in self.rooms:
            left = room.left
            if room.pool is not None:
                left = np.where(room.pool.members, left, math.inf)
            if room.counts is None:
                longest = np.minimum(longest, left * self.model.speed * (1 + TOLERANCE))
            elif len(left) > 1:
                longest[left < 1] = -math.inf
            elif left[0] < 1:
                items = items[room.counts[items] == 0]
        for room in self.rooms:
            if room.pool is not None:
                items = items[self._may_pass_up(room.pool, room.left[0], longest, items)]
        if (most := longest.max()) >= self.most_effort:
            return items
        return items[np.broadcast_to(pick(self.least_effort, items) <= most, items.shape)]

    def _may_pass_up(self, pool: Pool, left: float, longest: Floats, items: Ints) -> Bools:
        """Whether, for anyone with the time, the pool has room for what they would escalate."""
        fits, effort = np.zeros(len(items), dtype=bool), pick(self.least_effort, items)
        for row, asked in enumerate(pool.passed_up.rows):
            most = longest[pool.passed_up.row_of == row].max(initial=-math.inf)
            fits |= (pick(asked, items) <= left) & (effort <= most)
        return fits

    def _choosing(self, items: Ints, least_gain: float) -> Iterator[_Run]:
        """Every item goes to its best analyst with room, up to the first that is crowded out.

        That one and the rest then choose again.
        """
        everyone = np.arange(len(self.model.speed))[:, None]
        gains = self.model.gain(everyone, items)
        minutes = np.broadcast_to(self.model.minutes(everyone, items), gains.shape)
        while len(items):
            usable = gains > least_gain
            for room in self.rooms:
                usable &= room.need(items, everyone, minutes) <= room.left[:, None]
            if self.rules:
                usable &= self.rules.admits(items)
            # Or the seniors, who save most, would fill up and leave the juniors nobody to ask.
            able = usable.copy()
            for role in self.senior_roles:
                below = able & (role.passed_up.at(everyone, items) > 0)
                usable[role.members] &= ~below.any(axis=0)
            live = np.flatnonzero(usable.any(axis=0))
            if not len(live):
                return
            analysts = np.where(usable, gains, -math.inf).argmax(axis=0)[live]
            run = _Run(items[live], analysts, minutes[analysts, live])
            end = min((room.takes(run) for room in self.caps), default=len(live))
            yield run.first(end)
            rest = live[end:]
            items, gains, minutes = items[rest], gains[:, rest], minutes[:, rest]

    def _place(self, run: _Run) -> None:
        self.analyst_of[run.items] = run.analysts
        for room in self.caps:
            room.spend(run)
