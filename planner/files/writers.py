"""Results as JSON, CSV and Parquet."""

import codecs
import csv
import datetime as dt
import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from planner.files.escape import escape
from planner.files.parsing.cells import is_number, is_text, to_arrow, to_text


def to_json(summary: Mapping[str, Any]) -> str:
    """Strict JSON. A NaN or an infinity in a summary is a bug, and raises ValueError."""
    return json.dumps(summary, indent=2, allow_nan=False, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return list(value)
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"{type(value).__name__} has no form in JSON")


def write_parquet(frame: pd.DataFrame, file: Path) -> None:
    from pyarrow import parquet

    columns = {str(name): to_arrow(column) for name, column in frame.items()}
    parquet.write_table(pa.table(columns), file)


def with_decimal_mark(table: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """For a table that a scenario will read back with the decimal mark of its case files."""
    if decimal != ",":
        return table
    numbers = table.select_dtypes("floating").astype("str")
    return table.assign(**{name: text.str.replace(".", ",") for name, text in numbers.items()})


def write_csv(frame: pd.DataFrame, file: Path) -> None:
    parts = _csv_parts(frame)
    with file.open("wb") as stream:
        stream.writelines(parts)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return b"".join(_csv_parts(frame))


def _csv_parts(frame: pd.DataFrame) -> list[bytes]:
    """UTF-8, with floats that read back exactly and text that no spreadsheet will run."""
    names = escape(pa.array(map(str, frame.columns), pa.string())).to_pylist()
    header = io.StringIO()
    csv.writer(header).writerow(names)
    table = pa.table([_csv_column(column) for _, column in frame.items()], names)
    try:
        rows = _csv_rows(table, quoting="none")
    except pa.ArrowInvalid:  # Arrow quotes all text or none, and some of this text needs it.
        rows = _csv_rows(table, quoting="needed")
    first_line = header.getvalue().removesuffix("\r\n").encode() + b"\n"
    # Excel needs the mark to see UTF-8. Some scripts trip on it, so plain ASCII goes without.
    mark = b"" if first_line.isascii() and rows.isascii() else codecs.BOM_UTF8
    return [mark, first_line, rows]


def _csv_column(column: pd.Series) -> pa.Array:
    array = to_arrow(column)
    if is_number(array) or pa.types.is_date(array.type):
        return array
    if pa.types.is_timestamp(array.type) and not array.type.tz:
        whole_days = pc.all(pc.equal(pc.floor_temporal(array, unit="day"), array), min_count=0)
        if whole_days.as_py():
            return array.cast(pa.date32())
        # Among other times, midnight must not pass for a bare date.
        return pc.replace_substring_regex(to_text(array), "^(.{10})$", r"\1 00:00:00")
    return escape(array if is_text(array) else to_text(array))


def _csv_rows(table: pa.Table, quoting: str) -> bytes:
    rows = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(table, rows, options)
    return rows.getvalue()
