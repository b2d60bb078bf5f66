"""A case file's own columns come back as numbers where they are quantities, and only there."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from planner.files.case_file import load_cases
from planner.files.own_columns import own_columns
from planner.files.scenario_file import load_scenario
from planner.files.writers import write_csv


def returned(source, scenario=None):
    scenario = load_scenario(scenario)
    return own_columns(load_cases(source, scenario).data, scenario)


def file_with(tmp_path, name, cells):
    rows = [f"{case};0,5;{cell}" for case, cell in enumerate(cells, start=1)]
    (tmp_path / "cases.csv").write_text("\n".join([f"case_id;score;{name}", *rows]), "utf-8")
    return tmp_path / "cases.csv"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["3", "-40", "0"], [3, -40, 0]),
        (["1.234,50", "0,25", "7"], [1234.5, 0.25, 7.0]),
        (["$1,234.50", "($3.00)", ""], [1234.5, -3.0, np.nan]),
        (["12,5 €", "N/A", "3 €"], [12.5, np.nan, 3.0]),
        (["5%", "1.5e-3", "2"], [0.05, 0.0015, 2.0]),
    ],
)
def test_quantities_are_numbers_and_read_back_the_same(tmp_path, cells, numbers):
    table = returned(file_with(tmp_path, "paid", cells))
    assert table["case_id"].tolist() == ["1", "2", "3"]
    write_csv(table, tmp_path / "saved.csv")
    for each in table, returned(tmp_path / "saved.csv"):
        np.testing.assert_array_equal(each["paid"].to_numpy(), np.array(numbers), strict=True)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("branch", ["007", "12"]),
        ("paid_with", ["4111111111111111", "378282246310005"]),
        ("contact", ["+4930123456", "+4930123457"]),
        ("hash", ["12e4", "1234"]),
        ("waited", ["0:20:00", "1:00:00"]),
        ("vip", ["yes", "no"]),
        ("customer_id", ["1", "2"]),
        ("merchantCode", ["5411", "5812"]),
        ("paid", ["$5", "€5"]),
        ("paid", ["1.234", "2.345"]),
        ("paid", ["5", "five"]),
        ("note", ["", "NA"]),
    ],
)
def test_codes_and_doubtful_numbers_stay_as_typed(tmp_path, name, cells):
    assert returned(file_with(tmp_path, name, cells))[name].tolist() == cells


def test_what_the_scenario_reads_as_text_stays_text(tmp_path):
    scenario = {"costs": {"miss": "100 if tier == '1' else 50", "false_alarm": 1}}
    assert returned(file_with(tmp_path, "tier", "12"), scenario)["tier"].tolist() == ["1", "2"]


def test_decimals_are_numbers_unless_they_are_too_long():
    paid, long = [Decimal("1.10"), None], [Decimal(2**70), Decimal(1)]
    table = returned(pd.DataFrame({"case_id": [1, 2], "score": 0.5, "paid": paid, "long": long}))
    np.testing.assert_array_equal(table["paid"], [1.1, np.nan])
    assert table["long"].tolist() == long


def test_a_few_cases_get_the_types_of_their_file(tmp_path):
    scenario = load_scenario(None)
    cases = load_cases(file_with(tmp_path, "branch", ["007", "12"]), scenario).data
    assert own_columns(cases.take(np.array([1])), scenario)["branch"].tolist() == ["12"]
