"""How many pairs of blocks find a gain, by simulating the test that `results` will make."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from planner.core.arrays import Floats
from planner.replay.experiment.arms import (
    FEWEST_PAIRS,
    SKEW_ALLOWANCE,
    ArmComparison,
    paired_interval,
)
from planner.replay.intervals import Z
from planner.replay.log import Action

POWER = 0.8

_MOST_SHORT = 0.1
_WORLDS, _WAYS_TO_WORK, _EXPERIMENTS, _TOSSES = 200, 10, 2_000, 400
_MOST_SIMULATED = 300
"""With more pairs than this, their mean is taken to be normal."""


@dataclass(frozen=True)
class Power:
    """The chance of a verdict for the better arm, with labels drawn from the probabilities."""

    comparison: ArmComparison
    arms: Sequence[Action]
    """What each does, if its queues are worked in full."""
    gain: float
    """The first arm's lead on such a day."""
    design_effect: float
    holdout: float = 0.0
    undone: float = 0.0
    """The share of the other reviews that is not made, at random."""

    def with_pairs(self, pairs: int) -> float:
        if pairs < 2 or not self.gain:
            return 0.0
        if pairs > _MOST_SIMULATED:
            return NormalDist().cdf(math.sqrt(pairs) * self._effect_size - Z)
        low = paired_interval(self._differences[:pairs], _TOSSES)[0]
        return float(np.mean(low + SKEW_ALLOWANCE * min(self._skew, 0) / pairs > 0))

    def pairs_needed(self, fewest: int) -> int | None:
        """None where there is no gain."""
        if not self.gain:
            return None

        def is_enough(pairs: int) -> bool:
            return self.with_pairs(pairs) >= POWER

        if not is_enough(_MOST_SIMULATED):
            scores = Z + NormalDist().inv_cdf(POWER)
            return max(math.ceil((scores / self._effect_size) ** 2), _MOST_SIMULATED + 1)
        # The power dips where the exact interval takes over, so the search starts beyond that.
        few = next(filter(is_enough, range(fewest, FEWEST_PAIRS)), None)
        pairs = few or bisect_left(range(_MOST_SIMULATED), True, lo=FEWEST_PAIRS, key=is_enough)
        # Among few long blocks, one pair more may take the power far past the aim.
        short, over = POWER - self.with_pairs(pairs - 1), self.with_pairs(pairs) - POWER
        return pairs - (pairs > fewest and short < min(over, _MOST_SHORT))

    @property
    def _lead(self) -> float:
        return abs(self.gain) * (1 - self.holdout) * (1 - self.undone)

    @cached_property
    def _effect_size(self) -> float:
        deviation = float(self._differences.std())
        return self._lead / deviation if deviation else math.inf

    @cached_property
    def _skew(self) -> float:
        """As `Adjusted.skew`, for one pair."""
        luck = (self._differences - self._lead).ravel()
        return float(luck**2 @ luck / (luck @ luck or 1))

    @cached_property
    def _differences(self) -> Floats:
        """(pairs, experiments) The better arm's lead in each pair of blocks."""
        random, shape = np.random.default_rng(0), (_MOST_SIMULATED, _EXPERIMENTS)
        first, second = (random.choice(self._luck(arm, random), shape) for arm in self.arms)
        return np.asarray(self._lead + np.sign(self.gain) * (first - second))

    def _luck(self, arm: Action, random: np.random.Generator) -> Floats:
        """The values that a block's mean day may take under an arm, less their mean."""
        rounds = _WAYS_TO_WORK if self.holdout or self.undone else 1
        values = np.concatenate(
            [self._worlds(arm, _WORLDS // rounds, random) for _ in range(rounds)]
        )
        # The history may end part of the way through a block.
        days = self.comparison.blocks.days
        values = values[:, days >= np.median(days[days > 0])].ravel()
        return np.asarray(values - values.mean())

    def _worlds(self, arm: Action, count: int, random: np.random.Generator) -> Floats:
        """(worlds, blocks) Under one draw of the reviews that are not made."""
        draw, not_made = random.random(len(arm)), 1 - (1 - self.holdout) * (1 - self.undone)
        held_out = arm.case[arm.is_review & (draw < self.holdout)]
        comparison = replace(self.comparison, held_out=held_out)
        terms = comparison.adjusted(arm.where(~arm.is_review | (draw >= not_made)))
        expected = terms.saving.weighted(terms.probability)
        chance, stake = terms.gambles
        stake = stake * math.sqrt(self.design_effect)
        luck = ((random.random(len(stake)) < chance) - chance for _ in range(count))
        worlds = [comparison.blocks.daily(terms.keys, expected + stake * each) for each in luck]
        return np.array(worlds) - terms.forecast
