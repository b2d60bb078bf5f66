"""What the search may still spend. It counts work and not seconds, so that results repeat."""

import time
from dataclasses import dataclass

from planner.core.arrays import Ints
from planner.solver.formulation import Formulation
from planner.solver.mip import MipResult, solve_mip

_WORK = 6e6
"""Knapsack fills for each unit of effort."""

_COLUMN_NODES = 150_000
"""HiGHS's nodes, times the columns in each, for each unit of effort."""

_FEW_NODES = 100
_WORK_OF_A_COLUMN = 8_000


@dataclass
class Budget:
    deadline: float
    interrupted: bool
    thorough: bool = True
    """If not, HiGHS gets few nodes: for a team, what it cannot prove soon it seldom proves."""
    effort: int = 1
    work: float = _WORK

    @property
    def cut_short(self) -> bool:
        return self.interrupted or time.monotonic() >= self.deadline

    @property
    def spent(self) -> bool:
        return self.work <= 0 or self.cut_short

    def renew(self, effort: int) -> None:
        self.effort, self.work = effort, _WORK * effort

    def branch(self, formulation: Formulation, start: Ints, gap: float = 0.0) -> MipResult:
        """Let HiGHS search for as long as the effort allows."""
        column_nodes = _COLUMN_NODES if self.thorough else _COLUMN_NODES // 5
        nodes = column_nodes * self.effort // (formulation.width + 1)
        return self._noted(solve_mip(formulation, self.deadline, start, gap, nodes + 1))

    def touch_up(self, formulation: Formulation, start: Ints | None = None) -> MipResult:
        """Let HiGHS search briefly."""
        self.work -= _WORK_OF_A_COLUMN * (formulation.width + 10)
        return self._noted(solve_mip(formulation, self.deadline, start, nodes=_FEW_NODES))

    def _noted(self, result: MipResult) -> MipResult:
        self.interrupted |= result.cut_short
        return result
