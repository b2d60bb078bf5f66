"""How large a table may be. Past these limits a file is refused before it fills the memory."""

from planner.core.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
MAX_SHEET_CELLS = 50_000_000


def check_size(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES / 1e6:,.0f} MB, uncompressed. "
            "Export fewer days, or only the columns that the scenario uses."
        )


def check_shape(source: str, rows: int, columns: int) -> None:
    for count, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{source} has more than the limit of {limit:,} {unit}. "
                "Export fewer days, or only the columns that the scenario uses."
            )
