"""Step 1. The limits as arrays: one row `signed use <= room` for each side of each limit."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import Bools, Floats, Ints
from planner.core.limit import Limit, Pool
from planner.solver.model import Model

_SAMPLE = 256

_FEW_RULES = 3
"""Up to this many, a slot for each is quicker than sharing slots."""

_FINEST_TIME = 3600 * 100
"""Steps in a minute. Whole seconds and times with up to four decimals are multiples of one."""


@dataclass(frozen=True)
class Slot:
    """One thing that an option uses, which counts toward at most one row.

    Every analyst's own limit on minutes is in the same slot. So are rules with no item in common,
    and an option then has a handful of uses however many rules there are.
    """

    counts: NDArray[Any] | None
    """(items,) None: minutes."""
    sign: float
    """-1 for a floor, which is a cap on the negated count."""
    shared: bool
    """Whether its rows are the whole team's."""
    row_of_item: Ints | None = None
    """(items,) Where it holds several rules. Otherwise the row goes by the analyst."""
    pool: Pool | None = None

    def use(self, model: Model, analysts: Ints, items: Ints) -> Floats:
        use = model.minutes(analysts, items) if self.counts is None else self.counts[items]
        return self.sign * use if self.pool is None else self.pool.needs(analysts, items, use)


@dataclass(frozen=True)
class Rows:
    limit: Ints
    """(rows,) The position of each row's limit in the model."""
    sign: Floats
    """(rows,)"""
    room: Floats
    """(rows,)"""
    slots: tuple[Slot, ...]
    row_at: Ints
    """(slots, analysts) The row that a use counts toward. `len(room)`: the analyst has none."""
    required: NDArray[Any]
    """(items,) The shortfall of leaving each item out, under floors that ask for all they count.

    Such floors have no row.
    """
    tick: Floats
    """(analysts,) Every review takes a whole number of these minutes. 0: there is no such unit."""

    @classmethod
    def of(cls, model: Model) -> Self:
        tick = _time_units(model) / model.speed
        required: NDArray[Any] = np.broadcast_to(0.0, model.ceiling.shape)
        sides: list[tuple[int, float, float]] = []
        for position, limit in enumerate(model.limits):
            if limit.upper < math.inf:
                sides.append((position, 1.0, _usable(limit, tick)))
            if asks_for_all(limit):
                required = required + limit.counts
            elif limit.lower > 0:
                sides.append((position, -1.0, -limit.lower))
        positions, sign, room = np.array(sides).reshape(-1, 3).T
        limits = positions.astype(np.intp)
        slots, row_at = _slots([model.limits[i] for i in limits], sign, len(model.speed))
        return cls(limits, sign, room, slots, row_at, required, tick)

    @cached_property
    def demanded(self) -> float:
        """The shortfall of leaving out every required item."""
        return float(self.required.sum())

    @cached_property
    def timed(self) -> Bools:
        """(slots, analysts) Where an option's use is just its minutes."""
        timed = np.zeros(self.row_at.shape, dtype=bool)
        for row, slot in zip(timed, self.slots, strict=True):
            row[:] = slot.counts is None
            if (pool := slot.pool) is not None:
                row &= pool.members & (pool.passed_up.rows.sum(axis=1) == 0)[pool.passed_up.row_of]
        return timed

    def by_slot(self, values: Floats, missing: float = 0.0) -> Floats:
        """(rows,) values as (slots, analysts)."""
        return np.append(values, missing)[self.row_at]

    @cached_property
    def by_item(self) -> list[int]:
        """The slots whose row goes by the item."""
        return [k for k, slot in enumerate(self.slots) if slot.row_of_item is not None]

    def rows_of(self, analysts: Ints, items: Ints) -> list[Ints]:
        """The row of some options in each slot, left to broadcast."""
        return [
            row_at[analysts] if slot.row_of_item is None else slot.row_of_item[items]
            for slot, row_at in zip(self.slots, self.row_at, strict=True)
        ]

    def total(self, amounts: Floats) -> Floats:
        """(slots, analysts) amounts, added up as (rows,)."""
        return sums(self.row_at, amounts, len(self.room) + 1)[:-1]

    def uses(self, model: Model, analysts: Ints, items: Ints) -> list[Floats]:
        """The signed use of some options in each slot, left to broadcast."""
        return [slot.use(model, analysts, items) for slot in self.slots]


def sums(positions: Ints, values: Floats | Bools, size: int) -> Floats:
    """(size,) The values added up by position. The two have the same shape."""
    return np.bincount(positions.ravel(), values.ravel(), size).astype(np.float64, copy=False)


def asks_for_all(limit: Limit) -> bool:
    if limit.lower <= 0 or limit.counts is None or limit.analyst is not None:
        return False
    return limit.lower == limit.total


def _usable(limit: Limit, tick: Floats) -> float:
    """The most that whole reviews can use of a cap. Rounding down tightens the bound."""
    if limit.pool is not None:
        return limit.allowed
    if limit.counts is not None:
        return math.floor(limit.allowed)
    ticks = tick if limit.analyst is None else tick[[limit.analyst]]
    step = float(ticks[0])
    if step == 0 or (ticks != step).any():
        return limit.allowed
    return min(limit.allowed, math.floor(limit.allowed / step + 1e-6) * step * (1 + 1e-13))


def _time_units(model: Model) -> Floats:
    """(analysts,) The common unit of the efforts on the items that each may take."""
    effort, eligible = model.effort, model.eligible
    overall = [common_unit(efforts) for efforts in effort.rows]

    @cache
    def unit(times: int, skills: int) -> float:
        efforts, mine = effort.rows[times], eligible.rows[skills]
        if len(efforts) == 1 or len(mine) == 1:
            return overall[times]
        first = efforts[:_SAMPLE][mine[:_SAMPLE]]
        coarser = not len(first) or common_unit(first) > overall[times]
        return common_unit(efforts[mine]) if coarser else overall[times]

    return np.array(list(map(unit, effort.row_of.tolist(), eligible.row_of.tolist())))


def common_unit(efforts: Floats) -> float:
    """The longest time of which every effort is a multiple, or 0."""
    steps, misfits = 0, efforts
    while len(misfits):
        # A few efforts nearly always show the unit; the rest only have to confirm it.
        sample = np.rint(np.minimum(misfits[:_SAMPLE], 1e12) * _FINEST_TIME).astype(np.int64)
        finer = math.gcd(steps, int(np.gcd.reduce(sample)))
        if finer == steps and misfits[:_SAMPLE].any():
            return 0.0
        steps = finer
        multiples = misfits * (_FINEST_TIME / steps) if steps else misfits
        whole = np.rint(multiples) if steps else 0.0
        misfits = misfits[np.abs(multiples - whole) > 1e-14 * multiples]
    return steps / _FINEST_TIME


def _slots(limits: list[Limit], signs: Floats, analysts: int) -> tuple[tuple[Slot, ...], Ints]:
    """Put each row in the first slot of its kind that it does not overlap."""
    slots: list[Slot] = []
    row_at: list[Ints] = []
    none = len(limits)
    rules = [
        row for row, limit in enumerate(limits) if limit.kind == "rule" and limit.analyst is None
    ]
    grouped = set(rules if len(rules) > _FEW_RULES else ())
    for row, (limit, sign) in enumerate(zip(limits, signs.tolist(), strict=True)):
        if row in grouped:
            continue
        who = slice(None) if limit.analyst is None else limit.analyst
        for slot, rows in zip(slots, row_at, strict=True):
            alike = slot.counts is limit.counts and slot.sign == sign
            if alike and limit.analyst is not None and rows[who] == none:
                break
        else:
            rows = np.full(analysts, none)
            slots.append(Slot(limit.counts, sign, limit.analyst is None, pool=limit.pool))
            row_at.append(rows)
        rows[who] = row
    for sign in (1.0, -1.0):
        slots += rule_slots({k: limits[k] for k in sorted(grouped) if signs[k] == sign}, sign, none)
    row_at += [np.full(analysts, none)] * (len(slots) - len(row_at))
    return tuple(slots), np.array(row_at, dtype=np.intp).reshape(-1, analysts)


def rule_slots(rules: dict[int, Limit], sign: float, none: int) -> list[Slot]:
    """Each item's first rule goes in the first slot, its second in the second, and so on."""
    layers: list[tuple[Floats, Ints]] = []
    for row, rule in rules.items():
        assert rule.counts is not None
        items, depth = rule.counted, 0
        while len(items):
            if depth == len(layers):
                layers.append((np.zeros(len(rule.counts)), np.full(len(rule.counts), none)))
            counts, rows = layers[depth]
            is_free = rows[items] == none
            counts[items[is_free]], rows[items[is_free]] = rule.counts[items[is_free]], row
            items, depth = items[~is_free], depth + 1
    return [Slot(counts, sign, shared=True, row_of_item=rows) for counts, rows in layers]
