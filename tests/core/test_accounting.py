import pytest

from planner.core.accounting import RowCount
from planner.core.summary import summarised


def test_the_summary_lists_the_reasons_that_left_something_out():
    rows = RowCount(5, 3, {"expired": 2, "done": 0})
    assert summarised(rows) == {"read": 5, "decided": 3, "left_out": {"expired": 2}}


@pytest.mark.parametrize("left_out", [{}, {"done": 3}, {"done": 3, "expired": -1}, {"lost": 2}])
def test_a_count_that_does_not_account_for_every_row_cannot_be_built(left_out):
    with pytest.raises(ValueError, match=r"do not add up|no reasons"):
        RowCount(5, 3, left_out)
