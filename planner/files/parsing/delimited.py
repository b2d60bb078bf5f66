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

from planner.core.errors import InputError
from planner.files.escape import unescape
from planner.files.parsing.header import ROWS_SEARCHED, column_names, find_header
from planner.files.parsing.size import check_shape
from planner.files.parsing.text import Decoded, decode

_SEPARATORS = ",;\t|"
_BYTES_SEARCHED = 1 << 18
_BATCH_ROWS = 50_000


class Delimited(NamedTuple):
    cells: pd.DataFrame
    """Indexed by row number."""
    separator: str
    code_page: str | None
    skipped_lines: int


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
    if table is None:
        table = _parse_irregular(data, layout, source)
    return Delimited(_cells(table, layout, source), layout.separator, code_page, layout.title_lines)


def _decoded(data: bytes, source: str, encoding: str | None) -> Decoded:
    if data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"  # The files that we write have it, whatever the scenario says of others.
    try:
        return decode(data, encoding)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{source} is not {encoding or 'readable'} text. Save it as CSV in UTF-8, as Parquet "
            "or as a workbook, or name its encoding, as in --set input.encoding=cp1250."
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
        titles = sum(bool("".join(row).strip()) for row in rows[: found.position])
        layout = _Layout(separator, header, found.position + 1, end, titles)
        ranked.append(((found.matches, len(header) > 1, regular, len(header)), layout))
    if not ranked and re.search(r'[^\s,;|"]', head):
        raise InputError(f"{source} does not start like a table. Export it as CSV, with a header.")
    if not ranked:
        raise InputError(f"{source} is empty. It needs at least a header that names its columns.")
    return max(ranked, key=lambda candidate: candidate[0])[1]


def _parse_regular(data: bytes, layout: _Layout, lines: int) -> pa.Table | None:
    """Parse at full speed, or give None unless each line is one row that fits the header."""
    quoted = b'"' in data
    if quoted and f'{layout.separator} "'.encode() in data:  # Arrow would keep these as text.
        return None
    names = [str(place) for place in range(len(layout.header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[layout.header_end :]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=quoted, ignore_empty_lines=False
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


def _parse_irregular(data: bytes, layout: _Layout, source: str) -> pa.Table:
    """Parse row by row, to allow stray separators and to say exactly where a row is broken."""
    stream = io.TextIOWrapper(io.BytesIO(data[layout.header_end :]), "utf-8", newline="")
    reader = csv.reader(stream, delimiter=layout.separator, skipinitialspace=True, strict=True)
    width, number = layout.width, layout.header_row
    batches, rows = [], []
    try:
        for number, row in enumerate(reader, start=layout.header_row + 1):
            if len(row) != width:
                row = _fit(row, width, f"{source}, row {number}", layout.separator)
            rows.append(row)
            if len(rows) == _BATCH_ROWS:
                batches.append(_batch(rows, width))
                rows = []
    except csv.Error as error:
        raise InputError(
            f"{source}, row {number + 1}: a quoted cell does not end properly ({error}). "
            'Close its quote, and write any quote inside it twice ("").'
        ) from None
    return pa.concat_tables([*batches, _batch(rows, width)])


def _fit(row: list[str], width: int, where: str, separator: str) -> list[str]:
    if not "".join(row).strip():
        return [""] * width
    if len(row) < width or "".join(row[width:]).strip():
        raise InputError(
            f"{where}: {separator.join(row)[:80]!r} does not fit the header's {width} columns. "
            f"Give each column one cell, with quotes around any that holds {separator!r}, "
            "or remove the row."
        )
    return row[:width]


def _batch(rows: list[list[str]], width: int) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pa.table({str(i): pa.array(cells, pa.large_string()) for i, cells in enumerate(columns)})


def _has_text(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _cells(table: pa.Table, layout: _Layout, source: str) -> pd.DataFrame:
    header = unescape(pa.array(layout.header[: layout.width])).to_pylist()
    kept = {
        name: unescape(column)
        for name, typed, column in zip(column_names(header, source), header, table, strict=True)
        if typed.strip() or _has_text(column)
    }
    cells = pa.table(kept).to_pandas()
    cells.index += layout.header_row + 1
    empty = np.ones(len(cells), dtype=bool)
    for column in kept.values():
        empty &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
        if not empty.any():
            return cells
    return cells[~empty]
