"""Step 7. Branch and bound (Land and Doig, 1960), on how many items are taken, and by whom.

Where handling times are much alike, the relaxation gives an analyst twenty and a half items, and
no plan comes near its bound. Solving it for twenty at most and for twenty-one at least does. The
same goes for floors that cannot be met, where half a case outweighs any gain.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from planner.core.arrays import Ints
from planner.core.limit import Limit
from planner.solver.bounds import Assignment
from planner.solver.counts import WHOLE, Count, demand_counts, review_counts, unmet_demand
from planner.solver.model import Model
from planner.solver.packing.pack import Packer, first_packing
from planner.solver.packing.repack import repackings
from planner.solver.pricing.penalty import least_shortfall
from planner.solver.pricing.relax import Relaxation, relax
from planner.solver.rows import Rows
from planner.solver.state import SearchState

_MOST_ANALYSTS = 20
"""With more, others make up for any one's count, and the bound hardly moves."""

_ALIKE = 0.25
"""The spread of handling times, over their mean, up to which their number decides what fits."""

_SPLITS_A_RUN = 5
_PROGRESS = 0.1
"""The share of the gap that a run of splits must close to earn another run."""

_MOST_OPTIONS = 5_000
"""With floors. On a longer shortlist, each split takes a good part of a second."""

_FIRM = 64
"""A branch counts each item this often, so that missing its floor is worse than missing a rule."""

_REPACKS = 10


@dataclass(frozen=True)
class _Branch:
    model: Model
    """With the limits that mark this branch out."""
    relaxation: Relaxation

    @cached_property
    def least_shortfall(self) -> float:
        return least_shortfall(self.model, self.relaxation.options.rows, self.relaxation.prices)

    def lead_over(self, choice: Assignment) -> float:
        return self.relaxation.bound_at(choice.shortfall) - choice.gain


def branch_on_counts(best: SearchState, root: Relaxation) -> None:
    """Improve the plan and its bounds, for as long as that pays."""
    model = best.model
    if best.may_stop(best.settings.gap) or not 1 < len(model.speed) <= _MOST_ANALYSTS:
        return
    if len(root.options) > _MOST_OPTIONS and any(limit.lower for limit in model.limits):
        return
    if best.bounds.incumbent.shortfall:
        _explore(best, root, partial(demand_counts, unmet_demand(model, root)), _FIRM)
    elif _times_are_alike(model, root):
        _explore(best, root, review_counts, firmness=1)


def _explore(
    best: SearchState,
    root: Relaxation,
    counts_of: Callable[[Relaxation], list[Count]],
    firmness: int,
) -> None:
    """Split the branch with the highest bound, on the first of its counts that is not whole."""
    branches, gap = [_Branch(best.model, root)], math.inf
    while (narrower := branches[-1].lead_over(best.bounds.incumbent)) < (1 - _PROGRESS) * gap:
        gap = narrower
        for _ in range(_SPLITS_A_RUN):
            if best.may_stop(best.settings.gap):
                return
            highest = branches.pop()
            count = next((c for c in counts_of(highest.relaxation) if c.fraction >= WHOLE), None)
            best.offer(_packed(highest.relaxation, repacks=0 if count else _REPACKS))
            if count is None:
                return
            branches += _halves(highest, count, firmness, best.deadline)
            branches.sort(key=lambda branch: branch.relaxation.bound)
            best.prove(branches[-1].relaxation)
            if not best.bounds.shortfall_is_least:
                least = min(branch.least_shortfall for branch in branches)
                best.bounds = best.bounds.short_by_at_least(least)


def _times_are_alike(model: Model, relaxation: Relaxation) -> bool:
    options = relaxation.options
    taken = relaxation.shares > WHOLE
    efforts = model.effort.at(options.analyst[taken], options.items[options.item[taken]])
    return bool(taken.any() and np.std(efforts) <= _ALIKE * np.mean(efforts))


def _halves(branch: _Branch, count: Count, firmness: int, deadline: float) -> Iterator[_Branch]:
    """Two branches that between them hold every plan of this one."""
    options, prices = branch.relaxation.options, branch.relaxation.prices
    counts = firmness * count.counts
    for lower, upper in (0, math.floor(count.value)), (math.ceil(count.value), math.inf):
        limit = Limit("branch", firmness * lower, firmness * upper, counts, count.analyst)
        model = replace(branch.model, limits=(*branch.model.limits, limit))
        rows = Rows.of(model)
        guess = replace(prices, of_row=np.append(prices.of_row, 0.0)[: len(rows.room)])
        yield _Branch(model, relax(model, rows, options.items, guess, 0.0, deadline))


def _packed(relaxation: Relaxation, repacks: int) -> Ints:
    packer = Packer(relaxation.options, relaxation.prices)
    *_, last = islice(repackings(packer, first_packing(packer, relaxation.shares)), repacks + 1)
    return last.analyst_of
