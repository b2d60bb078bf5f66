"""A tighter bound, from the waste that whole reviews force on an analyst.

Against the bound, a queue wastes the reduced costs of its options and the price of its idle
minutes. Where items are few or their times take few values, even the best queue wastes some. An
exact knapsack finds how much, and that comes off the bound.
"""

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.solver.closing.exact_knapsacks import best_fills
from planner.solver.model import Model
from planner.solver.pricing.scan import PricingPass, profits
from planner.solver.rows import Rows, sums
from planner.solver.shortlist import Prices

_MOST_ANALYSTS = 48
_OPTIONS = 2_000
"""For each analyst. A queue with any other wastes at least that one's reduced cost."""

_MOST_FILLS = 5_000

_WORTH_PROVING = 0.1
"""Of the gap asked for."""


def forced_waste(
    model: Model, rows: Rows, prices: Prices, found: PricingPass, plan: Ints, allowed: float
) -> float:
    """No plan comes nearer than this to `found.bound`. Only those idle in `plan` are looked at."""
    own = [k for k, slot in enumerate(rows.slots) if slot.counts is None and not slot.shared]
    if not own or rows.slots[own[0]].sign < 0:
        return 0.0
    price, room = rows.by_slot(prices.of_row)[own[0]], rows.by_slot(rows.room)[own[0]]
    held = np.flatnonzero(plan != NOBODY)
    idle = price * (room - sums(plan[held], model.minutes(plan[held], held), len(room)))
    order = np.argsort(-idle, kind="stable")
    still_idle = idle[order][::-1].cumsum()[::-1]
    analysts = order[still_idle > _WORTH_PROVING * allowed][:_MOST_ANALYSTS]
    if not len(analysts) or not len(held) or idle[analysts].sum() < allowed / 2:
        return 0.0
    items, reduced_cost = _cheapest_options(model, rows, prices, found, analysts)
    price, room = price[analysts], room[analysts]
    minutes = np.broadcast_to(model.minutes(analysts[:, None], items), items.shape)
    worth = np.maximum(price[:, None] * minutes - reduced_cost, 0.0)
    tolerance = _WORTH_PROVING * allowed / len(analysts)
    waste = price * room - best_fills(worth, minutes, room, _MOST_FILLS, tolerance).bound
    if items.shape[1] == _OPTIONS:
        waste = np.minimum(waste, reduced_cost.max(axis=1))
    return float(np.maximum(waste - 1e-12 * price * room, 0.0).sum())


def _cheapest_options(
    model: Model, rows: Rows, prices: Prices, found: PricingPass, analysts: Ints
) -> tuple[Ints, Floats]:
    """(analysts, options) The items of least reduced cost, and those costs."""
    best = np.zeros(len(model.ceiling))
    best[found.items] = found.profit
    each = np.arange(len(analysts))[:, None]
    items, cost = np.zeros((len(each), 0), dtype=np.intp), np.zeros((len(each), 0))
    for block, profit in profits(model, rows, prices.of_row, np.arange(len(best)), analysts):
        items = np.hstack([items, np.broadcast_to(block, profit.shape)])
        cost = np.hstack([cost, best[block] - profit])
        if items.shape[1] > _OPTIONS:
            kept = cost.argpartition(_OPTIONS, axis=1)[:, :_OPTIONS]
            items, cost = items[each, kept], cost[each, kept]
    return items, cost
