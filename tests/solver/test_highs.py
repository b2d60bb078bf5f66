import math

import numpy as np
import pytest

from planner.solver.highs import solve_linear
from planner.solver.program import Program


@pytest.mark.parametrize(
    ("least", "most", "bound"), [(0, 3, 6), (0, math.inf, math.inf), (-2, -1, -math.inf)]
)
def test_only_a_solved_linear_program_gives_a_finite_bound(least, most, bound):
    # Maximise 2x, where x >= 0 and least <= x <= most.
    program = Program(
        binaries=0,
        objective=np.array([2.0]),
        lower=np.zeros(1),
        upper=np.array([math.inf]),
        row_lower=np.array([least], dtype=float),
        row_upper=np.array([most], dtype=float),
        starts=np.array([0, 1]),
        columns=np.array([0]),
        coefficients=np.ones(1),
    )
    assert solve_linear(program).bound == bound
