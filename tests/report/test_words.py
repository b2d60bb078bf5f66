import pytest

from planner.report.words import (
    alike,
    in_currency,
    money,
    number,
    percent,
    policy_name,
    signed,
    span,
)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (span(515.98, 15_977.2), "516 to 15,977"),
        (span(-0.3, 2000, signed), "-0.30 to +2,000"),
        (span(1.5, 20.25), "1.50 to 20.25"),
        (span(20_572.1, 20_572.2), "20,572"),
        (number(-48.00000000000001), "-48"),
        (number(1.71e-13), "0"),
        (signed(1.71e-13), "0"),
        (money("$", -9e-13), "$0"),
        (percent(5.6e-14), "0.0%"),
        (percent(3.3e-9), "0.00000033%"),
        (percent(0.001), "0.1%"),
        (money("$", -1234.4), "-$1,234"),
        (in_currency("$", "-3 to +1,200"), "-$3 to +$1,200"),
        (money("USD", -2.5), "-2.50 USD"),
        (policy_name("threshold_-0.5"), "threshold -0.5"),
        (policy_name("threshold_of_mine"), "threshold_of_mine"),
    ],
)
def test_spelling(shown, expected):
    assert shown == expected


@pytest.mark.parametrize(
    ("values", "spelt"),
    [
        ([1234.4, 615.497, 0, 0.25], ["1,234", "615", "0", "0.25"]),
        ([12, -2.5, None, 0.004], ["12.00", "-2.50", "-", "0.004"]),
        ([3, 40.0], ["3", "40"]),
    ],
)
def test_a_column_has_one_precision_and_nothing_is_rounded_twice(values, spelt):
    assert alike(list(map(number, values))) == spelt


def test_a_column_keeps_its_signs_and_leaves_text_that_looks_like_a_number():
    assert alike([signed(2), signed(-0.5), "007"]) == ["+2.00", "-0.50", "007"]
