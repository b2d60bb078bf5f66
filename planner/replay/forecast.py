"""The range in which a realised saving should fall if its forecast is right."""

import numpy as np

from planner.core.arrays import Floats
from planner.replay.intervals import UPPER_QUANTILE

_DRAWS = 4_000
_SIMULATED_CASES = 300
"""Those with the widest spread. The many others add up to a normal variable."""


def prediction_interval(
    probability: Floats, stake: Floats, design_effect: float = 1.0
) -> tuple[float, float]:
    """How far below and above its forecast a total falls 95 times in 100, by simulation.

    `stake` is what a case adds by being positive. Where cases come in bursts, the total's variance
    is `design_effect` times that of independent ones.
    """
    variance = probability * (1 - probability) * stake**2
    widest, rest = np.split(np.argsort(-variance, kind="stable"), [_SIMULATED_CASES])
    random = np.random.default_rng(0)
    surprise = (random.random((_DRAWS, len(widest))) < probability[widest]) - probability[widest]
    totals = surprise @ stake[widest] + random.normal(0, np.sqrt(variance[rest].sum()), _DRAWS)
    ends = np.quantile(totals, [1 - UPPER_QUANTILE, UPPER_QUANTILE], method="inverted_cdf")
    extremes = -probability * stake, (1 - probability) * stake
    possible = np.minimum(*extremes).sum(), np.maximum(*extremes).sum()
    if worst := -possible[0]:
        # Bursts skew a total to the right. Its cube root is near normal (Wilson and Hilferty).
        root = np.cbrt(1 + ends / worst)
        ends = worst * ((1 + (root - 1) * np.sqrt(design_effect)) ** 3 - 1)
    below, above = np.clip(ends, *possible).tolist()
    return below, above
