"""Ids and keys. Two that differ must stay apart, and a missing one must join no other."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Bools
from planner.files.parsing.cells import BLANKS

# A spreadsheet's 4.12346E+15, or R's 4e+15. With no mark and no sign, 12e45 may be hexadecimal.
_SCIENTIFIC = r"^-?[0-9]([.,][0-9]+[eE]\+?|[eE]\+)0?[1-9][0-9]$"
_EXACT_BITS = {pa.float16(): 11, pa.float32(): 24, pa.float64(): 53}


def lost_digits(column: pd.Series, array: pa.Array, texts: pa.Array) -> Bools:
    """The cells that were rounded: in scientific notation, or too large for their type."""
    if bits := _EXACT_BITS.get(array.type):
        return abs(array.to_numpy(zero_copy_only=False)) >= 2.0**bits
    lost = pc.match_substring_regex(texts, _SCIENTIFIC).to_numpy(zero_copy_only=False)
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        return lost | [isinstance(cell, float) and abs(cell) >= 2.0**53 for cell in column]
    return lost


def without_markers(texts: pa.Array) -> pa.Array:
    """With "" in place of each marker of a blank."""
    marked = pc.is_in(pc.ascii_lower(texts), pa.array(BLANKS, texts.type))
    return pc.if_else(marked, "", texts)
