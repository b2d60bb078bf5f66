"""Delimited text (CSV, TSV and the like) to cells, every one of them text."""

import codecs
import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from planner.core.errors import InputError, parameter, quoted
from planner.files.escape import unescape
from planner.files.parsing.footer import FOOTER_LINES, Body, without_footer
from planner.files.parsing.header import ROWS_SEARCHED, column_names, find_header, under_names
from planner.files.parsing.numbers import is_numeral
from planner.files.parsing.size import check_shape
from planner.files.parsing.text import Decoded, decode

_SEPARATORS = ",;\t|"
_BYTES_SEARCHED = 1 << 18
_BATCH_ROWS = 50_000


class Delimited(NamedTuple):
    body: Body
    separator: str
    code_page: str | None


class _Layout(NamedTuple):
    separator: str
    header: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does."""
    header_end: int
    """Where the rows begin, in bytes."""
    title_lines: int

    @property
    def width(self) -> int:
        """The columns up to the last that has a name."""
        return max(place for place, name in enumerate(self.header, start=1) if name.strip())


def read_delimited(
    data: bytes, source: str, encoding: str | None, expect: Collection[str]
) -> Delimited:
    data, code_page = _decoded(data, source, encoding)
    layout = _find_layout(data[:_BYTES_SEARCHED].decode(errors="ignore"), source, expect)
    breaks = data.count(b"\n", layout.header_end) or data.count(b"\r", layout.header_end)
    lines = breaks + (not data.endswith((b"\n", b"\r")))
    check_shape(source, lines, len(layout.header))
    table = _parse_regular(data, layout, lines)
    misfits: dict[int, InputError] = {}
    if table is None:
        table, misfits = _parse_with_irregular_end(data, layout, lines, source)
    body = without_footer(_cells(table, layout), expect, layout.title_lines)
    for number, error in misfits.items():
        if number in body.cells.index:
            raise error
    return Delimited(body, layout.separator, code_page)


def _decoded(data: bytes, source: str, encoding: str | None) -> Decoded:
    if data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"  # The files that we write have it, whatever the scenario says of others.
    try:
        return decode(data, encoding)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{source} is not {encoding or 'readable'} text. Save it as CSV in UTF-8, as Parquet "
            "or as a workbook, or name its encoding, as in "
            f"{parameter('overrides', {'input.encoding': 'cp1250'})}. Windows uses cp1250 in "
            "Central Europe, cp1251 for Cyrillic, cp932 for Japanese and gbk for Chinese."
        ) from None


def _find_layout(head: str, source: str, expect: Collection[str]) -> _Layout:
    """The separator that shows the most expected names, and then the most regular rows."""
    ranked = []
    for separator in _SEPARATORS:
        stream = io.StringIO(head, newline="")
        rows, ends = [], []
        with suppress(csv.Error):  # The wrong separator can make one endless cell.
            reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
            for row in islice(reader, ROWS_SEARCHED):
                rows.append(row)
                ends.append(stream.tell())
        if (found := find_header(rows, expect)) is None:
            continue
        header = rows[found.position]
        regular = sum(len(row) == len(header) for row in rows[found.position :])
        end = len(head[: ends[found.position]].encode())
        layout = _Layout(separator, header, found.position + 1, end, found.title_lines)
        ranked.append(((found.matches, len(header) > 1, regular, len(header)), layout))
    if not ranked and re.search(r'[^\s,;|"]', head):
        raise InputError(f"{source} does not start like a table. Export it as CSV, with a header.")
    if not ranked:
        raise InputError(f"{source} is empty. It needs at least a header that names its columns.")
    return max(ranked, key=lambda candidate: candidate[0])[1]


def _parse_regular(data: bytes, layout: _Layout, lines: int) -> pa.Table | None:
    """Parse at full speed, or give None unless each line is one row that fits the header."""
    has_quotes = b'"' in data
    if has_quotes and f'{layout.separator} "'.encode() in data:  # Arrow would keep these as text.
        return None
    names = [str(place) for place in range(len(layout.header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[layout.header_end :]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow lets a quote that is never closed swallow the rows below it.
    if table.num_rows != lines or any(map(_has_text, table.columns[layout.width :])):
        return None
    return table.select(range(layout.width))


def _parse_with_irregular_end(
    data: bytes, layout: _Layout, lines: int, source: str
) -> tuple[pa.Table, dict[int, InputError]]:
    """Keep a footer from sending all the rows above it the slow way."""
    head_lines = lines - FOOTER_LINES - 1
    if head_lines > 0 and data.count(b"\n") >= lines:
        cut = len(data) - 1
        for _ in range(FOOTER_LINES + 1):
            cut = data.rfind(b"\n", 0, cut)
        head = _parse_regular(data[: cut + 1], layout, head_lines)
        # A last cell that holds the line's end is a quoted one that goes on below the cut.
        if head is not None and "\n" not in head.columns[-1][-1].as_py():
            below = layout._replace(header_row=layout.header_row + head_lines, header_end=cut + 1)
            end, misfits = _parse_irregular(data, below, source)
            return pa.concat_tables([head, end]), misfits
    return _parse_irregular(data, layout, source)


def _parse_irregular(
    data: bytes, layout: _Layout, source: str
) -> tuple[pa.Table, dict[int, InputError]]:
    """Parse row by row, to allow stray separators and to say exactly where a row is broken.

    Rows that do not fit the header are made to, and their errors returned: they may be a footer.
    """
    stream = io.TextIOWrapper(io.BytesIO(data[layout.header_end :]), "utf-8", newline="")
    reader = csv.reader(stream, delimiter=layout.separator, skipinitialspace=True, strict=True)
    width, number = layout.width, layout.header_row
    batches, rows, lines_read = [], [], 0
    misfits: dict[int, InputError] = {}
    try:
        for number, row in enumerate(reader, start=layout.header_row + 1):
            if reader.line_num > lines_read + 1:
                _check_no_rows_inside(row, layout, f"{source}, row {number}")
            lines_read = reader.line_num
            if len(row) != width:
                if "".join(row).strip() and not _fits(row, width):
                    misfits[number] = _misfit(row, layout, f"{source}, row {number}")
                    if len(misfits) > FOOTER_LINES:
                        raise next(iter(misfits.values()))
                row = _forced(row, width)
            rows.append(row)
            if len(rows) == _BATCH_ROWS:
                batches.append(_batch(rows, width))
                rows = []
    except csv.Error as error:
        raise next(iter(misfits.values()), None) or InputError(
            f"{source}, row {number + 1}: a quoted cell does not end properly ({error}). "
            'Close its quote, and write any quote inside it twice ("").'
        ) from None
    return pa.concat_tables([*batches, _batch(rows, width)]), misfits


def _fits(row: list[str], width: int) -> bool:
    return len(row) >= width and not "".join(row[width:]).strip()


def _forced(row: list[str], width: int) -> list[str]:
    """With blanks added, or with the cells beyond the header joined to the last."""
    padded = row + [""] * width
    return [*padded[: width - 1], " ".join(filter(None, padded[width - 1 :]))]


def _misfit(row: list[str], layout: _Layout, where: str) -> InputError:
    return InputError(
        f"{where}: {quoted(layout.separator.join(row)[:80])} does not fit the header's "
        f"{layout.width} columns. Give each column one cell, with quotes around any that holds "
        f"{quoted(layout.separator)}, or remove the row."
    )


def _check_no_rows_inside(row: list[str], layout: _Layout, where: str) -> None:
    """Two stray quotes make one cell of all that lies between them, and that is valid CSV."""
    width, separator = layout.width, layout.separator
    for place, cell in enumerate(row):
        first, *others = (line.split(separator) for line in re.split(r"\r\n?|\n", cell))
        if not others:
            continue
        first, last = row[:place] + first, others.pop() + row[place + 1 :]
        # The end of an honest note, with the cells after it, can look like a row. Its start cannot.
        model, lines = (first, [*others, last]) if _fits(first, width) else (row, others)
        for line in lines:
            if _fits(line, width) and _is_like(line, model):
                raise InputError(
                    f"{where}: a quoted cell runs over {quoted(separator.join(line)[:80])}, which "
                    "looks like a row of its own. Remove the stray quote, or put its cell in "
                    'quotes and write the quote twice ("").'
                )


def _is_like(line: list[str], row: list[str]) -> bool:
    """Whether it has numbers where the row has. Failing any, prose has a space after a comma."""
    cells = [cell.strip() for cell, own in zip(line, row, strict=False) if is_numeral(own.strip())]
    if any(cells):
        return 2 * sum(map(is_numeral, cells)) >= sum(map(bool, cells))
    return bool(line[0].strip()) and not any(cell.startswith(" ") for cell in line)


def _batch(rows: list[list[str]], width: int) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.table({str(i): pa.array(cells, pa.large_string()) for i, cells in enumerate(columns)})


def _has_text(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _cells(table: pa.Table, layout: _Layout) -> pd.DataFrame:
    header = unescape(pa.array(layout.header[: layout.width])).to_pylist()
    kept = {
        str(place): unescape(column)
        for place, (name, column) in enumerate(zip(header, table, strict=True))
        if name.strip() or _has_text(column)
    }
    names = column_names(header)
    cells = under_names(pa.table(kept).to_pandas(), [names[int(place)] for place in kept])
    cells.index += layout.header_row + 1
    empty = np.ones(len(cells), dtype=bool)
    for column in kept.values():
        empty &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        if not empty.any():
            return cells
    return cells[~empty]
