"""Keep text in a CSV file from running as a formula in a spreadsheet, reversibly.

Text that a spreadsheet would run gets a leading apostrophe. So does such text that already has
apostrophes before it, which is what lets reading take exactly one off again.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^'*(\s*[=+@-]|[\t\r])"
_NEGATIVE_NUMBER = r"^'*-[0-9.,]+([eE][+-]?[0-9]+)?%?$"


def escape(texts: pa.Array) -> pa.Array:
    # Looking at the distinct first characters clears most columns without a search of each cell.
    first = pc.unique(pc.utf8_slice_codeunits(texts, 0, 1))
    if not pc.any(pc.match_substring_regex(first, r"['\s=+@-]")).as_py():
        return texts
    return pc.if_else(_needs_escape(texts), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unescape(texts: pa.Array) -> pa.Array:
    """Undo `escape`. A column that it cannot have written is the user's own, and stays as it is."""
    marked = pc.starts_with(texts, "'")
    if not pc.any(marked).as_py():
        return texts
    needs_escape = _needs_escape(texts)
    if pc.any(pc.and_not(needs_escape, marked)).as_py():
        return texts
    return pc.if_else(needs_escape, pc.utf8_slice_codeunits(texts, 1), texts)


def _needs_escape(texts: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NEGATIVE_NUMBER)
    )
