"""Variable fixing by reduced cost (Wolsey, Integer Programming).

At nearly right prices most items have a clear best choice, and need not be solved for.
"""

import math

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.shortlist import Prices, Shortlist


def unfixed(options: Shortlist, prices: Prices, close: float) -> tuple[Bools, Bools, int]:
    """What is left once every choice that loses more than `close` is ruled out.

    That is the options on items that still have several choices, the options that are now their
    item's only one, and how many more close choices there are than items.
    """
    reduced_cost, left_out_cost = options.reduced_costs(prices)
    in_play, may_leave = reduced_cost <= close, left_out_cost <= close
    undecided = np.count_nonzero(in_play) + np.count_nonzero(may_leave) - len(options.items)
    # However clear they are, the next items to be taken and dropped hold each price in place.
    waiting = np.flatnonzero((left_out_cost == 0)[options.item] & ~in_play)
    in_play[_nearest(options, waiting, reduced_cost[waiting])] = True
    held = np.flatnonzero((reduced_cost == 0) & ~may_leave[options.item])
    may_leave[options.item[_nearest(options, held, left_out_cost[options.item[held]])]] = True
    is_open = (options.by_item(in_play) + may_leave > 1)[options.item]
    return in_play & is_open, in_play & ~is_open, int(undecided)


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
