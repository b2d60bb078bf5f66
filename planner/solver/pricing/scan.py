"""Step 4. Pricing: the Lagrangian bound (Geoffrion, 1974), and the items worth a look.

An option's profit is its gain less its priced use. Whatever the prices, no plan gains more than
the best profit on each item, plus the priced room, plus the penalty on the plan's shortfall.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from planner.core.arrays import EVERY, Bools, Floats, Ints, pick
from planner.solver.model import Model
from planner.solver.pricing.screen import largest, screen
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices

NEAR = 0.3
"""An option is near break-even if it would pay with prices this much more in its favour."""

_PROHIBITIVE = 1e200
"""A price that no gain pays, yet is zero for an item that uses nothing."""

_GRACE = 0.15
"""Seconds past the deadline. A pass that is nearly done is worth finishing."""

_BLOCK = 100_000
"""Options held at once while pricing."""


@dataclass(frozen=True)
class PricingPass:
    bound: float
    """On `gain - penalty * shortfall`, over all plans."""
    items: Ints
    """Those that are required, pay, or may be near to paying."""
    surplus: Floats
    """For each of `items`, its best option's profit over that of leaving it out."""
    profit: Floats
    """For each of `items`, that of its best choice. For any other item it is zero."""

    def best(self, most: int) -> Ints:
        return self.items[largest(self.surplus, most)]


def scan(model: Model, rows: Rows, prices: Prices, deadline: float = math.inf) -> PricingPass:
    """Items not reached in time count at their utmost, so that the bound still holds."""
    items = _hopeful_items(model, rows, prices)
    found = []
    for _, profit in profits(model, rows, prices.of_row, items):
        found.append(profit.max(axis=0))
        if is_overdue(deadline):
            rest = items[sum(map(len, found)) :]
            found.append(_utmost(model, rows, prices.of_row, rest))
            break
    best = np.concatenate(found)
    left_out = -prices.penalty * rows.required[items]
    terms = np.append(profit := np.maximum(best, left_out), prices.of_row * rows.room)
    # With a high penalty the terms nearly cancel, and their rounding would show.
    bound = terms.sum() + 1e-15 * np.abs(terms).sum()
    return PricingPass(float(bound), items, best - left_out, profit)


def is_overdue(deadline: float) -> bool:
    return time.monotonic() > deadline + _GRACE


def profits(
    model: Model, rows: Rows, row_prices: Floats, items: Ints, who: Ints | slice = EVERY
) -> Iterator[tuple[Ints, Floats]]:
    """Some items at a time, with their (analysts, items) profits.

    The profit is -inf where an option breaks a cap by itself.
    """
    everyone = np.arange(len(model.speed))[who, None]
    prices = np.append(row_prices, 0.0)
    caps = np.append(np.where(rows.sign > 0, rows.room, math.inf), math.inf)
    size = max(_BLOCK // len(everyone), 256)
    for start in range(0, max(len(items), 1), size):
        block = items[start : start + size]
        profit = np.empty((len(everyone), len(block)))
        profit[:] = model.gain(everyone, block)
        uses = rows.uses(model, everyone, block)
        for row, use in zip(rows.rows_of(everyone, block), uses, strict=True):
            profit -= prices[row] * use
            if np.max(use, initial=0.0) > caps[row].min(initial=math.inf):
                np.copyto(profit, -math.inf, where=use > caps[row])
        yield block, profit


def _hopeful_items(model: Model, rows: Rows, prices: Prices) -> Ints:
    """All items but those that are far from paying even at their ceiling and the lowest prices."""
    favourable = prices.of_row * (1 - NEAR * rows.sign)
    required = rows.required > 0
    items = np.flatnonzero((_utmost(model, rows, favourable, EVERY) > 0) | required)
    if len(model.eligible.rows) == 1 or len(items) * len(model.speed) < _BLOCK:
        return items
    # One idle specialist makes the lowest price zero, so look at each set of skills apart.
    hopeful = required[items]
    for skills in np.unique(model.eligible.row_of):
        places = np.flatnonzero(pick(model.eligible.rows[skills], items) & ~hopeful)
        who = model.eligible.row_of == skills
        hopeful[places] = _utmost(model, rows, favourable, items[places], who) > 0
    return items[hopeful]


def _utmost(
    model: Model, rows: Rows, row_prices: Floats, items: Ints | slice, who: Bools | slice = EVERY
) -> Floats:
    """None of these analysts has more profit on each item."""
    prices = np.append(np.where(rows.room == 0, _PROHIBITIVE, row_prices) * rows.sign, 0.0)
    profit = model.ceiling[items]
    rates = prices[rows.row_at]
    for place, slot in enumerate(rows.slots):
        if slot.pool is not None:
            # Members pay it on top of their own price. What escalations would pay is left out.
            own = next(k for k, each in enumerate(rows.slots) if each.counts is slot.counts)
            paid, rates[place] = rates[place] * slot.pool.members, 0.0
            rates[own] += paid
    for slot, paid in zip(rows.slots, rates, strict=True):
        use = model.least_effort if slot.counts is None else slot.counts
        if slot.row_of_item is not None:
            profit = profit - prices[slot.row_of_item[items]] * use[items]
        elif rate := (paid / (model.speed if slot.counts is None else 1))[who].min():
            profit = profit - rate * pick(use, items)
    return profit


def with_shut_rows_priced(model: Model, rows: Rows, prices: Prices) -> Prices:
    """A cap of zero rules its options out, and so gets no price. Give it that of its first unit."""
    shut, everyone = rows.room == 0, np.arange(len(model.speed))[:, None]
    if not shut.any():
        return prices
    items = screen(model, rows)
    reopened = replace(rows, room=np.where(shut, math.inf, rows.room))
    worth = np.zeros(len(shut) + 1)
    both = (profits(model, either, prices.of_row, items) for either in (rows, reopened))
    for (block, now), (_, then) in zip(*both, strict=True):
        surplus = then - np.maximum(now.max(axis=0), -prices.penalty * rows.required[block])
        uses = rows.uses(model, everyone, block)
        for row, use in zip(rows.rows_of(everyone, block), uses, strict=True):
            rates = np.divide(surplus, use, out=np.zeros(surplus.shape), where=use > 0)
            np.maximum.at(worth, np.broadcast_to(row, rates.shape).ravel(), rates.ravel())
    return replace(prices, of_row=prices.of_row + shut * worth[:-1])
