"""The master program of column generation, which gives each analyst a mix of whole queues."""

import math
from dataclasses import dataclass

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.budget import Budget
from planner.solver.closing.decomposition import Decomposition
from planner.solver.highs import GrowingProgram
from planner.solver.rows import sums

_LARGEST_GAIN = 1000
"""In the units that HiGHS is given."""

_PENALTY = 100 * _LARGEST_GAIN

_WORK_OF_A_SOLVE, _WORK_OF_A_STEP = 10_000, 0.5
"""In knapsack fills. That of a simplex step is for each column."""


@dataclass(frozen=True)
class Mix:
    value: float
    prices: Floats
    """As in `Decomposition`."""
    shares: Floats
    """(queues,)"""
    is_best: bool = False
    """Whether no better queue could be found."""


class Master:
    """Its rows are the items, the shared limits and the analysts.

    Any row may be missed at a high price, so that it has a solution from the start.
    """

    def __init__(self, parts: Decomposition, budget: Budget) -> None:
        self.parts, unit = parts, (np.abs(parts.gain).max() or 1.0) / _LARGEST_GAIN
        self.budget, self.solves = budget, 0
        self.queue = self.option = np.zeros(0, dtype=np.intp)
        """Pairs of a queue and one of its options."""
        self.is_shut, self.required = np.zeros(0, dtype=bool), np.zeros_like(parts.required)
        self.known: set[tuple[int, ...]] = set()
        items, self.priced = len(parts.required), len(parts.lowest_prices)
        upper = np.concatenate([np.ones(items), parts.shared_room, np.ones(len(parts.room))])
        self.program, rows = GrowingProgram(upper, unit), np.arange(self.priced)
        missing = np.where(rows < items, 1.0, -1.0)
        self.program.add(np.full(self.priced, -_PENALTY * unit), rows, rows, missing)

    def add(self, options: Ints) -> bool:
        """Take each analyst's options as a queue, and say whether any queue was new."""
        parts, queues = self.parts, dict[int, list[int]]()
        for option, analyst in zip(options.tolist(), parts.analyst[options].tolist(), strict=True):
            queues.setdefault(analyst, []).append(option)
        new = [queue for queue in map(tuple, queues.values()) if queue not in self.known]
        if not (count := len(new)):
            return False
        self.known.update(new)
        option, sizes = np.concatenate(new), np.array([len(queue) for queue in new])
        queue, starts = np.arange(count).repeat(sizes), sizes.cumsum() - sizes
        use = np.add.reduceat(parts.shared[:, option], starts, axis=1)
        limit, user = np.nonzero(use)
        rows = (
            parts.item[option],
            len(parts.required) + limit,
            self.priced + parts.analyst[option[starts]],
        )
        self.program.add(
            sums(queue, parts.gain[option], count),
            np.concatenate([queue, user, np.arange(count)]),
            np.concatenate(rows),
            np.concatenate([np.ones(len(queue)), use[limit, user], np.ones(count)]),
        )
        self.queue = np.append(self.queue, len(self.is_shut) + queue)
        self.option = np.append(self.option, option)
        self.is_shut = np.append(self.is_shut, np.zeros(count, dtype=bool))
        return True

    def restrict(self, allowed: Bools, required: Bools) -> None:
        """To the queues made of these options, and the mixes that take these items."""
        is_shut = sums(self.queue, ~allowed[self.option], len(self.is_shut)) > 0
        changed = np.flatnonzero(is_shut != self.is_shut)
        self.program.hold(self.priced + changed, 0.0, np.where(is_shut[changed], 0.0, math.inf))
        for item in np.flatnonzero(required != self.required).tolist():
            self.program.highs.changeRowBounds(item, 1.0 if required[item] else -math.inf, 1.0)
        self.is_shut, self.required = is_shut, required

    def solve(self) -> Mix:
        program = self.program
        program.solve(self.budget.deadline)
        self.solves += 1
        self.budget.work -= _WORK_OF_A_SOLVE + program.steps * program.width * _WORK_OF_A_STEP
        value = program.value + self.parts.constant
        return Mix(value, program.prices[: self.priced], program.amounts[self.priced :])

    def option_shares(self, mix: Mix) -> Floats:
        shares = np.append(mix.shares, np.zeros(len(self.is_shut) - len(mix.shares)))
        return sums(self.option, shares[self.queue], len(self.parts))
