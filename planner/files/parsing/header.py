"""Find a table's header under any title, and match column names however they are spelled."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from planner.core.errors import InputError

ROWS_SEARCHED = 100


class Header(NamedTuple):
    position: int
    """The number of rows above it."""
    matches: int
    """How many of the expected names it holds."""


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What `case_id`, `Case ID`, `case-id` and `caseId` have in common."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", name).casefold())


def find_header(rows: Sequence[Sequence[str]], expect: Collection[str]) -> Header | None:
    """The first row with the most expected names, or else the first that is as full as a table's.

    None where every row is empty.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    keys = set(map(name_key, expect))
    matches = [len(keys.intersection(map(name_key, row))) for row in rows]
    if most := max(matches):
        return Header(matches.index(most), most)
    usual = statistics.median_high(filter(None, filled))
    return Header(next(row for row, count in enumerate(filled) if count > usual / 2), 0)


def column_names(header: Sequence[str], source: str) -> list[str]:
    """The header's names, trimmed. A column without one is called after its place."""
    names = [name.strip() or f"column {place}" for place, name in enumerate(header, start=1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            *(
                f"{source}: the header has more than one column {name!r}. Rename or remove one."
                for name in repeated
            )
        )
    return names
