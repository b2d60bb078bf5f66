import math

import numpy as np
import pytest

from planner.core.limit import Limit
from planner.solver.rows import Rows
from tests.solver.enumeration import table_model


@pytest.mark.parametrize(
    ("efforts", "speed", "usable"),
    [
        ([6, 9, 15], 1, 99),
        ([6, 9, 15], 1.25, 98.4),
        ([0.7, 1.4], 1, 99.4),
        ([7] * 300 + [14, 3.5], 1, 98),
        ([0] * 300 + [30], 1, 90),
        ([7] * 300 + [math.pi], 1, 100),
        ([0, 0], 1, 100),
    ],
)
def test_minutes_are_rounded_down_to_what_whole_reviews_can_use(efforts, speed, usable):
    limit = Limit("minutes", upper=100, analyst=0)
    model = table_model(np.ones(len(efforts)), efforts, [limit], np.array([speed]))
    assert Rows.of(model).room == pytest.approx([usable])


def test_an_analysts_unit_ignores_the_items_that_they_may_not_take():
    limits = [Limit("minutes", upper=100, analyst=k) for k in range(2)]
    model = table_model([[1, 1], [1, -math.inf]], [7, 10], limits)
    assert Rows.of(model).room == pytest.approx([100, 98])


def test_a_floor_that_asks_for_everything_has_no_row():
    counts = np.array([2, 0, 1])
    rows = Rows.of(
        table_model([1, 1, 1], 1, [Limit("all", 3, counts=counts), Limit("some", 2, counts=counts)])
    )
    assert rows.required.tolist() == [2, 0, 1]
    assert (rows.limit.tolist(), rows.room.tolist()) == ([1], [-2])
