"""A DataFrame, an Arrow stream or a Parquet file to cells, which keep their types."""

from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from planner.core.errors import InputError, quoted
from planner.core.sources import ArrowStream
from planner.files.parsing.cells import cell_text, to_arrow
from planner.files.parsing.header import column_names, under_names
from planner.files.parsing.size import check_shape, check_size

_WITHOUT_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def is_frame(source: object) -> bool:
    """Whether it is some library's table, or a query for one."""
    return isinstance(source, ArrowStream) or _is_lazy(source)


def _is_lazy(source: object) -> bool:
    return type(source).__name__ == "LazyFrame"


def in_memory(source: Any) -> Any:
    """An Arrow stream as a DataFrame, or as a list if it is a lone column. All else is unchanged.

    Some streams can be read only once, so call this before a source is looked at twice.
    """
    if isinstance(source, pd.DataFrame | pd.Series):
        return source
    if _is_lazy(source):
        raise InputError("A LazyFrame is a query that has not run. Pass its `.collect()` instead.")
    if not isinstance(source, ArrowStream):
        return source
    try:
        stream = pa.chunked_array(source)
        if not pa.types.is_struct(stream.type):
            return stream.to_pylist()
        table = pa.Table.from_arrays(stream.flatten(), [field.name for field in stream.type])
        frame = _to_pandas(table)
    except Exception as error:  # A stream runs another library's query, which may raise anything.
        raise InputError(f"The {type(source).__name__} cannot be read: {error}") from error
    if not stream.num_chunks and isinstance(source, pa.RecordBatchReader):
        raise InputError(
            "The RecordBatchReader has nothing left to read, and can be read only once. To use "
            "its rows again, pass the table that its `.read_all()` gives."
        )
    return frame


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole beside a blank, so that a long id keeps its digits."""
    for place, field in enumerate(table.schema):
        if (column := _plain_column(table[place])).type != field.type:
            table = table.set_column(place, field.name, column)
    return table.to_pandas(integer_object_nulls=True)


def _plain_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without views and dictionaries, some of which pandas cannot take."""
    if not pa.types.is_dictionary(column.type):
        return column.cast(_without_views(column.type))
    plain = _without_views(column.type.value_type)
    chunks = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in column.chunks]
    return pa.chunked_array(chunks, plain)


def _without_views(kind: pa.DataType) -> pa.DataType:
    if "_view" not in str(kind):
        return kind
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    if pa.types.is_large_list(kind) or pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type))
    return _WITHOUT_VIEW.get(kind, kind)


def frame_cells(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """A view that no later edit of the frame can reach. A named index becomes a column."""
    cells = frame.copy(deep=False)
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        cells = cells.reset_index(levels)
    if cells.index.dtype.kind != "i" or not cells.index.is_unique:
        cells.index = pd.RangeIndex(len(cells))
    check_shape(source, *cells.shape)
    typed = cells.columns.tolist()
    spelt = [str(name).encode(errors="backslashreplace").decode() for name in typed]
    cells = under_names(cells, column_names(spelt))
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
                f"{source}, row {row}, column {quoted(column.name)}: the value cannot be written "
                f"as text ({error}). Correct it, or drop the column."
            ) from None


def parquet_cells(data: bytes, source: str) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_shape(source, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(source, sum(group.total_byte_size for group in groups))
        frame = _to_pandas(file.read())
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{source} cannot be read as Parquet ({error}). Export it again."
        ) from None
    return frame_cells(frame, source).set_axis(pd.RangeIndex(1, len(frame) + 1))
