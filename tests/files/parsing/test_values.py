import math

import numpy as np
import pandas as pd
import pytest

from planner.core.errors import InputError
from planner.core.scenario import InputFormat
from planner.files.tables import read_table


def column(*cells, beside="", **settings):
    return read_table(pd.DataFrame({"x": cells, "other": beside}), InputFormat(**settings))


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "$1,234.50": 1234.5,
        "1.234,50 €": 1234.5,
        "1\u202f234,5": 1234.5,
        "CHF 1'234.50": 1234.5,
        "12,34,567": 1234567,
        "1.234.567": 1234567,
        "0,125": 0.125,
        "1234,567": 1234.567,
        "1.234": 1.234,
        "12%": 0.12,
        "0,7 %": 0.007,
        "(1,200.5)": -1200.5,
        "$(3)": -3,
        "-$3": -3,
        "3-": -3,
        "\u22123": -3,
        " +1e3 ": 1000,
        "1,5E-3": 0.0015,
        ".5": 0.5,
        "\uff11\uff12\uff0e\uff15": 12.5,
        "Yes": 1,
        "": math.nan,
        "N/A": math.nan,
    }.items(),
)
def test_numbers(text, number):
    np.testing.assert_equal(column(text).numbers("x"), [number])


@pytest.mark.parametrize(
    "text", ["high", "1,2,3", "1.2.3", "12 34", "--1", "5k", "2027-01-04", "inf", "1e999", "0x10"]
)
def test_what_is_no_number(text):
    with pytest.raises(InputError, match=f"row 1, column 'x': '{text}' is not a"):
        column("1", text).numbers("x")


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("unit", ["", " USD"])
def test_floats_are_read_exactly(mark, unit):
    rng = np.random.default_rng(0)
    numbers = (rng.random(500) * 10.0 ** rng.integers(-20, 20, 500)).tolist()
    texts = [repr(number).replace(".", mark) + unit for number in numbers]
    assert column(*texts).numbers("x").tolist() == numbers


@pytest.mark.parametrize(
    ("table", "first"),
    [
        (column("1,234", "5.5"), 1234),
        (column("1,234", "5,5"), 1.234),
        (column("1.234", *["7"] * 300, "5,5"), 1234),
        (column("1,234", decimal="."), 1234),
        (column("1,234", decimal=","), 1.234),
        (column("1.234", decimal=","), 1234),
        (column("0.5", decimal=","), 0.5),
        (column("1.234", "80", beside="0,5"), 1234),
        (column("$1,234", beside="0.5"), 1234),
        (column("1,234", beside="0,5"), 1.234),
        (column("1.234", "80", beside=["10.100.100.200", "10.0.0.1"]), 1.234),
    ],
)
def test_what_decides_the_decimal_mark(table, first):
    assert table.numbers("x")[0] == first


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (column("1,234", beside="0.5"), r"'\.'} reads it as 1234, .*','} as 1\.234"),
        (column("1.234", beside="0,5"), "ambiguous"),
        (column("0.5", "0,5"), "another decimal mark than '0.5'"),
        (column("1.234", "0.5", decimal=","), r"'0\.5' does not fit input\.decimal"),
        (column("$5", "€5"), "another currency"),
    ],
)
def test_doubtful_numbers_stop(table, message):
    with pytest.raises(InputError, match=message):
        table.numbers("x")


def test_semicolons_leave_a_point_in_doubt(tmp_path):
    (tmp_path / "roster.csv").write_text("name;minutes\nana;1.200\n")
    with pytest.raises(InputError, match="ambiguous"):
        read_table(tmp_path / "roster.csv").numbers("minutes")


def test_flags():
    flags = column("yes", "No", "TRUE", "f", "1", "0.0", "1,0", "", "n/a").flags("x")
    np.testing.assert_equal(flags, [1, 0, 1, 0, 1, 0, 1, np.nan, np.nan])
    for bad in 2, -1, 0.5, "maybe":
        with pytest.raises(InputError, match=f"row 1, column 'x': '{bad}' is neither yes nor no"):
            column(1, bad).flags("x")


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-14", "2027/1/14", "20270114", "14/01/2027", "1/14/27", "14.01.2027"),
        *("14 Jan 2027", "14-JAN-27", "14JAN2027", "January 14th, 2027", "Thu, 14 January 2027"),
        *("2027-01-14 23:59:59.5", "2027-01-14T23:30:00-08:00", "2027-01-14T00:10Z"),
        *("1/14/2027 11:05 PM", "Thu Jan 14 10:00:00 UTC 2027", "Thu Jan 14 10:00:00 2027"),
        *("20270114T101500Z", "46401", "46401.75", 46401, 20270114, 1799920800, 1799920800000),
    ],
)
def test_dates(text):
    assert column(text, None).dates("x").astype(str).tolist() == ["2027-01-14", "NaT"]


@pytest.mark.parametrize(
    ("table", "first"),
    [
        (column("03/04/2027", "13/04/2027"), "2027-04-03"),
        (column("03/04/2027", "03/14/2027", "2027-01-01"), "2027-03-04"),
        (column("03/04/2027", date_order="month_first"), "2027-03-04"),
        (column("27/03/04", date_order="year_first"), "2027-03-04"),
        (column("2027-03-04", "", date_order="day_first"), "2027-03-04"),
        (column("04/04/2027"), "2027-04-04"),
    ],
)
def test_what_decides_the_order_of_a_date(table, first):
    assert str(table.dates("x")[0]) == first


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (column("03/04/2027 10:00"), r"row 0.*date_order': 'day_first'} for 2027-04-03"),
        (column("03.04.2027"), "day_first'} for 2027-04-03"),
        (column("27-01-14"), "year_first'} for 2027-01-14"),
        (column("13/04/2027", "04/13/2027"), "row 1.* is not day_first, as the dates above"),
        (column("04/13/2027", date_order="day_first"), r"as input\.date_order"),
        *((column(text), "is not a date") for text in ("2027-02-30", "soon", "3", "Jan 2027")),
    ],
)
def test_doubtful_dates_stop(table, message):
    with pytest.raises(InputError, match=message):
        table.dates("x")


@pytest.mark.parametrize(
    ("pattern", "factor"),
    [
        ("${:,.2f}", 1),
        ("({:,.2f})", -1),
        ("kr. {:,.2f}", 1),
        ("{:.2f}%", 0.01),
        ("{:.2f}e2 €", 100),
    ],
)
def test_numbers_of_one_shape_keep_their_own_values(pattern, factor):
    amounts = np.random.default_rng(0).lognormal(5, 3, 300).round(2)
    table = read_table(pd.DataFrame({"amount": list(map(pattern.format, amounts))}))
    assert table.numbers("amount") == pytest.approx(factor * amounts, rel=1e-14)
