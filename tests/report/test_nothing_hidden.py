"""No chart or table drops a name, or draws the worst as if it were the safest."""

import numpy as np

import planner
from planner.report import columns
from planner.report.figure import RED
from planner.report.page import Table
from tests.report.commands import COMMANDS, DAYS, HISTORY, NAMES, SCENARIO, compared


def unwrapped(labels):
    return [label.replace("<br>", "") for label in labels]


def test_thirty_analysts_are_all_named_in_the_chart_and_in_a_table():
    result = COMMANDS["plan"][0](None)
    assert unwrapped(result.figures["load"].data[0].y) == NAMES
    tables = [b for b in (*result.page.blocks, *result.page.evidence()) if isinstance(b, Table)]
    assert NAMES in [[row[0] for row in table.rows] for table in tables]


def test_ten_roles_all_have_a_line():
    figure = COMMANDS["staffing"][0](None).figures["expected_saving"]
    assert unwrapped(trace.name for trace in figure.data[:10]) == NAMES[:10]


def test_a_day_with_nobody_in_has_the_longest_bar():
    team = {"analysts": [{"name": "ana", "minutes": 40, "days_off": [DAYS[2]]}]}
    load, unstaffed, _ = (
        planner.feasibility(HISTORY, SCENARIO | team, threshold=0.4).figures["load"].data
    )
    assert [day for day, bar in zip(unstaffed.x, unstaffed.y, strict=True) if bar] == [DAYS[2]]
    assert unstaffed.y[2] > max(filter(None, load.y))


def test_a_queue_that_does_not_fit_is_red():
    _, misfits = compared().figures["regret"].data
    expected = np.zeros((9, 8), dtype=bool)
    expected[4:8, :4] = True
    assert (np.array(misfits.z) == 1).tolist() == expected.tolist()
    assert {colour for _, colour in misfits.colorscale} == {RED}


def test_a_wide_table_is_printed_in_parts_that_each_name_the_rows():
    assert columns.on_paper([20, 40, 40, 40, 4]) == [[0, 1, 2], [0, 3, 4]]
