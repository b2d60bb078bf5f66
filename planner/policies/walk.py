"""How every simple policy fills the day: required reviews first, then down a ranking."""

import math
from collections.abc import Iterator
from typing import cast

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.limit import TOLERANCE, Limit
from planner.solver.model import Model

_Choice = tuple[int, float]
"""An analyst, and the minutes that they would take."""

_BLOCK = 256
"""Items whose options are worked out together."""


def walk(model: Model, priority: Floats, wanted: Bools | bool, *, at_a_loss: bool) -> Ints:
    """Each item's analyst: the one with room who saves most. An item that fits nowhere is skipped.

    Ties go to the earlier item, and then to the earlier analyst.
    """
    day = _Day(model)
    floors = [limit for limit in model.limits if limit.lower > 0]
    counted = [cast(Ints, limit.counts) > 0 for limit in floors]
    required = [items for items, floor in zip(counted, floors, strict=True) if floor.demands_all]
    if required:
        day.fill(np.logical_or.reduce(required), priority, least_gain=-math.inf)
    for items, floor in zip(counted, floors, strict=True):
        day.fill(items, priority, least_gain=-math.inf, until=floor)
    day.fill(wanted, priority, least_gain=-math.inf if at_a_loss else 0.0)
    return day.analyst_of


class _Day:
    """The reviews placed so far, and the room that they leave."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.analyst_of = np.full(len(model.ceiling), NOBODY)
        self.ceilings = [limit for limit in model.limits if limit.upper < math.inf]
        # Half the tolerance, so that rounding in running totals cannot carry a plan past it.
        self.room = [limit.upper * (1 + TOLERANCE / 2) for limit in self.ceilings]
        self.rows_of = [
            [row for row, limit in enumerate(self.ceilings) if limit.analyst in (None, analyst)]
            for analyst in range(len(model.speed))
        ]
        self.least_effort = model.effort.rows.min(axis=0)

    def fill(
        self, wanted: Bools | bool, priority: Floats, least_gain: float, until: Limit | None = None
    ) -> None:
        """Place the wanted items in order of priority, or only `until` a floor is met."""
        taken = self.analyst_of != NOBODY
        counts = None if until is None else cast(Ints, until.counts)
        lacking = math.inf if until is None else until.lower - cast(Ints, counts)[taken].sum()
        waiting = np.flatnonzero(wanted & ~taken & (self.model.ceiling > least_gain))
        for block in self._ranked_blocks(waiting, priority):
            for item, choices in self._choices(block, least_gain):
                if lacking <= 0:
                    return
                if self._place(item, choices) and counts is not None:
                    lacking -= counts[item]

    def _ranked_blocks(self, waiting: Ints, priority: Floats) -> Iterator[Ints]:
        """Sort no more of the ranking than the day has room for."""
        head_size = 2 * _BLOCK
        while len(waiting := self._short_enough(waiting)):
            values = priority[waiting]
            cut = max(0, len(waiting) - head_size)
            in_head = values >= np.partition(values, cut)[cut]
            head = waiting[in_head][np.argsort(-values[in_head], kind="stable")]
            for start in range(0, len(head), _BLOCK):
                if len(block := self._short_enough(head[start : start + _BLOCK])):
                    yield block
            waiting, head_size = waiting[~in_head], 4 * head_size

    def _short_enough(self, items: Ints) -> Ints:
        """A quick sieve, which drops no item that could still fit."""
        longest = max(map(self._longest_effort, range(len(self.rows_of))))
        fits = pick(self.least_effort, items) <= longest * (1 + TOLERANCE)
        return items[np.broadcast_to(fits, items.shape)]

    def _longest_effort(self, analyst: int) -> float:
        longest = math.inf
        for row in self.rows_of[analyst]:
            limit = self.ceilings[row]
            if limit.counts is None:
                longest = min(longest, self.room[row] * self.model.speed[analyst])
            elif limit.kind == "capacity" and self.room[row] < 1:
                return -math.inf
        return longest

    def _choices(self, items: Ints, least_gain: float) -> Iterator[tuple[int, list[_Choice]]]:
        """For each item that has any, the choices that fit just now, best first."""
        analysts = np.arange(len(self.rows_of))[:, None]
        gains = self.model.gain(analysts, items)
        minutes = np.broadcast_to(self.model.minutes(analysts, items), gains.shape)
        usable = gains > least_gain
        for limit, room in zip(self.ceilings, self.room, strict=True):
            who = slice(None) if limit.analyst is None else limit.analyst
            usable[who] &= (minutes[who] if limit.counts is None else limit.counts[items]) <= room
        live = np.flatnonzero(usable.any(axis=0))
        ranked = np.argsort(np.where(usable, -gains, np.inf)[:, live], axis=0, kind="stable")
        for item, count, order, times in zip(
            items[live].tolist(),
            usable.sum(axis=0)[live].tolist(),
            ranked.T.tolist(),
            minutes[ranked, live].T.tolist(),
            strict=True,
        ):
            yield item, list(zip(order[:count], times, strict=False))

    def _place(self, item: int, choices: list[_Choice]) -> bool:
        for analyst, minutes in choices:
            uses = []
            for row in self.rows_of[analyst]:
                counts = self.ceilings[row].counts
                use = minutes if counts is None else counts.item(item)
                if use > self.room[row]:
                    break
                uses.append((row, use))
            else:
                for row, use in uses:
                    self.room[row] -= use
                self.analyst_of[item] = analyst
                return True
        return False
