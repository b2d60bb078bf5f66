"""From a typed result to its summary, the same figures as plain JSON data."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

Summary = dict[str, Any]
"""Plain JSON data: no NaN, no infinity and no numpy scalars."""

# A field's metadata says how it stands in the summary. They combine with `|`.
HIDDEN = {"hidden": True}
"""It is left out."""
INLINE = {"inline": True}
"""Its own fields stand in its place."""
IF_SET = {"if_set": True}
"""It is left out where it is None."""
TABLE = {"hidden": True, "table": True}
"""It is saved as a CSV file of its own name."""

_PLAIN = frozenset([str, int, float, bool, type(None)])


def keyed(key: str) -> dict[str, Any]:
    """It goes under this key, which Python or a table of the same name keeps from being its own."""
    return {"key": key}


def summarised(value: Any) -> Any:
    """Dataclasses become mappings, tuples lists, and dates ISO text."""
    if type(value) in _PLAIN:  # A sweep has thousands of records, so the usual case comes first.
        return value
    match value:
        case np.generic():
            return summarised(value.item())
        case str() | int() | float():
            return value
        case datetime.date():
            return value.isoformat()
        case Mapping():
            return {str(key): summarised(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(summarised, value))
    if hasattr(value, "resolved"):
        return value.resolved()
    if is_dataclass(value):
        return _entries(value)
    raise TypeError(f"{type(value).__name__} has no form in a summary")


def _entries(record: Any) -> Summary:
    entries: Summary = {}
    for name, key, is_inline, is_optional in _layout(record.__class__):
        if (value := getattr(record, name)) is None and is_optional:
            continue
        if is_inline:
            entries |= summarised(value)
        else:
            entries[key] = value if type(value) in _PLAIN else summarised(value)
    return entries


@cache
def _layout(kind: Any) -> list[tuple[str, str, bool, bool]]:
    """Each shown field's name and key, whether it is inline, and whether None leaves it out."""
    return [
        (each.name, how.get("key", each.name), "inline" in how, "inline" in how or "if_set" in how)
        for each in fields(kind)
        if "hidden" not in (how := each.metadata)
    ]


def frame(rows: Iterable[Any], row_type: type | None = None) -> pd.DataFrame:
    """A table of dataclasses. `row_type` gives it its columns even where there are no rows."""
    table = pd.DataFrame(list(map(summarised, rows)))
    if len(table) or row_type is None:
        return table
    return pd.DataFrame(columns=[key for _, key, _, _ in _layout(row_type)])


def frame_by(column: str, rows: Mapping[str, Any]) -> pd.DataFrame:
    """A table of named dataclasses, with the names first, under `column`."""
    return pd.DataFrame([{column: name, **summarised(row)} for name, row in rows.items()])
