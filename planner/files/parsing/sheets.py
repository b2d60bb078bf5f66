"""A workbook to cells. Numbers and dates keep the types that the spreadsheet gave them."""

import io
import re
import zipfile
from collections.abc import Collection
from functools import reduce
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from planner.core.arrays import Bools
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.files.parsing.cells import UNCALCULATED, cell_text
from planner.files.parsing.contents import DAMAGED, ZIP
from planner.files.parsing.footer import Body, without_footer
from planner.files.parsing.header import (
    ROWS_SEARCHED,
    Header,
    column_names,
    find_header,
    name_key,
    under_names,
)
from planner.files.parsing.opendocument import CellRange, merged_ranges
from planner.files.parsing.size import MAX_SHEET_CELLS, check_shape
from planner.files.parsing.uncalculated import uncalculated_cells

_Rows = list[list[Any]]
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"')


class _Sheet(NamedTuple):
    rows: _Rows
    merged: list[CellRange]


def read_workbook(data: bytes, source: str, sheet: str | None, expect: Collection[str]) -> Body:
    """The cells of the named sheet, or else of the one sheet that holds the table."""
    sheets = _load(data, source, sheet)
    headers = {
        name: found for name, each in sheets.items() if (found := _header(each.rows, expect))
    }
    if not headers:
        raise InputError(f"{source} is empty. It needs at least a header that names its columns.")
    most = max(header.matches for header in headers.values())
    tables = {
        name: without_footer(_cells(sheets[name], header, source), expect, header.title_lines)
        for name, header in headers.items()
        if header.matches >= most / 2
    }
    filled = {name: body for name, body in tables.items() if len(body.cells)}
    if not filled:
        return next(tables[name] for name in tables if headers[name].matches == most)
    if len(filled) == 1:
        return next(iter(filled.values()))
    if not _is_split_by_analyst([body.cells for body in filled.values()], expect):
        raise InputError(
            f"{source} has a table on each of the sheets {', '.join(map(quoted, filled))}. Choose "
            f"one, as in {parameter('overrides', {'input.sheet': next(iter(filled))})}. If they "
            "are the parts of one queue, give them all the same columns."
        )
    cells = pd.concat(
        cells.astype(object).set_axis([f"{row} of sheet {quoted(name)}" for row in cells.index])
        for name, (cells, *_) in filled.items()
    )
    return Body(cells, sum(body.skipped_lines for body in filled.values()))


def _load(data: bytes, source: str, sheet: str | None) -> dict[str, _Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_extent(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{source} has no sheet {quoted(sheet)} (input.sheet). "
                f"{suggest(sheet, book.sheet_names)}"
            )
        shown = [
            each.name
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
        ]
        return {name: _sheet(book, name, data) for name in (shown if sheet is None else [sheet])}
    except InputError:
        raise
    except (CalamineError, KeyError, ParseError, *DAMAGED) as error:
        raise InputError(
            f"{source} cannot be read as a workbook ({error}). Save it as xlsx, with no password."
        ) from None


def _sheet(book: Any, name: str, data: bytes) -> _Sheet:
    """An error cell becomes the text that it shows, as it does in a CSV file."""
    from python_calamine import CellError, MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merged = list(merged_ranges(data, name))
    rows = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    for letters, row in uncalculated_cells(data, name) if data.startswith(ZIP) else ():
        _put(rows, row - 1, _column_number(letters) - 1, UNCALCULATED)
    return _Sheet(rows, merged)


def _put(rows: _Rows, row: int, column: int, value: str) -> None:
    """A cell outside the range that holds values is in no table."""
    if row < len(rows) and column < len(rows[row]):
        rows[row][column] = value


def _check_extent(data: bytes, source: str) -> None:
    """Calamine sets aside every cell up to the last, so one stray cell could fill the memory."""
    if not data.startswith(ZIP):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last and _column_number(last[1]) * int(last[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"{source} has a sheet that reaches {(last[1] + last[2]).decode()}, and the "
                    f"limit is {MAX_SHEET_CELLS:,} cells. Delete its unused rows and columns, or "
                    "save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)


def _header(rows: _Rows, expect: Collection[str]) -> Header | None:
    return find_header([list(map(cell_text, row)) for row in rows[:ROWS_SEARCHED]], expect)


def _cells(sheet: _Sheet, header: Header, source: str) -> pd.DataFrame:
    typed = list(map(cell_text, sheet.rows[header.position]))
    check_shape(source, len(sheet.rows), len(typed))
    named = np.array([bool(name.strip()) for name in typed])
    rows = [
        [None if isinstance(cell, str) and not cell.strip() else cell for cell in row]
        for row in sheet.rows
    ]
    _spread_merged(_Sheet(rows, sheet.merged), header.position, named)
    first = header.position + 1
    cells = pd.DataFrame(rows[first:], range(first + 1, len(rows) + 1), range(len(typed)))
    filled = cells.notna()
    cells = cells.loc[filled.any(axis=1), filled.any() | named]
    names = column_names(typed)
    return under_names(cells, [names[place] for place in cells.columns])


def _spread_merged(sheet: _Sheet, header_row: int, named: Bools) -> None:
    """Give each cell of a merged range the value that only its first cell stores."""
    rows = sheet.rows
    filled = [len(row) - row.count(None) for row in rows] if sheet.merged else []
    for (top, left), (bottom, right) in sheet.merged:
        if not (header_row < top < len(rows) and left < len(named)):
            continue
        if right > left and filled[top] == 1:  # A remark across the table's width.
            continue
        for row in range(top, min(bottom + 1, len(rows))):
            # A row with no cell of its own only makes the one above it taller.
            for column in range(left, min(right + 1, len(named))) if filled[row] else ():
                if named[column]:
                    rows[row][column] = rows[top][left]


def _is_split_by_analyst(tables: list[pd.DataFrame], expect: Collection[str]) -> bool:
    """Whether the sheets are the parts of one queue, and not versions or copies of a table.

    Each must be mostly one analyst's, and have the expected columns that any other has.
    """
    keys = set(map(name_key, expect))
    columns = {
        frozenset(name for name in cells if not keys or name_key(name) in keys) for cells in tables
    }
    if len(columns) > 1 or any("analyst" not in cells for cells in tables):
        return False
    shares = (cells["analyst"].value_counts(normalize=True) for cells in tables)
    return len({name for share in shares for name in share.index[share > 0.5]}) == len(tables)
