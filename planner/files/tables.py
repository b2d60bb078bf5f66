"""Any table that a user brings, with readers that say where a bad value stands."""

import datetime as dt
import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Bools, Dates, Floats
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.scenario import InputFormat
from planner.core.sources import TableSource
from planner.files.parsing.cells import (
    ERRORS,
    BadCellError,
    cell_text,
    is_binary,
    is_number,
    to_arrow,
    to_text,
    trimmed_text,
)
from planner.files.parsing.contents import ZIP, read_bytes, unpack
from planner.files.parsing.dates import read_dates, without_times
from planner.files.parsing.delimited import read_delimited
from planner.files.parsing.footer import TOTAL, Body, without_footer
from planner.files.parsing.frames import frame_cells, in_memory, parquet_cells
from planner.files.parsing.header import as_typed, name_key
from planner.files.parsing.keys import lost_digits, without_markers
from planner.files.parsing.numbers import (
    SAMPLE_ROWS,
    NumberReader,
    are_numbers,
    proven_mark,
    read_flags,
)
from planner.files.parsing.sheets import read_workbook

_PARQUET = b"PAR1"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_ROWS_LISTED = 5
_IS_ERROR = (
    "is a spreadsheet's error, not a value. Correct or recalculate the formula that gave it, and "
    "save the workbook."
)


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under a header. Every reader takes a column's name in any spelling that `find` does."""

    source: str
    """The file, for messages."""
    cells: pd.DataFrame
    """As typed, indexed by the row number that the user sees."""
    format: InputFormat
    file_digest: str | None = None
    usual_mark: str | None = "."
    """The decimal mark where no value shows one. None where either is as likely."""
    assumed_code_page: str | None = None
    """What the text was read as, where the file was not Unicode and `input.encoding` is not set."""
    skipped_lines: int = 0
    """The lines of a title above the table and of a footer below it. Empty ones do not count."""
    doubtful_row: int | None = None
    """A line that was taken for a footer only because it is unlike the rows above it."""

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def digest(self) -> str:
        return self.digest_of(self.cells.columns)

    def digest_of(self, names: Iterable[str]) -> str:
        """The SHA-256 of the file or, for a DataFrame, of these columns."""
        if self.file_digest:
            return self.file_digest
        digest = hashlib.sha256()
        for name in sorted(set(names)):
            array = self._array(name)
            digest.update(f"{name!r} {array.type} {len(array)}".encode())
            for buffer in _buffers(array):
                digest.update(buffer)
        return digest.hexdigest()

    def find(self, name: str) -> str | None:
        """The header's own spelling of a name, whatever its case, spaces and underscores."""
        spellings = self._spellings.get(name_key(name), [])
        if name in spellings:
            return name
        if len(spellings) > 1:
            raise InputError(
                f"{self.source}: {quoted(name)} could be the column {quoted(spellings[0])} or "
                f"{quoted(spellings[1])}. Rename or remove one."
            )
        if not spellings and len(repeats := self._repeats.get(name_key(name), [])) > 1:
            raise InputError(
                f"{self.source}: the header has more than one column "
                f"{quoted(as_typed(repeats[0]))}, and they differ. Rename or remove all but one."
            )
        return spellings[0] if spellings else None

    def require(self, name: str, why: str) -> str:
        """Like `find`, for a column that must be there. `why` says what it is for."""
        if (found := self.find(name)) is None:
            raise InputError(
                f"{self.source} has no column {quoted(name)} ({why}). "
                f"{suggest(name, self.cells.columns)}"
            )
        return found

    def text(self, name: str) -> pd.Series:
        """As typed but for spaces at either end, with "" for a blank. Indexed as `cells` is."""
        return pd.Series(pd.array(self.arrow_text(name), dtype="str"), self.cells.index, name=name)

    def names(self, name: str) -> pd.Series:
        """Like `text`, with each accent joined to its letter, as in a scenario's names."""
        return self.text(name).str.normalize("NFC")

    def arrow_text(self, name: str) -> pa.Array:
        if is_binary(self._array(name)):
            raise InputError(
                f"{self.source}, column {quoted(self.find(name))}: its bytes are not "
                f"{self.format.encoding or 'UTF-8'} text. Name their encoding, as in "
                f"{parameter('overrides', {'input.encoding': 'cp1250'})}."
            )
        return self._texts(name)

    def ids(self, name: str) -> pa.Array:
        """Text that tells one thing from another. Bytes that are no text become hexadecimal."""
        texts = self._texts(name)
        self.refuse(
            lost_digits(self.cells[self.find(name)], texts),
            name,
            "has lost digits, as a long number does in a spreadsheet. Export the column again, "
            "as text.",
        )
        return texts

    def keys(self, name: str) -> pa.Array:
        """Ids that rows can share or lack. A marker of a blank, such as NULL, is ""."""
        return without_markers(self.ids(name))

    def numbers(self, name: str) -> Floats:
        """Finite numbers, with NaN for a blank. A length of time is in minutes."""
        array = self._array(name)
        if is_number(array) or pa.types.is_decimal(array.type):
            numbers = _floats(array)
        elif pa.types.is_duration(array.type):
            numbers = array.to_numpy(zero_copy_only=False) / np.timedelta64(60, "s")
        else:
            numbers = self._written_numbers(name, trimmed_text(array))
        self.refuse(np.isinf(numbers), name, "is not a finite number. Correct it.")
        return numbers

    def flags(self, name: str) -> Floats:
        """1 for yes, 0 for no and NaN for a blank."""
        array = self._array(name)
        if is_number(array):
            flags = _floats(array)
            if ((flags == 0) | (flags == 1) | np.isnan(flags)).all():
                return flags
        texts = trimmed_text(array)
        try:
            return read_flags(texts)
        except BadCellError as bad:
            raise self._located(bad, name, texts) from None

    def dates(self, name: str) -> Dates:
        """Days, with NaT for a blank."""
        array = self._array(name)
        column, true_dates = self.cells[self.find(name)], set()
        if column.dtype == object and not pa.types.is_temporal(array.type):
            true_dates = {str(cell)[:10] for cell in column.dropna() if isinstance(cell, dt.date)}
        try:
            return read_dates(array, self.format.date_order, true_dates)
        except BadCellError as bad:
            raise self._located(bad, name, without_times(array)) from None

    def refuse(self, rows: Bools, name: str, problem: str) -> None:
        """Raise if any row is marked. `problem` follows the cell's value, and ends in a remedy."""
        if not rows.any():
            return
        positions = np.flatnonzero(rows)
        listed = positions[:_ROWS_LISTED]
        problems = [
            f"{self.source}, row {row}, column {quoted(self.find(name))}: "
            f"{quoted(text[:80]) if text.strip() else 'a blank'} {problem}"
            for row, text in zip(
                self.cells.index[listed],
                to_text(self._array(name).take(listed)).to_pylist(),
                strict=True,
            )
        ]
        if unlisted := len(positions) - len(listed):
            problems.append(f"The same holds for {unlisted:,} more of its rows.")
        raise InputError(*problems)

    def refuse_total_row(self, name: str, what: str) -> None:
        """Raise if the last row sums up the others, as its cell in this column tells."""
        if len(self) and TOTAL.fullmatch(cell_text(self.cells[self.find(name)].iloc[-1]).strip()):
            is_last = np.arange(len(self)) == len(self) - 1
            self.refuse(is_last, name, f"is not {what}. Remove the row.")

    def _texts(self, name: str) -> pa.Array:
        texts = trimmed_text(self._array(name))
        if pc.any(pc.starts_with(texts, "#")).as_py():
            is_error = pc.is_in(texts, pa.array(ERRORS, texts.type))
            self.refuse(is_error.to_numpy(zero_copy_only=False), name, _IS_ERROR)
        return texts

    def _written_numbers(self, name: str, texts: pa.Array) -> Floats:
        column = self.cells[self.find(name)]
        # A workbook can mix text with true numbers, which have no decimal mark to be misread.
        true = np.zeros(len(column), dtype=bool)
        if column.dtype == object:
            true[:] = [isinstance(cell, float) for cell in column]
            texts = pc.if_else(true, "", texts)
        try:
            numbers = NumberReader(self.format.decimal, self._decimal_mark).read(texts)
        except BadCellError as bad:
            raise self._located(bad, name, texts) from None
        if true.any():
            return np.where(true, column.where(true).to_numpy(np.float64), numbers)
        return numbers

    def _located(self, bad: BadCellError, name: str, texts: pa.Array) -> InputError:
        position = pc.index(texts, bad.text).as_py()
        return InputError(
            f"{self.source}, row {self.cells.index[position]}, column {quoted(self.find(name))}: "
            f"{quoted(bad.text[:80])} {_IS_ERROR if bad.text in ERRORS else bad.problem}"
        )

    def _array(self, name: str) -> pa.Array:
        if (found := self.require(name, "it is needed here")) not in self._arrays:
            array = to_arrow(self.cells[found])
            if is_binary(array) and self.format.encoding:
                with suppress(UnicodeError):
                    array = to_arrow(self.cells[found].str.decode(self.format.encoding))
            self._arrays[found] = array
        return self._arrays[found]

    @cached_property
    def _arrays(self) -> dict[str, pa.Array]:
        return {}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.cells.columns.tolist():
            spellings.setdefault(name_key(name), []).append(name)
        return spellings

    @cached_property
    def _repeats(self) -> dict[str, list[str]]:
        repeats: dict[str, list[str]] = {}
        for name in self.cells.columns.tolist():
            if as_typed(name) != name:
                repeats.setdefault(name_key(as_typed(name)), []).append(name)
        return repeats

    def _decimal_mark(self) -> str | None:
        """The mark that the table's columns agree on."""
        samples = (
            [cell.strip() for cell in column if isinstance(cell, str)]
            for _, column in self.cells.head(SAMPLE_ROWS).items()
        )
        marks = {proven_mark(texts) for texts in samples if are_numbers(texts)} - {None}
        if not marks:
            return self.usual_mark
        return marks.pop() if len(marks) == 1 else None


def read_table(
    source: TableSource, format: InputFormat | None = None, expect: Collection[str] = ()
) -> Table:
    """Read a DataFrame, an Arrow stream, a local file, or standard input for "-".

    The kind of file is known by its contents. `expect` holds column names that help to find the
    header under a title, and the right sheet of a workbook.
    """
    format = format or InputFormat()
    if isinstance(frame := in_memory(source), pd.DataFrame):
        name = "the DataFrame" if frame is source else "the table"
        body = without_footer(frame_cells(frame, name), expect, from_file=False)
        return _table(name, body, format)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            "A table is a path, or a DataFrame or table of pandas, polars, pyarrow or DuckDB, "
            f"not {type(source).__name__}."
        )
    path = os.fspath(source)
    name = "standard input" if path == "-" else path
    stored = read_bytes(path)
    digest = hashlib.sha256(stored).hexdigest()
    data = unpack(stored, name)
    if data.startswith(_PARQUET):
        return _table(name, without_footer(parquet_cells(data, name), expect), format, digest, None)
    if data.startswith((ZIP, _OLD_WORKBOOK)):
        return _table(name, read_workbook(data, name, format.sheet, expect), format, digest)
    body, separator, code_page = read_delimited(data, name, format.encoding, expect)
    table = _table(name, body, format, digest, None if separator == ";" else ".")
    return replace(table, assumed_code_page=code_page)


def _table(
    source: str, body: Body, format: InputFormat, digest: str | None = None, mark: str | None = "."
) -> Table:
    table = Table(source, body.cells, format, digest, mark)
    return replace(table, skipped_lines=body.skipped_lines, doubtful_row=body.doubtful_row)


def _floats(array: pa.Array) -> Floats:
    if pa.types.is_decimal(array.type):  # By way of text, which rounds correctly.
        array = array.cast(pa.string()).cast(pa.float64())
    if array.null_count:
        array = array.cast(pa.float64(), safe=False)
    # A copy, so that editing a DataFrame later cannot change a result.
    return array.to_numpy(zero_copy_only=False).astype(np.float64)


def _buffers(array: pa.Array) -> list[memoryview]:
    """A column's raw bytes, the same wherever it was sliced from."""
    if is_number(array) or pa.types.is_temporal(array.type):
        values = array.to_numpy(zero_copy_only=False)
        if values.dtype != object:
            return [values.view(np.uint8).data]
    texts = to_text(array)
    _, offsets, characters = texts.buffers()
    ends = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return [(ends - ends[0]).data, memoryview(characters or b"")[ends[0] : ends[-1]]]
