"""From a typed result to its summary, the same figures as plain JSON data."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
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


def keyed(key: str) -> dict[str, Any]:
    """It goes under this key, which Python or a table of the same name keeps from being its own."""
    return {"key": key}


def summarised(value: Any) -> Any:
    """Dataclasses become mappings, tuples lists, and dates ISO text."""
    match value:
        case np.generic():
            return summarised(value.item())
        case str() | int() | float() | None:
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
        return dict(_entries(value))
    raise TypeError(f"{type(value).__name__} has no form in a summary")


def _entries(record: Any) -> Iterator[tuple[str, Any]]:
    for field in fields(record):
        value, how = getattr(record, field.name), field.metadata
        if how.get("hidden") or (value is None and (how.get("if_set") or how.get("inline"))):
            continue
        if how.get("inline"):
            yield from summarised(value).items()
        else:
            yield how.get("key", field.name), summarised(value)


def frame(rows: Iterable[Any], row_type: type[Any] | None = None) -> pd.DataFrame:
    """A table of dataclasses. `row_type` gives it its columns even where there are no rows."""
    table = pd.DataFrame(list(map(summarised, rows)))
    if len(table) or row_type is None:
        return table
    shown = (field for field in fields(row_type) if not field.metadata.get("hidden"))
    return pd.DataFrame(columns=[field.metadata.get("key", field.name) for field in shown])


def frame_by(column: str, rows: Mapping[str, Any]) -> pd.DataFrame:
    """A table of named dataclasses, with the names first, under `column`."""
    return pd.DataFrame([{column: name, **summarised(row)} for name, row in rows.items()])
