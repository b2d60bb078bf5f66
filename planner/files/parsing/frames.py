"""A DataFrame or a Parquet file to cells, which keep their types."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from planner.core.errors import InputError
from planner.files.parsing.cells import cell_text, to_arrow
from planner.files.parsing.header import column_names, under_names
from planner.files.parsing.size import check_shape, check_size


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
                f"{source}, row {row}, column {column.name!r}: the value cannot be written as "
                f"text ({error}). Correct it, or drop the column."
            ) from None


def parquet_cells(data: bytes, source: str) -> pd.DataFrame:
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
    return frame_cells(frame, source).set_axis(pd.RangeIndex(1, len(frame) + 1))
