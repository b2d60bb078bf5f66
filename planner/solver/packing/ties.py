"""Among items that an analyst cannot tell apart, take the earlier ones."""

import numpy as np

from planner.core.arrays import NOBODY
from planner.solver.bounds import Assignment, assess
from planner.solver.model import Model
from planner.solver.shortlist import Shortlist


def earliest_among_equals(model: Model, options: Shortlist, choice: Assignment) -> Assignment:
    """As good a plan, in which no item waits while a later twin is taken."""
    analyst_of = choice.analyst_of
    owner = analyst_of[options.items]
    held = owner[options.item] == options.analyst
    waiting = owner[options.item] == NOBODY
    if not np.intersect1d(options.gain[held], options.gain[waiting]).size:
        return choice
    traits = np.vstack([options.gain, options.use, options.row, options.required[options.item]])
    for analyst in np.unique(options.analyst[held]).tolist():
        own = np.arange(*options.starts[analyst : analyst + 2])
        own = own[np.isin(owner[options.item[own]], (analyst, NOBODY))]
        own = own[np.lexsort(traits[:, own])]
        items = options.item[own]
        is_first = np.append(True, np.diff(traits[:, own]).any(axis=0))
        twins = is_first.cumsum() - 1
        place = np.arange(len(own)) - np.flatnonzero(is_first)[twins]
        taken = np.bincount(twins, owner[items] == analyst)
        owner[items] = np.where(place < taken[twins], analyst, NOBODY)
    result = analyst_of.copy()
    result[options.items] = owner
    twin = assess(model, result)
    return twin if twin.fits and not choice.beats(twin) else choice
