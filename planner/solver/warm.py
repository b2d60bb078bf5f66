"""Start from the solution of a neighbouring model, such as the last point of a sweep."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.solver.incumbent import Incumbent
from planner.solver.model import Solution
from planner.solver.packing.pack import Packer
from planner.solver.packing.repack import repackings
from planner.solver.pricing.near import around_plan
from planner.solver.pricing.relax import Relaxation
from planner.solver.pricing.scan import Scan, scan
from planner.solver.shortlist import Prices

_REPACKS = 2
"""If these do not mend the plan, it is likely the prices that are stale."""


def adopt(best: Incumbent, start: Solution, gap: float) -> Ints | None:
    """Take what still fits of the plan and the prices. Often the two still prove `gap`.

    Returns the items that matter at those prices, or None where the prices are of no use.
    """
    model = best.model
    if len(start.analyst_of) != len(model.ceiling):
        return None
    plan = np.where(start.analyst_of < len(model.speed), start.analyst_of, NOBODY)
    best.offer(plan)
    if len(start.prices) != len(model.limits) or not start.prices.any():
        return None
    prices = _rescaled_prices(best, start)
    found = scan(model, best.rows, prices)
    if found.bound > best.standing.bound:  # No prices at all prove more.
        return None
    best.prices = prices
    allowance = best.prices.penalty * best.standing.choice.shortfall
    best.standing = best.standing.improved(bound=found.bound + allowance)
    items = found.best(2 * int(np.count_nonzero(plan != NOBODY)) + 200)
    if gap and not best.may_stop(gap):
        _mend(best, plan, found, items, gap)
    return items


def _rescaled_prices(best: Incumbent, start: Solution) -> Prices:
    """Prices grow with the gains of the same plan."""
    rows, gain = best.rows, best.standing.choice.gain
    growth = gain / start.gain if min(gain, start.gain) > 0 else 1.0
    highest = np.where(rows.sign < 0, best.prices.penalty, math.inf)
    of_row = np.clip(growth * rows.sign * start.prices[rows.limit], 0.0, highest)
    return replace(best.prices, of_row=of_row)


def _mend(best: Incumbent, plan: Ints, found: Scan, items: Ints, gap: float) -> None:
    """Pack again the analysts whose limits have changed by most, and then a few more."""
    model, rows, prices = best.model, best.rows, best.prices
    options = around_plan(model, rows, prices, items, plan)
    packer = Packer(options, prices)
    packing = packer.measure(options.chosen_in(plan))
    broken = rows.by_slot((packing.unused < 0) * rows.sign) > 0
    idle = rows.by_slot(prices.of_row * packing.unused) > gap / 4 * abs(found.bound)
    changed = np.flatnonzero((broken | idle).any(axis=0))
    packing = packer.pack(changed.tolist(), packing.taken, favoured=packing.taken)
    relaxation = Relaxation(prices, found.bound, options, packing.taken.astype(float))
    best.follow(islice(repackings(packer, packing), _REPACKS + 1), relaxation, gap)
