"""A day's queue as a workbook, with a sheet for each analyst."""

import io
import itertools
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from planner.core.escalation import ESCALATED
from planner.core.scenario import Scenario
from planner.files.parsing.cells import cell_text, is_number, to_arrow, to_text

_NAME_LENGTH = 31
_ILLEGAL_IN_NAME = re.compile(r"[\[\]:*?/\\\x00-\x1f\U00010000-\U0010ffff]")
_WIDTHS = (8, 50)
_ROWS_MEASURED = 200
_DIGITS_KEPT = 15
_SHEET_ROWS = 1_048_576
_LONGEST_CHOICE, _LONGEST_DROPDOWN = 100, 255
"""In characters. The second is Excel's limit."""


def queue_workbook(queue: pd.DataFrame, analysts: Sequence[str], scenario: Scenario) -> bytes:
    """An xlsx file. An analyst with nothing to review gets a sheet with only the header."""
    import xlsxwriter

    header = list(map(str, queue.columns))
    columns = [_values(column) for _, column in queue.items()]
    rows: dict[str, list[tuple[Any, ...]]] = {analyst: [] for analyst in analysts}
    for analyst, row in zip(queue["analyst"].tolist(), zip(*columns, strict=True), strict=True):
        rows.setdefault(analyst, []).append(row)

    file = io.BytesIO()
    with xlsxwriter.Workbook(
        file, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    ) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        for analyst, own in (rows or {"queue": []}).items():
            for start in range(0, max(len(own), 1), _SHEET_ROWS - 1):
                sheet = book.add_worksheet(_sheet_name(analyst, list(book.sheetnames)))
                part = own[start : start + _SHEET_ROWS - 1]
                _fill(sheet, header, part, bold)
                if part and "outcome" in header:
                    place = header.index("outcome")
                    sheet.data_validation(1, place, len(part), place, _dropdown(analyst, scenario))
    return file.getvalue()


def _dropdown(analyst: str, scenario: Scenario) -> dict[str, Any]:
    """The team's own words where it has some. Any other label may still be typed."""
    labels = scenario.labels
    listed = {word.casefold() for word in (*labels.positive, *labels.negative, *labels.unknown)}

    def word_for(own: Sequence[str], *usual: str) -> list[str]:
        return [*filter(_can_be_offered, own), *(word for word in usual if word not in listed)][:1]

    choices = word_for(labels.positive, "yes", "true")
    if len(scenario.class_names) > 1:
        choices = list(filter(_can_be_offered, scenario.class_names))
    choices += word_for(labels.negative, "no", "false")
    if any(role.escalates and analyst in role.names for role in scenario.analysts):
        choices += [ESCALATED] * (ESCALATED not in map(str.casefold, choices))
    while len(",".join(choices)) > _LONGEST_DROPDOWN:
        choices.remove(max(choices, key=len))
    return {
        "validate": "list",
        "source": choices,
        "show_error": False,
        "input_message": "Did it prove positive, such as a fraud? Leave it blank until you know.",
    }


def _can_be_offered(word: str) -> bool:
    """A comma would split the choice in two, and a leading sign would make it a formula."""
    return len(word) <= _LONGEST_CHOICE and not re.search(r'[,"]|^[=+@-]', word)


def _values(column: pd.Series) -> list[Any]:
    """Numbers and days as themselves. All else is text, as are numbers that Excel would round."""
    array = to_arrow(column)
    if pa.types.is_timestamp(array.type) and (column.dt.normalize() == column).all():
        return column.dt.date.tolist()
    if not is_number(array):
        return [text or None for text in to_text(array).to_pylist()]
    return [
        str(number) if number and abs(number) >= 10**_DIGITS_KEPT else number
        for number in array.to_pylist()
    ]


def _sheet_name(analyst: str, taken: list[str]) -> str:
    used = {name.casefold() for name in taken} | {"history"}  # Excel keeps that one for itself.
    legal = _ILLEGAL_IN_NAME.sub("_", analyst)
    endings = itertools.chain([""], (f" ({number})" for number in itertools.count(2)))
    names = ((legal[: _NAME_LENGTH - len(end)].strip("' ") or "queue") + end for end in endings)
    return next(name for name in names if name.casefold() not in used)


def _fill(sheet: Any, header: list[str], rows: list[tuple[Any, ...]], bold: Any) -> None:
    sheet.set_row(0, None, bold)
    for number, row in enumerate([header, *rows]):
        for place, value in enumerate(row):
            _write_cell(sheet, number, place, value)
    sheet.freeze_panes(1, 0)
    narrowest, widest = _WIDTHS
    for place, cells in enumerate(zip(header, *rows[:_ROWS_MEASURED], strict=True)):
        longest = max(len(f"{c:g}" if isinstance(c, float) else cell_text(c)) for c in cells)
        sheet.set_column(place, place, min(max(longest + 2, narrowest), widest))


def _write_cell(sheet: Any, row: int, column: int, value: object) -> None:
    """Left to itself, the writer makes a formula of "=1+1", and raw XML of "<r>...</r>"."""
    if not isinstance(value, str):
        sheet.write(row, column, value)
    elif value.startswith("<r>"):
        sheet.write_rich_string(row, column, value[0], value[1], value[2:])
    else:
        sheet.write_string(row, column, value)
