"""Columns of any type as Arrow arrays, and as the text that a person would have typed."""

import datetime as dt
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

BLANKS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "-", "?"])
"""What exports write for a missing number, flag or date. In text these mean themselves."""

UNCALCULATED = "#UNCALCULATED"
"""Stands for a formula whose value was never worked out."""

ERRORS = frozenset(
    [
        UNCALCULATED,
        *("#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
        *("#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#PYTHON!", "#ERROR!"),
        *("#GETTING_DATA", "#DATA!", "#BEZUG!", "#WERT!", "#ZAHL!", "#VALEUR!", "#NOM?"),
        *("#NOMBRE!", "#¡REF!", "#¡VALOR!", "#¡DIV/0!", "#¿NOMBRE?", "#VALOR!", "#VALORE!"),
    ]
)
"""What a spreadsheet shows for a formula that failed. `#N/A` means "no value", and is a blank."""

_UNIFORM = (
    *("string", "bytes", "integer", "floating", "mixed-integer-float", "decimal", "boolean"),
    "date",
)


class BadCellError(Exception):
    """A cell that cannot be read. Whoever knows the table says where it is."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(text, problem)
        self.text = text
        self.problem = problem


def to_arrow(column: pd.Series) -> pa.Array:
    """The column under its own type, or as text where it mixes types."""
    array = None
    if column.dtype != object or pd.api.types.infer_dtype(column) in _UNIFORM:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            array = pa.array(column, from_pandas=True)
    if array is None:
        return pa.array(map(cell_text, column), pa.large_string())
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return _plain(array.dictionary_decode() if pa.types.is_dictionary(array.type) else array)


def _plain(array: pa.Array) -> pa.Array:
    """Short floats as the decimals that they show, and bytes as text where they are UTF-8."""
    # Widened bit for bit, a float32 0.7 is 0.699999988, and fails `score >= 0.7`.
    if array.type == pa.float32():
        return array.cast(pa.string()).cast(pa.float64())
    if array.type == pa.float16():  # Arrow does not print these in their shortest form.
        values, places = np.unique(array.to_numpy(zero_copy_only=False), return_inverse=True)
        return pa.array(values.astype(str).astype(np.float64)[places], from_pandas=True)
    if is_binary(array):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.large_string())
    return array


def is_binary(array: pa.Array) -> bool:
    kinds = (pa.binary(), pa.large_binary(), pa.binary_view())
    return array.type in kinds or pa.types.is_fixed_size_binary(array.type)


def is_text(array: pa.Array) -> bool:
    return array.type in (pa.large_string(), pa.string())


def is_number(array: pa.Array) -> bool:
    kind = array.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def to_text(array: pa.Array) -> pa.Array:
    """Each value as text, with "" for a blank."""
    if pa.types.is_floating(array.type) or pa.types.is_timestamp(array.type):
        encoded = array.dictionary_encode()
        array = _each_as_text(encoded.dictionary).take(encoded.indices)
    elif not (is_text(array) or pa.types.is_integer(array.type)):
        array = _each_as_text(array)
    texts = array.cast(pa.large_string())
    return texts.fill_null("") if texts.null_count else texts


def _each_as_text(array: pa.Array) -> pa.Array:
    return pa.array(map(cell_text, array.to_pylist()), pa.large_string())


def trimmed_text(array: pa.Array) -> pa.Array:
    """Spaces around a value are no part of it."""
    return pc.utf8_trim_whitespace(to_text(array))


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite() and abs(value.adjusted()) < 100:
        return str(int(value)) if value == int(value) else f"{value:f}"
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def map_distinct(
    texts: pa.Array, read: Callable[[list[str]], list[Any]], dtype: DTypeLike
) -> NDArray[Any]:
    """Read each distinct text once, however many rows hold it."""
    encoded = texts.dictionary_encode()
    return np.array(read(encoded.dictionary.to_pylist()), dtype)[encoded.indices.to_numpy()]
