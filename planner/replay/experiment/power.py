"""How many pairs of blocks find a gain, by simulating the test that `results` will make."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from planner.core.arrays import Floats
from planner.core.classes import as_one_class
from planner.replay.experiment.arms import FEWEST_PAIRS, Adjusted, Blocks, paired_interval
from planner.replay.intervals import Z

POWER = 0.8

_WORLDS, _EXPERIMENTS, _TOSSES = 200, 2_000, 400
_MOST_SIMULATED = 300
"""With more pairs than this, their mean is taken to be normal."""


def simulated(terms: Adjusted, blocks: Blocks, design_effect: float) -> Floats:
    """(worlds, blocks) Each block's mean day, with labels drawn afresh from the probabilities."""
    random = np.random.default_rng(0)
    expected = terms.saving.weighted(terms.probability)
    stake = terms.saving.if_positive - terms.saving.if_negative
    chance, stake = as_one_class(terms.probability, stake, terms.by_class)
    stake = stake * math.sqrt(design_effect)
    luck = ((random.random(len(stake)) < chance) - chance for _ in range(_WORLDS))
    worlds = [blocks.daily(terms.keys, expected + stake * each) for each in luck]
    return np.array(worlds) - terms.forecast


def pairs_needed(arms: Sequence[Floats], gain: float, fewest: int) -> int | None:
    """`arms` has the values that a block may take under each. None where there is no gain."""
    if not gain:
        return None
    first, second = (np.sign(gain) * (values.ravel() - values.mean()) for values in arms)
    scores = Z + NormalDist().inv_cdf(POWER)
    if_normal = math.ceil(scores**2 * (first.var() + second.var()) / gain**2)
    random, shape = np.random.default_rng(0), (_MOST_SIMULATED, _EXPERIMENTS)
    differences = abs(gain) + random.choice(first, shape) - random.choice(second, shape)

    def is_enough(pairs: int) -> bool:
        return bool(np.mean(paired_interval(differences[:pairs], _TOSSES)[0] > 0) >= POWER)

    if not is_enough(_MOST_SIMULATED):
        return max(if_normal, _MOST_SIMULATED)
    # The power dips where the exact interval takes over, so the search starts beyond that.
    few = next(filter(is_enough, range(fewest, FEWEST_PAIRS)), None)
    return few or bisect_left(range(_MOST_SIMULATED), True, lo=FEWEST_PAIRS, key=is_enough)
