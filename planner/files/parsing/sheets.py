"""A workbook to cells. Numbers and dates keep the types that the spreadsheet gave them."""

import io
import re
import zipfile
from collections.abc import Collection
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from planner.core.errors import InputError, suggest
from planner.files.parsing.cells import cell_text
from planner.files.parsing.contents import DAMAGED, ZIP
from planner.files.parsing.header import ROWS_SEARCHED, Header, column_names, find_header, name_key
from planner.files.parsing.size import MAX_SHEET_CELLS, check_shape

_Rows = list[list[Any]]
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"')


def read_workbook(
    data: bytes, source: str, sheet: str | None, expect: Collection[str]
) -> pd.DataFrame:
    """The cells of the named sheet, or else of the one sheet that holds the table."""
    sheets = _load(data, source, sheet)
    headers = {name: found for name, rows in sheets.items() if (found := _header(rows, expect))}
    if not headers:
        raise InputError(f"{source} is empty. It needs at least a header that names its columns.")
    most = max(header.matches for header in headers.values())
    tables = {
        name: _cells(sheets[name], header, source)
        for name, header in headers.items()
        if header.matches >= most / 2
    }
    filled = {name: cells for name, cells in tables.items() if len(cells)}
    if not filled:
        return next(tables[name] for name in tables if headers[name].matches == most)
    if len(filled) == 1:
        return next(iter(filled.values()))
    if not _is_split_by_analyst(list(filled.values()), expect):
        raise InputError(
            f"{source} has a table on each of the sheets {', '.join(map(repr, filled))}. Choose "
            f'one, as in --set "input.sheet={next(iter(filled))}". If they are the parts of one '
            "queue, give them all the same columns."
        )
    return pd.concat(
        cells.astype(object).set_axis([f"{row} of sheet {name!r}" for row in cells.index])
        for name, cells in filled.items()
    )


def _load(data: bytes, source: str, sheet: str | None) -> dict[str, _Rows]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_extent(data, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{source} has no sheet {sheet!r} (input.sheet). {suggest(sheet, book.sheet_names)}"
            )
        shown = [
            each.name
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
        ]
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in (shown if sheet is None else [sheet])
        }
    except InputError:
        raise
    except (CalamineError, *DAMAGED) as error:
        raise InputError(
            f"{source} cannot be read as a workbook ({error}). Save it again, with no password."
        ) from None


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


def _cells(rows: _Rows, header: Header, source: str) -> pd.DataFrame:
    typed = list(map(cell_text, rows[header.position]))
    check_shape(source, len(rows), len(typed))
    body = {
        number: [None if isinstance(cell, str) and not cell.strip() else cell for cell in row]
        for number, row in enumerate(rows[header.position + 1 :], start=header.position + 2)
    }
    cells = pd.DataFrame(list(body.values()), list(body), column_names(typed, source))
    filled = cells.notna()
    named = np.array([bool(name.strip()) for name in typed])
    return cells.loc[filled.any(axis=1), filled.any() | named]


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
