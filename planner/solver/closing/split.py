"""A tighter bound: give each analyst an exact knapsack, and price everything that ties them.

The shadow prices let an analyst end the day on a fraction of a case. Here nobody may. Instead,
analysts pay a price for each item, so that two seldom want the same one, and a price for their use
of shared limits. At any such prices the knapsacks add up to a bound.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.knapsack import pack
from planner.solver.formulation import Formulation, Row
from planner.solver.highs import shadow_prices
from planner.solver.program import Program


@dataclass(frozen=True)
class Bids:
    """What the analysts take at some prices."""

    taken: Bools
    """(options,)"""
    bound: float
    unused: Floats
    """(prices,) What is left of each item and shared limit. Negative: more is taken than exists."""
    work: int


@dataclass(frozen=True)
class Split:
    """The open options of a formulation. Prices are one array: items first, then shared limits."""

    columns: Ints
    """(options,) Positions in the formulation."""
    analyst: Ints
    item: Ints
    gain: Floats
    weight: Floats
    """(options,) The use of the analyst's own limit."""
    shared: Floats
    """(shared limits, options) Floors are negated."""
    room: Floats
    """(analysts,)"""
    shared_room: Floats
    is_cap: Bools
    """(shared limits,)"""
    required: Bools
    """(items,)"""
    constant: float

    def __len__(self) -> int:
        return len(self.columns)

    def only(self, keep: Bools) -> Self:
        return replace(
            self,
            columns=self.columns[keep],
            analyst=self.analyst[keep],
            item=self.item[keep],
            gain=self.gain[keep],
            weight=self.weight[keep],
            shared=self.shared[:, keep],
        )

    def after(self, taken: Bools) -> Self:
        """What is left to decide once some options are taken."""
        gone = np.zeros(len(self.required), dtype=bool)
        gone[self.item[taken]] = True
        used = np.bincount(self.analyst, self.weight * taken, len(self.room))
        rest = replace(
            self,
            room=np.maximum(self.room - used, 0.0),
            shared_room=self.shared_room - self.shared @ taken,
            required=self.required & ~gone,
            constant=self.constant + self.gain @ taken,
        )
        return rest.only(~gone[self.item] & rest.fits())

    def fits(self) -> Bools:
        """(options,) Whether each is within every cap by itself."""
        within = self.shared[self.is_cap] <= self.shared_room[self.is_cap, None]
        return within.all(axis=0) & (self.weight <= self.room[self.analyst])

    @cached_property
    def priced(self) -> Bools:
        """(prices,) Those that matter. The rest stay at zero."""
        contested = np.bincount(self.item, minlength=len(self.required)) > 1
        binding = np.maximum(self.shared, 0.0).sum(axis=1) > self.shared_room
        return np.append(contested | self.required, binding)

    @cached_property
    def lowest_prices(self) -> Floats:
        """(prices,) Analysts may have to be paid to take a required item."""
        return np.append(np.where(self.required, -math.inf, 0.0), np.zeros(len(self.shared)))

    @cached_property
    def _layout(self) -> tuple[tuple[Ints, Ints], Floats, Floats]:
        """Where each option stands in a table with a row an analyst; its weights; their rooms."""
        analysts, row, sizes = np.unique(self.analyst, return_inverse=True, return_counts=True)
        slot = np.empty(len(self), dtype=np.intp)
        slot[row.argsort(kind="stable")] = np.arange(len(self)) - np.repeat(
            sizes.cumsum() - sizes, sizes
        )
        weights = np.zeros((len(analysts), sizes.max(initial=0)))
        weights[row, slot] = self.weight
        return (row, slot), weights, self.room[analysts]

    def bids(self, prices: Floats, most_fills: int, deadline: float, grain: float = 0.0) -> Bids:
        items = len(self.required)
        place, weights, rooms = self._layout
        profit = np.zeros(weights.shape)
        profit[place] = self.gain - prices[self.item] - prices[items:] @ self.shared
        packing = pack(profit, weights, rooms, most_fills, grain, deadline)
        taken = packing.taken[place]
        supply = np.append(np.ones(items), self.shared_room)
        demand = np.append(np.bincount(self.item, taken, items), self.shared @ taken)
        bound = self.constant + packing.bound.sum() + prices @ supply
        return Bids(taken, float(bound), (supply - demand) * self.priced, packing.work)


def split(formulation: Formulation, deadline: float) -> tuple[Split, Floats] | None:
    """With prices whose bound is no worse than the fractional plan's. None: there is no such plan."""
    formulation = _without_shortfalls(formulation)
    options, rows = formulation.options, formulation.rows
    program, unit, row_unit = Program.of(formulation).scaled()
    own = _own_rows(formulation)
    others = [index for index in range(len(rows)) if index not in own.values()]
    use = np.zeros((len(rows), len(options)))
    for line, row in zip(use, rows, strict=True):
        line[row.columns] = row.coefficients
    is_cap = np.array([row.upper < math.inf for row in rows], dtype=bool)
    room = np.array([min(row.upper + row.leeway, -row.lower) for row in rows])
    scale = (np.where(is_cap, 1.0, -1.0) / row_unit[: len(rows)])[others]
    own_room = np.ones(len(formulation.model.speed))
    own_room[list(own)] = room[list(own.values())]
    items, item = np.unique(options.items, return_inverse=True)
    parts = Split(
        columns=np.arange(len(options)),
        analyst=options.analysts,
        item=item,
        gain=options.gain,
        weight=use[list(own.values())].sum(axis=0),
        shared=use[others] * scale[:, None],
        room=own_room,
        shared_room=room[others] * np.abs(scale),
        is_cap=is_cap[others],
        required=np.bincount(item, formulation.required, len(items)) > 0,
        constant=formulation.constant,
    )
    if not parts.priced.any():
        return parts, np.zeros(len(parts.priced))
    duals = shadow_prices(program, deadline)
    if duals is None:
        return None
    of_row = (duals * unit / row_unit)[: len(rows)]
    prices = parts.lowest_prices.copy()
    np.maximum.at(prices, item, options.gain - of_row @ use)
    prices[len(items) :] = np.maximum(of_row[others] / scale, 0.0)
    return parts, prices * parts.priced


def _own_rows(formulation: Formulation) -> dict[int, int]:
    """For each analyst who has one, the position of a cap that binds and is theirs alone."""
    own: dict[int, int] = {}
    for index, row in enumerate(formulation.rows):
        analysts = formulation.options.analysts[row.columns]
        if row.coefficients.sum() > row.upper and (analysts == analysts[0]).all():
            # A limit on minutes makes a better knapsack than a limit on cases.
            uneven = (row.coefficients != row.coefficients[0]).any()
            if uneven or analysts[0] not in own:
                own[int(analysts[0])] = index
    return own


def _without_shortfalls(formulation: Formulation) -> Formulation:
    """Let each floor, and the sum of them all, miss by the whole shortfall that is allowed."""
    if not formulation.continuous:
        return formulation
    *rows, total = formulation.rows
    caps = [row for row in rows if row.upper < math.inf]
    floors = [
        Row(row.name, row.columns[:-1], row.coefficients[:-1], row.lower)
        for row in rows
        if row.upper == math.inf
    ]
    if len(floors) > 1:
        columns = np.concatenate([row.columns for row in floors])
        use = np.bincount(columns, np.concatenate([row.coefficients for row in floors]))
        need = sum(row.lower for row in floors)
        floors.append(Row("all floors", np.flatnonzero(use), use[use > 0], need))
    eased = [replace(row, lower=row.lower - total.upper) for row in floors]
    gain = formulation.options.gain
    return replace(formulation, continuous=(), rows=(*caps, *eased), objective=gain)
