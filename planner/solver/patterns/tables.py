"""A pattern says how many reviews of each length a shift holds.

Whole reviews of a few lengths fill a shift in few ways, and most of those leave minutes idle.
With a price on a review of each length, each analyst's dearest pattern gives a bound that knows it.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.model import Model
from planner.solver.pricing.scan import scan
from planner.solver.rows import Rows, sums
from planner.solver.shortlist import Prices

_MOST_LENGTHS, _MOST_PATTERNS = 10, 50_000


@dataclass(frozen=True)
class Patterns:
    """Analysts who are alike in every way form a group, which the first of them stands for."""

    model: Model
    rows: Rows
    length: Ints
    """(items,) Equal for those that use the same of any analyst's own limits."""
    example: Ints
    """(lengths,) An item of each."""
    group: Ints
    """(analysts,)"""
    heads: Ints
    """(groups,)"""
    tables: list[Floats]
    """For each group, (patterns, lengths). Any queue that fits lies within one of them."""

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Self | None:
        """None where lengths or patterns are too many."""
        own = [k for k, slot in enumerate(rows.slots) if not slot.shared]
        if not own or any(slot.pool or (slot.sign < 0 and not slot.shared) for slot in rows.slots):
            return None
        length = np.zeros(len(model.ceiling), dtype=np.intp)
        for trait in [*model.effort.rows, *(rows.slots[k].counts for k in own)]:
            if trait is not None and len(trait) > 1:
                if len(values := np.unique(trait)) > _MOST_LENGTHS:
                    return None
                length = np.unique(
                    length * len(values) + values.searchsorted(trait), return_inverse=True
                )[1]
        if len(example := np.unique(length, return_index=True)[1]) > _MOST_LENGTHS:
            return None
        room = rows.by_slot(rows.room, math.inf)[own]
        traits = np.vstack([model.kinds, model.speed, room])
        _, heads, group = np.unique(traits, axis=1, return_index=True, return_inverse=True)
        tables = []
        for head in heads:
            uses = [
                np.broadcast_to(rows.slots[k].use(model, head, example), len(example)) for k in own
            ]
            able = np.broadcast_to(model.eligible.at(head, slice(None)), len(length))
            table = _table(np.array(uses), room[:, head], sums(length, able, len(example)))
            if table is None:
                return None
            tables.append(table)
        return cls(model, rows, length, example, group.ravel(), heads, tables)

    def bound(self, prices: Prices, of_review: Floats, deadline: float) -> float:
        """True at any prices of the shared rows and of (groups, lengths) that are not negative."""
        model, rows, paid = self.model, self.rows, of_review[self.group]
        net = replace(model, gain=lambda a, i: model.gain(a, i) - paid[a, self.length[i]])
        net = replace(net, ceiling=model.ceiling - paid.min(axis=0)[self.length])
        shared = replace(prices, of_row=prices.of_row * shared_rows(rows))
        shifts = [
            (table @ price).max() for table, price in zip(self.tables, of_review, strict=True)
        ]
        return scan(net, rows, shared, deadline).bound + float(np.take(shifts, self.group).sum())


def shared_rows(rows: Rows) -> Floats:
    """(rows,) 1 or 0."""
    is_shared = np.ones(len(rows.room) + 1)
    is_shared[rows.row_at[[not slot.shared for slot in rows.slots]]] = 0.0
    return is_shared[:-1]


def _table(use: Floats, room: Floats, most: Floats) -> Floats | None:
    """Every number of each length but the last that fits, with as many of the last as then do."""
    table, order = np.zeros((1, len(most))), np.flatnonzero(most)
    order = order[np.argsort(-use[:, order].sum(axis=0), kind="stable")]
    for length in order:
        left = room - table @ use.T
        fitting = np.divide(
            left, use[:, length], out=np.full(left.shape, math.inf), where=use[:, length] > 0
        )
        counts = np.clip(np.floor(fitting.min(axis=1) + 1e-12), 0, most[length])
        if length != order[-1]:
            if (sizes := counts.astype(np.intp) + 1).sum() > _MOST_PATTERNS:
                return None
            table = table.repeat(sizes, axis=0)
            counts = np.arange(len(table)) - (sizes.cumsum() - sizes).repeat(sizes)
        table[:, length] = counts
    return table
