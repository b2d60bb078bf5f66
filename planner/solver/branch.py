"""Step 7. Branch on how many items the team, and then each analyst, takes.

Where handling times are much alike, the relaxation gives an analyst twenty and a half items, and
no plan comes near its bound. Solving it for twenty at most and for twenty-one at least does.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from planner.core.arrays import Ints
from planner.core.limit import Limit
from planner.solver.incumbent import Incumbent
from planner.solver.model import Model
from planner.solver.packing.pack import Packer, first_packing
from planner.solver.packing.repack import repackings
from planner.solver.pricing.relax import Relaxation, relax
from planner.solver.rows import Rows

_MOST_ANALYSTS = 20
"""With more, others make up for any one's count, and the bound hardly moves."""

_ALIKE = 0.25
"""The spread of handling times, over their mean, up to which their number decides what fits."""

_SPLITS_A_RUN = 5
_PROGRESS = 0.1
"""The share of the gap that a run of splits must close to earn another run."""

_WHOLE = 0.03
_REPACKS = 10


@dataclass(frozen=True)
class _Branch:
    model: Model
    """With the limits that mark this branch out."""
    relaxation: Relaxation


def branch_on_counts(best: Incumbent, root: Relaxation) -> None:
    """Improve a plan that has no shortfall, and its bound, for as long as that pays."""
    if best.standing.choice.shortfall or best.may_stop(best.settings.gap):
        return
    if not 1 < len(best.model.speed) <= _MOST_ANALYSTS or not _times_are_alike(best.model, root):
        return
    branches, gap = [_Branch(best.model, root)], math.inf
    while (narrower := best.standing.bound - best.standing.choice.gain) < (1 - _PROGRESS) * gap:
        gap = narrower
        for _ in range(_SPLITS_A_RUN):
            if best.may_stop(best.settings.gap):
                return
            highest = branches.pop()
            halves = list(_halves(highest, best.deadline))
            best.offer(_packed(highest.relaxation, repacks=0 if halves else _REPACKS))
            if not halves:
                return
            branches = sorted(branches + halves, key=lambda branch: branch.relaxation.bound)
            best.prove(branches[-1].relaxation)


def _times_are_alike(model: Model, relaxation: Relaxation) -> bool:
    options = relaxation.options
    taken = relaxation.shares > _WHOLE
    efforts = model.effort.at(options.analyst[taken], options.items[options.item[taken]])
    return bool(taken.any() and np.std(efforts) <= _ALIKE * np.mean(efforts))


def _halves(branch: _Branch, deadline: float) -> Iterator[_Branch]:
    """Two branches that between them hold every plan of this one. None if its counts are whole."""
    options, prices = branch.relaxation.options, branch.relaxation.prices
    counts = options.by_analyst(branch.relaxation.shares)
    priced = options.by_analyst(np.abs(options.cost(prices.of_row))) > 0
    # An analyst with time to spare can round their count at no cost.
    counts = np.append(counts, counts.sum())
    fraction = np.abs(counts - np.rint(counts)) * np.append(
        priced, priced[counts[:-1] > _WHOLE].all()
    )
    if fraction.max() < _WHOLE:
        return
    analyst = None if fraction[-1] >= _WHOLE else int(fraction.argmax())
    count = counts[-1 if analyst is None else analyst]
    each = np.broadcast_to(1, branch.model.ceiling.shape)
    for lower, upper in (0, math.floor(count)), (math.ceil(count), math.inf):
        limit = Limit("branch", lower, upper, each, analyst)
        model = replace(branch.model, limits=(*branch.model.limits, limit))
        rows = Rows.of(model)
        guess = replace(prices, of_row=np.append(prices.of_row, 0.0)[: len(rows.room)])
        yield _Branch(model, relax(model, rows, options.items, guess, 0.0, deadline))


def _packed(relaxation: Relaxation, repacks: int) -> Ints:
    packer = Packer(relaxation.options, relaxation.prices)
    *_, last = islice(repackings(packer, first_packing(packer, relaxation.shares)), repacks + 1)
    return last.analyst_of
