"""Large neighbourhood search: empty some analysts' queues, and dive for new ones (Shaw, 1998)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Ints
from planner.solver.bounds import Assignment
from planner.solver.closing.budget import Budget
from planner.solver.closing.core import Core
from planner.solver.closing.decomposition import Decomposition, decompose, initial_multipliers
from planner.solver.closing.dive import dive
from planner.solver.closing.volume import DualSolution, VolumeSettings, volume_algorithm
from planner.solver.formulation import formulate

_ROUNDS_FOR_BOUND = 100
_ROUNDS_IN_DIVE = 14
"""At the least effort. More effort adds rounds."""

_OPTIONS_FOR_A_REVIEW = 6

# These are shares of the gap.
_FIRST_STEP_SIZE = 0.05
_STEP_SIZE_IN_DIVE = (0.005, 0.03)
_TOLERANCE = 0.01
_JITTER = 0.3


@dataclass(frozen=True)
class Rebuilder:
    core: Core
    parts: Decomposition
    dual: DualSolution
    """Over the whole core. Every dive starts near its prices."""
    gap: float
    """The size of gain that is in question."""
    budget: Budget

    @classmethod
    def of(cls, core: Core, gap: float, budget: Budget) -> Self | None:
        """Starting from the relaxation's prices. None where the deadline came first."""
        parts = decompose(core.formulation)
        prices = initial_multipliers(core.formulation, parts, budget.deadline)
        if prices is None:
            return None
        settings = VolumeSettings(
            rounds=0, step_size=0.0, tolerance=_TOLERANCE * gap, enough=-math.inf
        )
        return cls(core, parts, volume_algorithm(parts, prices, settings, budget), gap, budget)

    def improves_on(self, bound: float) -> bool:
        return self.dual.bound < bound - _TOLERANCE * self.gap

    def with_lower_bound(self, enough: float) -> Self:
        """With a lower bound, though no lower than `enough` is looked for."""
        settings = VolumeSettings(
            _ROUNDS_FOR_BOUND, _FIRST_STEP_SIZE * self.gap, _TOLERANCE * self.gap, enough
        )
        return replace(
            self, dual=volume_algorithm(self.parts, self.dual.prices, settings, self.budget)
        )

    def rebuild(self, choice: Assignment, size: int, rng: np.random.Generator) -> Assignment | None:
        """A plan with new queues for a random group of analysts. It may be no better."""
        parts, whole = self.parts, self.core.formulation
        chosen = whole.options.chosen_in(choice.analyst_of)
        group = self._related_analysts(chosen, min(size, len(parts.analysts)), rng)
        taken = chosen & ~np.isin(parts.analyst, group)
        enough = choice.gain + max(self.core.rounded_off, _TOLERANCE * self.gap)
        hopeful = self.dual.bound_with >= max(enough, self._cut_off)
        rest = parts.after(taken)
        rest = rest.only(np.isin(rest.analyst, group) & (hopeful | chosen)[rest.columns])
        gap = self.gap * len(group) / len(parts.analysts)
        settings = VolumeSettings(
            rounds=round(_ROUNDS_IN_DIVE * (1 + math.log(self.budget.effort, 4))),
            step_size=gap * rng.uniform(*_STEP_SIZE_IN_DIVE),
            tolerance=gap * _TOLERANCE,
            enough=enough,
        )
        # From the same prices, dives over the whole team tend to end in the same plan.
        spread = _JITTER * self.gap / math.sqrt(len(self.dual.prices)) * rng.random()
        prices = np.maximum(rng.normal(self.dual.prices, spread), parts.lowest_prices)
        ended = dive(rest, prices, settings, self.budget)
        if ended is None:
            return None
        columns, still_open = ended
        taken[columns] = True
        held = whole.plan(taken)
        last = formulate(whole.model, whole.options[still_open], self.core.shortfall, held)
        return self.budget.touch_up(last).choice

    @cached_property
    def _cut_off(self) -> float:
        """The bound below which options are left out of dives, to keep them quick."""
        bounds = np.sort(self.dual.bound_with)
        most = round(_OPTIONS_FOR_A_REVIEW * (self.dual.shares.sum() + 20))
        return float(bounds[-most:][0])

    def _related_analysts(self, chosen: Bools, size: int, rng: np.random.Generator) -> Ints:
        """A random group of analysts, each likely to want items that the others now have."""
        parts, team = self.parts, len(self.parts.room)
        holder = np.full(len(parts.required), team)
        holder[parts.item[chosen]] = parts.analyst[chosen]
        overlap = np.zeros((team, team + 1))
        np.add.at(overlap, (parts.analyst, holder[parts.item]), self.dual.shares + 0.01)
        link = (overlap[:, :team] + overlap[:, :team].T)[np.ix_(parts.analysts, parts.analysts)]
        np.fill_diagonal(link, 0.0)
        group: list[int] = []
        while len(group) < size:
            weights = (link[group] if group else link).sum(axis=0) + 1e-6
            weights[group] = 0.0
            group.append(rng.choice(len(link), p=weights / weights.sum()))
        return parts.analysts[group]
