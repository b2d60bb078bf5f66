"""The id column: its values, row numbers in place of one, and what its name may not be."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Bools, Ints
from planner.core.cases import Cases
from planner.core.errors import InputError, quoted
from planner.files.parsing.header import name_key
from planner.files.tables import Table

ROW = "row"
"""As `columns.id`, it numbers the rows of a file that has no column of that name."""
NUMBERING_HINT = f"`columns.id: {ROW}` numbers the rows"

BESIDE_THE_ID = frozenset(
    {
        *("action", "analyst", "probability", "expected_saving", "minutes", "reason"),
        *("position", "in_bundle", "outcome", "done", "inclusion_probability"),
        *("fate", "age", "days_left", "saving_if_reviewed"),
        *("best_action", "saving_if_changed", "change", "from", "to"),
        *("scenarios_reviewing", "depends_on_scenario", "robust_action"),
    }
)

# In a run folder, this header tells our numbers from a user's own column called `row`.
_STORED_ROW = "(row number)"


def needs_numbers(table: Table, name: str) -> bool:
    return name_key(name) == ROW and not table.find(name)


def with_row_numbers(table: Table) -> Table:
    """From 1 in the order of the file, or as they were when the cases were stored."""
    cells = table.cells.copy(deep=False)
    stored = cells.pop(_STORED_ROW) if _STORED_ROW in cells else None
    cells.insert(0, ROW, np.arange(1, len(cells) + 1) if stored is None else stored)
    return replace(table, cells=cells)


def stored_cells(cases: Cases) -> pd.DataFrame:
    """The cases' rows in the order of their file, as `load_stored` reads them."""
    cells = cases.cells.take(np.sort(cases.positions))
    return cells.rename(columns={ROW: _STORED_ROW}) if cases.numbered else cells


def sorting_order(table: Table, name: str, ids: pa.Array, ordered: bool) -> Ints | None:
    """Checks the ids. None unless they are to be sorted and are not yet."""
    table.refuse(
        pc.equal(ids, "").to_numpy(zero_copy_only=False),
        name,
        f"is no id. Give each case one, or remove the row. Without ids, {NUMBERING_HINT}.",
    )
    table.refuse_total_row(name, "a case")
    if _ascend(ids):
        return None
    order = pc.sort_indices(ids).to_numpy().astype(np.intp) if ordered else None
    if not (_ascend(ids.take(order)) if ordered else len(pc.unique(ids)) == len(ids)):
        raise _repeated_id(table, name)
    return order


def check_id_column(cases: Cases) -> None:
    """The id column keeps its name in every output, so no other column there may have that name.

    Renaming either column would not do: a queue that is read back would give the wrong one.
    """
    if name_key(cases.id_column) in map(name_key, BESIDE_THE_ID):
        raise InputError(
            f"{cases.source}: the id column is called {quoted(cases.id_column)}, and so is a "
            "column of the results. Rename it in the file and in columns.id, to 'case_id' for "
            "example."
        )


def require_own_ids(use: str, *files: Cases) -> None:
    """Raise if any has row numbers for ids. `use` is what would match cases across the files."""
    for cases in files:
        if cases.numbered:
            raise InputError(
                f"{use} needs ids that hold from one file to the next, and `columns.id: {ROW}` "
                f"only numbers the rows of {cases.source}. Add a column with an id for each case, "
                "and name it in columns.id."
            )


def may_be_among(past: Cases, cases: Cases) -> Bools:
    """(past,) Those that are also in `cases` or, where row numbers cannot tell, may be."""
    if not (past.numbered or cases.numbered):
        return cases.ids.unique().get_indexer(past.ids) >= 0
    if past.dates is not None and cases.dates is not None:
        return np.isin(past.dates, cases.dates)
    # Equal numbers are chance, unless every case stands in both files with the same score.
    positions = past.ids.get_indexer(cases.ids)
    among = np.zeros(len(past), dtype=bool)
    if (positions >= 0).all() and np.array_equal(past.score[positions], cases.score):
        among[positions] = True
    return among


def _ascend(ids: pa.Array) -> bool:
    return len(ids) < 2 or pc.all(pc.less(ids[:-1], ids[1:])).as_py()


def _repeated_id(table: Table, name: str) -> InputError:
    ids = table.text(name)
    repeats = ids[ids.duplicated()]
    first, second = ids.index[ids == repeats.iloc[0]][:2]
    others = f" {len(repeats):,} rows in all repeat an id." if len(repeats) > 1 else ""
    numbers = "" if table.find(ROW) else f" If each row is a case, {NUMBERING_HINT}."
    return InputError(
        f"{table.source}, row {second}, column {quoted(table.find(name))}: the id "
        f"{quoted(repeats.iloc[0])} is also in row {first}. Give each case its own id, or remove "
        f"one of the rows.{others}{numbers}"
    )
