"""Models too large to enumerate, with every kind of limit."""

import math

import numpy as np

from planner.core.limit import Limit
from tests.solver.enumeration import table_model


def ruled_model(seed, analysts=5, items=1200):
    """Skills, both kinds of capacity, a cap and a floor, with times that have no common unit."""
    rng = np.random.default_rng(seed)
    gain = rng.lognormal(1, 1, items) * rng.uniform(0.7, 1, (analysts, 1)) - 2
    gain[rng.random(gain.shape) < 0.3] = -math.inf
    limits = [
        *(Limit("minutes", upper=rng.uniform(50, 300), analyst=k) for k in range(analysts)),
        Limit("cases", upper=15 * analysts, counts=np.broadcast_to(1, items)),
        Limit("cap", upper=20, counts=rng.random(items) < 0.5, kind="rule"),
        Limit("floor", lower=12, counts=rng.random(items) < 0.03, kind="rule"),
    ]
    return table_model(gain, rng.uniform(3, 20, items), limits, rng.uniform(0.8, 1.3, analysts))
