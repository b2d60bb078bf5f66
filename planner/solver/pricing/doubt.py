"""At nearly right prices most items have a clear best choice, and can be set aside."""

import math

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.shortlist import Prices, Shortlist


def in_doubt(options: Shortlist, prices: Prices, close: float) -> tuple[Bools, Bools, int]:
    """What is left once every choice that loses more than `close` is ruled out.

    That is the options on items that still have several choices, the options that are now their
    item's only one, and how many more close choices there are than items.
    """
    loss, left_loss = options.losses(prices)
    in_play, may_leave = loss <= close, left_loss <= close
    doubts = np.count_nonzero(in_play) + np.count_nonzero(may_leave) - len(options.items)
    # However clear they are, the next items to be taken and dropped hold each price in place.
    waiting = np.flatnonzero((left_loss == 0)[options.item] & ~in_play)
    in_play[_nearest(options, waiting, loss[waiting])] = True
    held = np.flatnonzero((loss == 0) & ~may_leave[options.item])
    may_leave[options.item[_nearest(options, held, left_loss[options.item[held]])]] = True
    is_open = (options.by_item(in_play) + may_leave > 1)[options.item]
    return in_play & is_open, in_play & ~is_open, int(doubts)


def is_overturned(options: Shortlist, prices: Prices, live: Bools, fixed: Bools) -> bool:
    """Whether, at new prices, an option ruled out beats those in play, or a fixed one loses."""
    profit = options.gain - options.cost(prices.of_row)
    best = options.item_prices(np.where(live | fixed, profit, -math.inf), prices.penalty)
    lead = profit - best[options.item]
    return bool((np.where(fixed, -lead, lead) > 1e-10 * np.abs(options.gain)).any())


def _nearest(options: Shortlist, among: Ints, distance: Floats) -> Ints:
    """Those within twice the least distance of any that uses the same row."""
    rows = options.row.take(among, axis=1)
    distances = np.where(options.use.take(among, axis=1) != 0, distance, math.inf)
    least = np.full(len(options.rows.room) + 1, np.finfo(float).max / 2)
    np.minimum.at(least, rows.ravel(), distances.ravel())
    return among[(distances <= 2 * least[rows]).any(axis=0)]
