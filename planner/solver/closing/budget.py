"""What the search may still spend. It counts work and not seconds, so that results repeat."""

import time
from dataclasses import dataclass

from planner.core.arrays import Ints
from planner.solver.formulation import Formulation
from planner.solver.mip import MipResult, solve_mip

_WORK_OF_A_COLUMN = 4_000
"""About what HiGHS spends on each, in the knapsack's unit of work."""


@dataclass
class Budget:
    deadline: float
    work: float = 0.0
    interrupted: bool = False

    @property
    def cut_short(self) -> bool:
        return self.interrupted or time.monotonic() >= self.deadline

    @property
    def spent(self) -> bool:
        return self.work <= 0 or self.cut_short

    def solve(self, formulation: Formulation, nodes: int, start: Ints | None = None) -> MipResult:
        result = solve_mip(formulation, self.deadline, start, nodes=nodes)
        self.work -= _WORK_OF_A_COLUMN * (formulation.width + 10)
        self.interrupted |= result.cut_short
        return result
