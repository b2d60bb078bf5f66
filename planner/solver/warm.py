"""Start from the solution of a neighbouring model, such as the last point of a sweep."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.solver.bounds import uses
from planner.solver.model import Solution
from planner.solver.packing.pack import Packer
from planner.solver.packing.repack import repackings
from planner.solver.pricing.near import around_plan
from planner.solver.pricing.relax import Relaxation
from planner.solver.pricing.scan import scan
from planner.solver.shortlist import Prices
from planner.solver.state import SearchState

_REPACKS = 2
"""If these do not mend the plan, it is likely the prices that are stale."""


def adopt(best: SearchState, start: Solution, gap: float) -> Ints | None:
    """Take what still fits of the plan and the prices. Often the two still prove `gap`.

    Returns the items that matter at those prices, or None where the prices are of no use.
    """
    model = best.model
    if len(start.analyst_of) != len(model.ceiling):
        return None
    plan = np.where(start.analyst_of < len(model.speed), start.analyst_of, NOBODY)
    best.offer(plan)
    priced = len(start.prices) == len(model.limits) and start.prices.any()
    if not priced or best.settings.solver != "auto":
        return None
    prices = _rescaled_prices(best, start)
    found = scan(model, best.rows, prices, best.deadline)
    if found.bound > best.bounds.bound:  # No prices at all prove more.
        return None
    best.prices = prices
    allowance = best.prices.penalty * best.bounds.incumbent.shortfall
    best.improve(bound=found.bound + allowance)
    items = found.best(2 * int(np.count_nonzero(plan != NOBODY)) + 200)
    if (
        gap
        and not best.may_stop(gap)
        and (analysts := _misfits(best, plan, gap / 4 * abs(found.bound)))
    ):
        options = around_plan(model, best.rows, prices, items, plan, best.deadline)
        packer, taken = Packer(options, prices), options.chosen_in(plan)
        packings = repackings(packer, packer.pack(analysts, taken, favoured=taken))
        proof = Relaxation(prices, found.bound, options, taken.astype(float))
        best.follow(islice(packings, _REPACKS + 1), proof, gap)
    return items


def _rescaled_prices(best: SearchState, start: Solution) -> Prices:
    """Prices grow with the gains of the same plan."""
    rows, gain = best.rows, best.bounds.incumbent.gain
    growth = gain / start.gain if min(gain, start.gain) > 0 else 1.0
    highest = np.where(rows.sign < 0, best.prices.penalty, math.inf)
    of_row = np.clip(growth * rows.sign * start.prices[rows.limit], 0.0, highest)
    return replace(best.prices, of_row=of_row)


def _misfits(best: SearchState, plan: Ints, much: float) -> list[int]:
    """The analysts under a limit that the plan now breaks, or leaves room in that is worth much."""
    rows = best.rows
    unused = rows.room - rows.sign * np.array(uses(best.model, plan))[rows.limit]
    misfit = (unused < 0) | (best.prices.of_row * unused > much)
    analysts = {best.model.limits[position].analyst for position in rows.limit[misfit]}
    return [k for k in range(len(best.model.speed)) if None in analysts or k in analysts]
