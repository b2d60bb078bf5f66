"""Step 4. Price every option of the model. That gives the bound, and the options worth a look.

An option's profit is its gain less its priced use. Whatever the prices, no plan gains more than
the best profit on each item, plus the priced room, plus the penalty on the plan's shortfall.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from planner.core.arrays import EVERY, NOBODY, Bools, Floats, Ints, pick
from planner.solver.model import Model
from planner.solver.pricing.screen import largest, screen
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices, Shortlist

_NEAR = 0.3
"""An option is near break-even if it would pay with prices this much more in its favour."""

_PROHIBITIVE = 1e200

_BLOCK = 100_000
"""Options held at once while pricing."""

MOST_OPTIONS = 400_000
"""Past this many, a shortlist keeps only each item's best few options."""


@dataclass(frozen=True)
class Scan:
    bound: float
    """On `gain - penalty * shortfall`, over all plans."""
    items: Ints
    """Those that are required, pay, or may be near to paying."""
    surplus: Floats
    """For each of `items`, its best option's profit over that of leaving it out."""

    def best(self, most: int) -> Ints:
        return self.items[largest(self.surplus, most)]


def scan(model: Model, rows: Rows, prices: Prices) -> Scan:
    items = _hopeful_items(model, rows, prices)
    blocks = profits(model, rows, prices.of_row, items)
    best = np.concatenate([profit.max(axis=0) for _, profit in blocks])
    left_out = -prices.penalty * rows.required[items]
    terms = np.append(np.maximum(best, left_out), prices.of_row * rows.room)
    # With a high penalty the terms nearly cancel, and their rounding would show.
    bound = terms.sum() + 1e-15 * np.abs(terms).sum()
    return Scan(float(bound), items, best - left_out)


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
        for row, use in zip(rows.row_at, rows.uses(model, everyone, block), strict=True):
            rates = np.divide(surplus, use, out=np.zeros(surplus.shape), where=use > 0)
            np.maximum.at(worth, row, rates.max(axis=1, initial=0.0))
    return replace(prices, of_row=prices.of_row + shut * worth[:-1])


def near_options(
    model: Model, rows: Rows, prices: Prices, items: Ints, blur: float = 1.0
) -> tuple[Ints, Ints]:
    """The analysts and items of the options on `items` that pay, or nearly do.

    While every price is zero there is no telling, and all count as near. Where only a few of each
    item's can be kept, profits are blurred first, or equal analysts would all lose to the same few.
    """
    unpriced = not prices.of_row.any()
    blur = 1.0 if unpriced else blur
    each = max(3, MOST_OPTIONS // max(len(items), 1))
    favourable = prices.of_row * (1 - _NEAR * rows.sign)
    relief = rows.by_slot(prices.of_row - favourable)
    everyone = np.arange(len(model.speed))[:, None]
    rng = np.random.default_rng(0) if each < len(everyone) else None
    found_analysts, found_items = [], []
    for block, profit in profits(model, rows, prices.of_row, items):
        margin = prices.penalty * rows.required[block]
        for price, use in zip(relief, rows.uses(model, everyone, block), strict=True):
            margin = margin + price[:, None] * use
        keep = profit + margin > (-math.inf if unpriced else 0)
        if rng is not None:
            spread = blur * np.nan_to_num(np.abs(model.ceiling[block]), posinf=0.0)
            keep &= _best_few(profit, spread * rng.random(profit.shape), each)
        analysts, columns = np.nonzero(keep)
        found_analysts.append(analysts)
        found_items.append(block[columns])
    return np.concatenate(found_analysts), np.concatenate(found_items)


def around_plan(model: Model, rows: Rows, prices: Prices, items: Ints, plan: Ints) -> Shortlist:
    """The options of a plan, with those on `items` that pay or nearly do."""
    held = np.flatnonzero(plan != NOBODY)
    held = held[model.gain(plan[held], held) > -math.inf]
    analysts, near = near_options(model, rows, prices, items, blur=0.001)
    return Shortlist.of(model, rows, np.append(analysts, plan[held]), np.append(near, held))


def _best_few(profit: Floats, noise: Floats, each: int) -> Bools:
    """About `each` options an item: half are its best, and half are some analyst's best.

    Without the second half, a few analysts whose price is too low would take every place.
    """
    analysts, items = profit.shape
    blurred, half = profit + noise, (each + 1) // 2
    cut = np.partition(blurred, -half, axis=0)[-half]
    lead = blurred - np.maximum(cut, np.minimum(profit.max(axis=0), 0.0).clip(-1e300))
    own = min(math.ceil((each - half) * items / analysts), items)
    keep = (blurred >= cut) | (lead >= np.partition(lead, -own, axis=1)[:, [-own]])
    keep[profit.argmax(axis=0), np.arange(items)] = True
    return keep


def profits(
    model: Model, rows: Rows, row_prices: Floats, items: Ints
) -> Iterator[tuple[Ints, Floats]]:
    """Some items at a time, with their (analysts, items) profits.

    The profit is -inf where an option breaks a cap by itself.
    """
    everyone = np.arange(len(model.speed))[:, None]
    prices = rows.by_slot(row_prices)[:, :, None]
    caps = rows.by_slot(np.where(rows.sign > 0, rows.room, math.inf), math.inf)[:, :, None]
    size = max(_BLOCK // len(everyone), len(everyone))
    for start in range(0, max(len(items), 1), size):
        block = items[start : start + size]
        profit = np.empty((len(everyone), len(block)))
        profit[:] = model.gain(everyone, block)
        for price, cap, use in zip(prices, caps, rows.uses(model, everyone, block), strict=True):
            profit -= price * use
            if np.max(use, initial=0.0) > cap.min():
                np.copyto(profit, -math.inf, where=use > cap)
        yield block, profit


def _hopeful_items(model: Model, rows: Rows, prices: Prices) -> Ints:
    """All items but those that are far from paying even at their ceiling and the lowest prices."""
    favourable = prices.of_row * (1 - _NEAR * rows.sign)
    rates = rows.by_slot(np.where(rows.room == 0, _PROHIBITIVE, favourable))
    for rate, slot in zip(rates, rows.slots, strict=True):
        rate *= slot.sign / (model.speed if slot.counts is None else 1)
    effort = model.effort.across(np.minimum)

    def could_pay(items: Ints | slice, lowest_rates: Floats) -> Bools:
        profit = model.ceiling[items]
        for rate, slot in zip(lowest_rates.tolist(), rows.slots, strict=True):
            if rate:
                profit = profit - rate * pick(effort if slot.counts is None else slot.counts, items)
        return profit > 0

    required = rows.required > 0
    items = np.flatnonzero(could_pay(EVERY, rates.min(axis=1)) | required)
    if len(model.eligible.rows) == 1 or len(items) * len(model.speed) < _BLOCK:
        return items
    # One idle specialist makes the lowest price zero, so look at each set of skills apart.
    hopeful = required[items]
    for skills in np.unique(model.eligible.row_of):
        lowest = rates[:, model.eligible.row_of == skills].min(axis=1)
        hopeful |= could_pay(items, lowest) & pick(model.eligible.rows[skills], items)
    return items[hopeful]
