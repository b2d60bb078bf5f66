"""Find a table's header under any title, and match column names however they are spelled."""

import itertools
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

ROWS_SEARCHED = 100
_FIGURE = re.compile(r"\s*[-+]?\d[-\d.,:/ ]*")


class Header(NamedTuple):
    position: int
    """The number of rows above it."""
    matches: int
    """How many of the expected names it holds."""
    title_lines: int
    """The rows above it that are not empty."""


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

    def matches_by_chance(row: int) -> bool:
        """As the country `ID` does in a row of data, or `Date, 14/01/2027` in a title."""
        as_full = (other for other, count in zip(rows, filled, strict=True) if count >= filled[row])
        return _figures(rows[row]) >= matches[row] and not all(map(_figures, as_full))

    named = sorted(filter(matches.__getitem__, range(len(rows))), key=lambda row: -matches[row])
    position = next(itertools.filterfalse(matches_by_chance, named), None)
    if position is None:
        usual = statistics.median_high(filter(None, filled))
        position = next(row for row, count in enumerate(filled) if count > usual / 2)
    return Header(position, matches[position], sum(map(bool, filled[:position])))


def _figures(row: Sequence[str]) -> int:
    """How many of its cells are numbers, dates or times."""
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in row)


def column_names(header: Sequence[str]) -> list[str]:
    """The header's names, trimmed. A column without one is called after its place."""
    return [name.strip() or f"column {place}" for place, name in enumerate(header, start=1)]


def under_names(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Columns that share a name become `Labels #1` and `Labels #2`, unless they are copies."""
    if len(set(names)) < len(names):
        kept = [
            place
            for place, name in enumerate(names)
            if (first := names.index(name)) == place
            or not cells.iloc[:, place].equals(cells.iloc[:, first])
        ]
        cells, names = cells.iloc[:, kept], _numbered([names[place] for place in kept])
    return cells if names == cells.columns.tolist() else cells.set_axis(names, axis=1)


def _numbered(names: list[str]) -> list[str]:
    counts = Counter(names)
    numbers = {name: itertools.count(1) for name in counts if counts[name] > 1}

    def numbered(name: str) -> str:
        return next(new for n in numbers[name] if (new := f"{name} #{n}") not in counts)

    return [numbered(name) if name in numbers else name for name in names]


def as_typed(name: str) -> str:
    """A column's name without the number that tells it from others of that name."""
    return re.sub(r" #[0-9]+$", "", name)
