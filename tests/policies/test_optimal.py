"""What the solver claims is restated from the cost table, and never taken on trust."""

import numpy as np
import pytest

import planner
from planner.core.arrays import NOBODY
from planner.files.case_file import load_cases
from planner.policies.modelling import as_model
from planner.policies.optimal import Optimum
from planner.policies.overload import Eased
from planner.replay.day import Day
from planner.solver.model import Settings, Solution
from tests.small_days import PLAIN, cases


def checked(analyst_of, gain, bound):
    """Reviews of a and b would save 50 and 30, and there is room for one. Blocking c saves 5."""
    blocking = {"auto_block": "amount < 20", "costs": {"miss": "amount", "false_block": 0}}
    scenario = planner.load_scenario(PLAIN | blocking | {"capacity": {"cases": 1}})
    day = Day(load_cases(cases({"a": 100, "b": 60, "c": 10}), scenario).data, scenario)
    solution = Solution(np.array(analyst_of), gain, bound, "stalled", np.zeros(1))
    return Optimum.checked(
        day.problem(), as_model(day.problem()), Eased(solution, None), Settings()
    )


def test_the_bound_is_the_solvers_and_counts_what_blocking_saves():
    optimum = checked([NOBODY, 0, NOBODY], gain=30, bound=50)
    assert (optimum.evaluation.expected_saving, optimum.bound) == (35, 55)
    assert optimum.gap == pytest.approx(20 / 55)


@pytest.mark.parametrize(
    ("analyst_of", "gain"),
    [([0, 0, NOBODY], 80), ([0, NOBODY, NOBODY], 51)],
    ids=["over capacity", "wrong gain"],
)
def test_a_faulty_solution_is_refused(analyst_of, gain):
    with pytest.raises(RuntimeError, match="failed its check"):
        checked(analyst_of, gain, bound=gain)
