"""Which options on some items go on a shortlist."""

import math

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.model import Model
from planner.solver.pricing.scan import NEAR, is_overdue, profits
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices, Shortlist

MOST_OPTIONS = 400_000
"""Past this many, a shortlist keeps only each item's best few options."""


def near_options(
    model: Model,
    rows: Rows,
    prices: Prices,
    items: Ints,
    blur: float = 1.0,
    deadline: float = math.inf,
) -> tuple[Ints, Ints]:
    """The analysts and items of the options on `items` that pay, or nearly do.

    While every price is zero there is no telling, and all count as near. Where only a few of each
    item's can be kept, profits are blurred first, or equal analysts would all lose to the same few.
    """
    unpriced = not prices.of_row.any()
    blur = 1.0 if unpriced else blur
    each = max(3, MOST_OPTIONS // max(len(items), 1))
    if unpriced and len(model.speed) > 4 * each:
        return _drawn(model, items, each)
    favourable = prices.of_row * (1 - NEAR * rows.sign)
    relief = np.append(prices.of_row - favourable, 0.0)
    everyone = np.arange(len(model.speed))[:, None]
    rng = np.random.default_rng(0) if each < len(everyone) else None
    found_analysts, found_items = [], []
    for block, profit in profits(model, rows, prices.of_row, items):
        margin = prices.penalty * rows.required[block]
        uses = rows.uses(model, everyone, block)
        for row, use in zip(rows.rows_of(everyone, block), uses, strict=True):
            margin = margin + relief[row] * use
        keep = profit + margin > (-math.inf if unpriced else 0)
        if rng is not None:
            spread = blur * np.nan_to_num(np.abs(model.ceiling[block]), posinf=0.0)
            keep &= _best_few(profit, spread * rng.random(profit.shape), each)
        analysts, columns = np.nonzero(keep)
        found_analysts.append(analysts)
        found_items.append(block[columns])
        if is_overdue(deadline):
            break
    return np.concatenate(found_analysts), np.concatenate(found_items)


def around_plan(
    model: Model, rows: Rows, prices: Prices, items: Ints, plan: Ints, deadline: float
) -> Shortlist:
    """The options of a plan, with those on `items` that pay or nearly do."""
    held = np.flatnonzero(plan != NOBODY)
    held = held[model.gain(plan[held], held) > -math.inf]
    analysts, near = near_options(model, rows, prices, items, 0.001, deadline)
    return Shortlist.of(model, rows, np.append(analysts, plan[held]), np.append(near, held))


def _drawn(model: Model, items: Ints, each: int) -> tuple[Ints, Ints]:
    """Up to `each` options an item at random, for a team too large to look through."""
    analysts = np.random.default_rng(0).integers(len(model.speed), size=(4 * each, len(items)))
    able = np.broadcast_to(model.eligible.at(analysts, items), analysts.shape)
    draws, columns = np.nonzero(able & (able.cumsum(axis=0) <= each))
    return analysts[draws, columns], items[columns]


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
