"""The shortcut for one queue in which every review uses the same: take the largest gains."""

import math

import numpy as np

from planner.core.arrays import NOBODY
from planner.solver.bounds import assess
from planner.solver.model import Model, Solution
from planner.solver.pricing.screen import largest


def solve_by_sorting(model: Model) -> Solution | None:
    """The exact optimum, or None where sorting does not give it."""
    if len(model.speed) > 1 or len(model.limits) > 1 or any(row.lower for row in model.limits):
        return None
    items = np.flatnonzero(model.ceiling > 0)
    analysts = np.zeros(len(items), dtype=np.intp)
    each, room = 0.0, math.inf
    if model.limits and len(items):
        limit = model.limits[0]
        use = limit.needs(analysts, items, model.minutes(analysts, items))
        each, room = float(use[0]), limit.allowed
        if (use != each).any():
            return None
    gain = np.maximum(model.gain(analysts, items), 0.0)
    most = math.floor(min(room / each, len(items))) if each else len(items)
    best = largest(gain, most)
    analyst_of = np.full(len(model.ceiling), NOBODY)
    analyst_of[items[best[gain[best] > 0]]] = 0
    choice = assess(model, analyst_of)
    if not choice.fits:
        return None
    gain[best] = 0.0
    prices = np.full(len(model.limits), gain.max(initial=0.0) / (each or 1.0))
    return Solution(analyst_of, choice.gain, choice.gain, "optimal", prices)
