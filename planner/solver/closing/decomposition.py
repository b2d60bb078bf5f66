"""Lagrangian decomposition into one exact knapsack for each analyst.

The linear relaxation lets an analyst end the day on a fraction of a case. Here nobody may. What
ties the analysts together is priced instead: that each item goes to at most one of them, and the
limits that they share. At any such prices the knapsacks add up to a bound.
Fisher, Jaikumar and Van Wassenhove, Management Science 32 (1986).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.exact_knapsacks import best_fills
from planner.solver.closing.tabled_knapsacks import MOST_STEPS, tabled_fills
from planner.solver.formulation import Formulation, Row
from planner.solver.highs import shadow_prices
from planner.solver.program import Program
from planner.solver.rows import common_unit


@dataclass(frozen=True)
class Subproblems:
    """What the analysts take at some prices."""

    taken: Bools
    """(options,)"""
    bound: float
    bound_with: Floats
    """(options,) On the plans that take each option."""
    unused: Floats
    """(prices,) What is left of each item and shared limit. Negative: more is taken than exists."""
    work: int


@dataclass(frozen=True)
class Decomposition:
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
    step: Floats
    """(analysts,) Each of their weights is a multiple of it. 0: there is no such unit."""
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
            constant=self.constant + float(self.gain @ taken),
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

    @property
    def analysts(self) -> Ints:
        """Those with an open option."""
        return np.unique(self.analyst)

    @property
    def knapsacks(self) -> int:
        """How many analysts have a limit of their own that items fill unevenly."""
        weights = self._layout[1]
        lighter = (weights > 0) & (weights < weights.max(axis=1, keepdims=True, initial=0.0))
        return int(lighter.any(axis=1).sum())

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

    @cached_property
    def _in_steps(self) -> tuple[Ints, Ints] | None:
        """The table's weights and rooms in whole steps, where those are few enough."""
        (_, weights, rooms), step = self._layout, self.step[self.analysts]
        if not len(step) or (rooms > MOST_STEPS * step).any() or not step.all():
            return None
        steps = np.rint(np.minimum(weights / step[:, None], 2 * MOST_STEPS))
        return steps.astype(np.intp), (rooms / step + 1e-9).astype(np.intp)

    def profit(self, prices: Floats) -> Floats:
        """(options,)"""
        return self.gain - prices[self.item] - prices[len(self.required) :] @ self.shared

    def solve(
        self, prices: Floats, tolerance: float, most_fills: int, deadline: float
    ) -> Subproblems:
        """The bound may be `tolerance` above the least at these prices; more if fills run out."""
        items = len(self.required)
        place, weights, rooms = self._layout
        profit = np.zeros(weights.shape)
        profit[place] = self.profit(prices)
        if self._in_steps:
            fills = tabled_fills(profit, *self._in_steps)
        else:
            each = tolerance / max(len(rooms), 1)
            fills = best_fills(profit, weights, rooms, most_fills, each, deadline)
        taken = fills.taken[place]
        supply = np.append(np.ones(items), self.shared_room)
        demand = np.append(np.bincount(self.item, taken, items), self.shared @ taken)
        bound = self.constant + fills.bound.sum() + prices @ supply
        bound_with = bound - fills.cost_of_taking[place]
        return Subproblems(
            taken, float(bound), bound_with, (supply - demand) * self.priced, fills.work
        )


def decompose(formulation: Formulation) -> Decomposition:
    formulation = _without_shortfalls(formulation)
    options, rows, own = formulation.options, formulation.rows, _own_rows(formulation)
    weight, room = np.zeros(len(options)), np.ones(len(formulation.model.speed))
    step = np.ones(len(room))
    for analyst, index in own.items():
        row, speed = rows[index], formulation.model.speed[analyst]
        step[analyst] = common_unit(row.coefficients * speed) / speed
        weight[row.columns], room[analyst] = row.coefficients, row.upper + row.leeway
    others = [row for index, row in enumerate(rows) if index not in own.values()]
    shared, shared_room = np.zeros((len(others), len(options))), np.zeros(len(others))
    for index, row in enumerate(others):
        # With every row in like units, one step size suits all their prices.
        unit = 2.0 ** math.floor(math.log2(row.coefficients.max(initial=0.0) or 1.0))
        is_cap = row.upper < math.inf
        shared[index, row.columns] = row.coefficients / (unit if is_cap else -unit)
        shared_room[index] = (row.upper + row.leeway if is_cap else -row.lower) / unit
    items, item = np.unique(options.items, return_inverse=True)
    return Decomposition(
        columns=np.arange(len(options)),
        analyst=options.analysts,
        item=item,
        gain=options.gain,
        weight=weight,
        shared=shared,
        room=room,
        step=step,
        shared_room=shared_room,
        is_cap=np.array([row.upper < math.inf for row in others], dtype=bool),
        required=np.bincount(item, formulation.required, len(items)) > 0,
        constant=formulation.constant,
    )


def initial_multipliers(
    formulation: Formulation, parts: Decomposition, deadline: float
) -> Floats | None:
    """Prices at which the knapsacks bound no worse than the fractional plan, if that is found."""
    weights = (parts.analyst == np.arange(len(parts.room))[:, None]) * parts.weight
    use, rooms = np.vstack([parts.shared, weights]), np.append(parts.shared_room, parts.room)
    rows = tuple(
        Row("", np.flatnonzero(line), line[line != 0], upper=room)
        for line, room in zip(use, rooms, strict=True)
    )
    relaxed = replace(formulation, continuous=(), rows=rows, objective=parts.gain)
    program, unit, row_unit = Program.of(relaxed).scaled()
    duals = shadow_prices(program, deadline)
    if duals is None:
        return None
    of_row = np.maximum(duals * unit / row_unit, 0.0)[: len(rows)]
    of_item = parts.lowest_prices[: len(parts.required)].copy()
    np.maximum.at(of_item, parts.item, parts.gain - of_row @ use)
    return np.append(of_item, of_row[: len(parts.shared)])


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
        counts = np.concatenate([row.coefficients for row in floors])
        use = np.bincount(columns, counts).astype(float)
        need = sum(row.lower for row in floors)
        floors.append(Row("all floors", np.flatnonzero(use), use[use > 0], need))
    eased = [replace(row, lower=row.lower - total.upper) for row in floors]
    gain = formulation.options.gain
    return replace(formulation, continuous=(), rows=(*caps, *eased), objective=gain)
