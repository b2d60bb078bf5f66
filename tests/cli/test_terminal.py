"""Tables on terminals of every width."""

import pytest

from planner.cli.terminal import rendered
from planner.report.page import Facts, Note, Page, Table

TABLE = Table(
    "Rules",
    ["", "Expected saving", "Why"],
    [["cheapest that fits", "1,234,567,890", "nothing else fits"], ["審査", "-0.5", ""]],
    text_columns=(0, 2),
)


def lines(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    return rendered(Page("Title", "Answer.", [TABLE]), saved_in=None, details=True).splitlines()


def test_details_add_to_the_answer_and_no_warning_waits_for_them(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    command = "planner plan a-rather-long-name.csv -s scenario.yaml"
    blocks = [
        Facts([("Gain", "5")]),
        Facts([("Gap", "1%")], brief=False),
        TABLE,
        Note("By the way."),
        Note("Mind this.", warning=True),
        Note(command, brief=True, verbatim=True),
    ]
    brief, whole = (rendered(Page("", "Yes.", blocks), None, details=on) for on in (False, True))
    assert list(filter(None, brief.splitlines())) == [
        *("Yes.", "Gain  5", "Warning: Mind this.", f"  {command}", "Add --details for the rest.")
    ]
    assert all(text in whole for text in ("Gain  5\nGap   1%", "Rules", "By the way.", "Mind"))
    assert "--details" not in whole


def test_columns_line_up_beside_wide_characters(monkeypatch):
    assert lines(monkeypatch, 80)[5:7] == [
        "cheapest that fits    1,234,567,890  nothing else fits",
        "審査                           -0.5",
    ]


@pytest.mark.parametrize("columns", [10, 32, 40, 50])
def test_a_narrow_terminal_wraps_between_words_and_loses_none(monkeypatch, columns):
    shown = lines(monkeypatch, columns)
    cells = [*TABLE.headers, *TABLE.rows[0], *TABLE.rows[1]]
    assert set(" ".join(cells).split()) <= set(" ".join(shown).split())
    assert max(map(len, shown)) <= max(columns, 32)
