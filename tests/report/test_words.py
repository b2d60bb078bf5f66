import pytest

from planner.report.words import number, percent, policy_name, signed, span


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (span(515.98, 15_977.2), "516 to 15,977"),
        (span(-0.3, 2000, signed), "-0.30 to +2,000"),
        (span(1.5, 20.25), "1.50 to 20.25"),
        (span(20_572.1, 20_572.2), "20,572"),
        (number(-48.00000000000001), "-48"),
        (percent(5.6e-14), "0.0%"),
        (policy_name("threshold_-0.5"), "threshold -0.5"),
        (policy_name("threshold_of_mine"), "threshold_of_mine"),
    ],
)
def test_spelling(shown, expected):
    assert shown == expected
