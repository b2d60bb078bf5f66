"""Ids and keys. Two that differ must stay apart, and a missing one must join no other."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from planner.core.arrays import Bools
from planner.core.errors import parameter
from planner.files.parsing.cells import BLANKS

# A spreadsheet's 4.12346E+15, or R's 4e+15. With no mark and no sign, 12e45 may be hexadecimal.
_SCIENTIFIC = r"^-?[0-9]([.,][0-9]+[eE]\+?|[eE]\+)0?[1-9][0-9]$"
_MARKERS = BLANKS | {
    *("(null)", "<null>", "[null]", "(none)", "(blank)", "(empty)", "n.a.", "nil", "undefined"),
    *("unknown", "missing", "--", parameter("_"), "\u2013", "\u2014", "."),
}
_SPREADSHEET_DIGITS = 15


def lost_digits(column: pd.Series, texts: pa.Array) -> Bools:
    """The cells that were rounded: in scientific notation, or too long for their type."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "f":
        column = column.astype(column.cat.categories.dtype)
    if column.dtype.kind == "f":
        return _too_long(column.to_numpy(f"f{column.dtype.itemsize}", na_value=np.nan))
    lost = np.zeros(len(column), dtype=bool)
    if _may_hold(texts, b"+.,"):
        lost |= pc.match_substring_regex(texts, _SCIENTIFIC).to_numpy(zero_copy_only=False)
    if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "integer"):
        lost |= _too_long(np.array([cell if isinstance(cell, float) else 0.0 for cell in column]))
    return lost


def _may_hold(texts: pa.Array, characters: bytes) -> bool:
    """A look at the raw bytes, which is far quicker than a search of each cell."""
    raw = bytes(texts.buffers()[2] or b"")
    return any(character in raw for character in characters)


def _too_long(numbers: NDArray[np.floating]) -> Bools:
    sizes = np.abs(numbers).astype(np.float64)
    # A spreadsheet keeps 15 digits, so there every card number of 16 ends in 0.
    long = np.isfinite(sizes) & (sizes >= 10.0**_SPREADSHEET_DIGITS)
    if long.any() and not (sizes[long] % 10).any():
        return long
    too_long: Bools = sizes >= 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
    return too_long


def without_markers(texts: pa.Array) -> pa.Array:
    """With "" in place of each marker of a blank."""
    marked = pc.is_in(pc.ascii_lower(texts), pa.array(_MARKERS, texts.type))
    return pc.if_else(marked, "", texts)
