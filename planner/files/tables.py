"""Any table that a user brings, with readers that say where a bad value stands."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Bools, Dates, Floats
from planner.core.errors import InputError, suggest
from planner.core.scenario import InputFormat
from planner.files.parsing.cells import (
    BadCellError,
    cell_text,
    is_number,
    to_arrow,
    to_text,
    trimmed_text,
)
from planner.files.parsing.contents import ZIP, read_bytes, unpack
from planner.files.parsing.dates import read_dates, without_times
from planner.files.parsing.delimited import read_delimited
from planner.files.parsing.header import column_names, name_key
from planner.files.parsing.keys import lost_digits, without_markers
from planner.files.parsing.numbers import (
    SAMPLE_ROWS,
    NumberReader,
    are_numbers,
    proven_mark,
    read_flags,
)
from planner.files.parsing.sheets import read_workbook
from planner.files.parsing.size import check_shape, check_size

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_PARQUET = b"PAR1"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_ROWS_LISTED = 5
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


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
                f"{self.source}: {name!r} could be the column {spellings[0]!r} or "
                f"{spellings[1]!r}. Rename or remove one."
            )
        return spellings[0] if spellings else None

    def require(self, name: str, why: str) -> str:
        """Like `find`, for a column that must be there. `why` says what it is for."""
        if (found := self.find(name)) is None:
            raise InputError(
                f"{self.source} has no column {name!r} ({why}). {suggest(name, self.cells.columns)}"
            )
        return found

    def text(self, name: str) -> pd.Series:
        """As typed but for spaces at either end, with "" for a blank. Indexed as `cells` is."""
        return pd.Series(pd.array(self.arrow_text(name), dtype="str"), self.cells.index, name=name)

    def names(self, name: str) -> pd.Series:
        """Like `text`, with each accent joined to its letter, as in a scenario's names."""
        return self.text(name).str.normalize("NFC")

    def arrow_text(self, name: str) -> pa.Array:
        return trimmed_text(self._array(name))

    def ids(self, name: str) -> pa.Array:
        """Text that tells one thing from another, and so must have all its digits."""
        texts = self.arrow_text(name)
        self.refuse(
            lost_digits(self.cells[self.find(name)], self._array(name), texts),
            name,
            "has lost digits, as a long number does in a spreadsheet. Export the column again, "
            "as text.",
        )
        return texts

    def keys(self, name: str) -> pa.Array:
        """Ids that rows can share or lack. A marker of a blank, such as NULL, is ""."""
        return without_markers(self.ids(name))

    def numbers(self, name: str) -> Floats:
        """Finite numbers, with NaN for a blank."""
        array = self._array(name)
        if is_number(array) or pa.types.is_decimal(array.type):
            numbers = _floats(array)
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
        try:
            return read_dates(array, self.format.date_order)
        except BadCellError as bad:
            raise self._located(bad, name, without_times(array)) from None

    def refuse(self, rows: Bools, name: str, problem: str) -> None:
        """Raise if any row is marked. `problem` follows the cell's value, and ends in a remedy."""
        if not rows.any():
            return
        positions = np.flatnonzero(rows)
        listed = positions[:_ROWS_LISTED]
        problems = [
            f"{self.source}, row {row}, column {self.find(name)!r}: "
            f"{repr(text[:80]) if text.strip() else 'a blank'} {problem}"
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
        if len(self) and _TOTAL.fullmatch(cell_text(self.cells[self.find(name)].iloc[-1]).strip()):
            is_last = np.arange(len(self)) == len(self) - 1
            self.refuse(is_last, name, f"is not {what}. Remove the row.")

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
            f"{self.source}, row {self.cells.index[position]}, column {self.find(name)!r}: "
            f"{bad.text[:80]!r} {bad.problem}"
        )

    def _array(self, name: str) -> pa.Array:
        if (found := self.require(name, "it is needed here")) not in self._arrays:
            self._arrays[found] = to_arrow(self.cells[found])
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
    source: Source, format: InputFormat | None = None, expect: Collection[str] = ()
) -> Table:
    """Read a DataFrame, a local file, or standard input for "-".

    The kind of file is known by its contents. `expect` holds column names that help to find the
    header under a title, and the right sheet of a workbook.
    """
    format = format or InputFormat()
    if isinstance(source, pd.DataFrame):
        return Table("the DataFrame", _frame_cells(source, "the DataFrame"), format)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is a path or a pandas DataFrame, not {type(source).__name__}.")
    path = os.fspath(source)
    name = "standard input" if path == "-" else path
    stored = read_bytes(path)
    digest = hashlib.sha256(stored).hexdigest()
    data = unpack(stored, name)
    if data.startswith(_PARQUET):
        return Table(name, _parquet_cells(data, name), format, digest, usual_mark=None)
    if data.startswith((ZIP, _OLD_WORKBOOK)):
        return Table(name, read_workbook(data, name, format.sheet, expect), format, digest)
    text = read_delimited(data, name, format.encoding, expect)
    mark = None if text.separator == ";" else "."
    return Table(name, text.cells, format, digest, mark, text.code_page, text.skipped_lines)


def _frame_cells(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """A view that no later edit of the frame can reach. A named index becomes a column."""
    cells = frame.copy(deep=False)
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        cells = cells.reset_index(levels)
    if cells.index.dtype.kind != "i" or not cells.index.is_unique:
        cells.index = pd.RangeIndex(len(cells))
    check_shape(source, *cells.shape)
    typed = cells.columns.tolist()
    spelt = [str(name).encode(errors="backslashreplace").decode() for name in typed]
    if (names := column_names(spelt, source)) != typed:
        cells.columns = names
    for name in cells.columns[cells.dtypes == "object"]:
        _check_objects(cells[name], source)
    return cells


def _check_objects(column: pd.Series, source: str) -> None:
    """Python objects can be what no file holds: half a character, or thousands of digits."""
    with suppress(ValueError):
        to_arrow(column)
        return
    for row, value in column.items():
        try:
            cell_text(value).encode()
        except ValueError as error:
            raise InputError(
                f"{source}, row {row}, column {column.name!r}: the value cannot be written as "
                f"text ({error}). Correct it, or drop the column."
            ) from None


def _parquet_cells(data: bytes, source: str) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_shape(source, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(source, sum(group.total_byte_size for group in groups))
        frame = file.read().to_pandas(integer_object_nulls=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{source} cannot be read as Parquet ({error}). Export it again."
        ) from None
    return _frame_cells(frame, source).set_axis(pd.RangeIndex(1, len(frame) + 1))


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
