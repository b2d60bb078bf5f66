"""Which options on some items go on a shortlist."""

import math

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.model import Model
from planner.solver.pricing.scan import NEAR, is_overdue, profits
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices, Shortlist

MOST_OPTIONS = 60_000
"""Past this many, a shortlist keeps only each item's best few options."""

_FEWEST = 8
"""Options an item. With fewer, the shortlist's prices are too far from the true ones."""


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
    each = max(_FEWEST, MOST_OPTIONS // max(len(items), 1))
    if unpriced and len(model.speed) > 2 * each:
        return _drawn(model, items, each)
    favourable = prices.of_row * (1 - NEAR * rows.sign)
    relief = np.append(prices.of_row - favourable, 0.0)
    everyone = np.arange(len(model.speed))[:, None]
    noise = np.zeros((0, 0))
    found_analysts, found_items = [], []
    for block, profit in profits(model, rows, prices.of_row, items):
        keep = profit > -math.inf
        if 2 * each < len(everyone) and len(block):
            noise = noise if noise.size else np.random.default_rng(0).random(profit.shape)
            spread = blur * np.nan_to_num(np.abs(model.ceiling[block]), posinf=0.0)
            keep &= _best_few(profit, spread * noise[:, : len(block)], each)
        analysts, columns = np.divmod(np.flatnonzero(keep), max(len(block), 1))
        some = block[columns]
        lead = profit[analysts, columns] + prices.penalty * rows.required[some]
        uses = rows.uses(model, analysts, some)
        for row, use in zip(rows.rows_of(analysts, some), uses, strict=True):
            lead += relief[row] * use
        is_near = (lead > 0) | unpriced
        found_analysts.append(analysts[is_near])
        found_items.append(some[is_near])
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
    rng, found = np.random.default_rng(0), []
    for block in np.array_split(items, 1 + len(items) * len(model.speed) // 2**20):
        everyone = rng.permutation(len(model.speed))[:, None]
        able = np.broadcast_to(model.eligible.at(everyone, block), (len(everyone), len(block)))
        columns, places = np.nonzero(able.T)
        sizes = np.bincount(columns, minlength=len(block))
        # Evenly spaced among those who may take the item, from a random start.
        turns = (np.arange(each)[:, None] + rng.random(len(block))) / each
        picks = (sizes.cumsum() - sizes + (turns * sizes).astype(np.intp))[:, sizes > 0].ravel()
        found.append((everyone[places[picks], 0], block[columns[picks]]))
    analysts, drawn = map(np.concatenate, zip(*found, strict=True))
    return analysts, drawn


def _best_few(profit: Floats, noise: Floats, each: int) -> Bools:
    """About `each` options an item: half are its best, and half are some analyst's best.

    Without the second half, a few analysts whose price is too low would take every place. Taking
    the best of each of a few strata is nearly as good as ranking, and several times quicker.
    """
    (analysts, items), half = profit.shape, (each + 1) // 2
    lead = np.add(profit, noise, out=noise)
    lead -= np.maximum(lead.max(axis=0), -1e300)
    keep = np.zeros(profit.shape, dtype=bool)
    for first in range(half):
        stratum = lead[first::half]
        keep[first::half] = stratum == stratum.max(axis=0)
    width = min(max(analysts // (each - half), 1), items)
    starts = np.arange(0, items - width + 1, width)
    places = starts + lead[:, : starts[-1] + width].reshape(analysts, -1, width).argmax(axis=2)
    keep[np.arange(analysts)[:, None], places] = True
    keep[profit.argmax(axis=0), np.arange(items)] = True
    return keep
