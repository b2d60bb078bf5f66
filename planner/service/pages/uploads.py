"""An export as the queue takes it, though it may have no ids, or outcomes for only some cases."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from pydantic_core import to_json

from planner.core.arrays import Bools
from planner.core.handover import due_times
from planner.core.scenario import Columns, Scenario
from planner.core.scope import Scope
from planner.files.tables import Table
from planner.files.writers import csv_bytes, with_decimal_mark
from planner.service.pages.responses import Form, in_use
from planner.service.reading import Reader
from planner.service.service import Service
from planner.service.views import FirstAnswer

MADE_ID = "made_id"
"""As `columns.id`, it has the pages give an id to each row of an upload."""
_ID_DIGITS = 14


def uploaded(service: Service, form: Form) -> Table:
    return with_ids(service.read_upload(*form.file()), in_use(service)[1].columns)


def with_ids(table: Table, names: Columns) -> Table:
    """Each is a digest of its row, so that a case which two exports share is taken in once.

    With no date, equal rows in two files may well be two cases, so the file counts too.
    """
    if names.id != MADE_ID or table.find(MADE_ID):
        return table
    later = {table.find(names.label), table.find(names.label_date), table.find("outcome")}
    columns = [table.text(name).tolist() for name in sorted(set(table.cells.columns) - later)]
    rows = list(map(to_json, zip(*columns, strict=True)))
    of_file = hashlib.sha256(b"" if table.find(names.date) else b"".join(rows)).digest()
    seen, ids = Counter[bytes](), []
    for row in rows:
        seen[row] += 1
        digest = hashlib.sha256(b"%b%b%d" % (of_file, row, seen[row])).hexdigest()
        ids.append(f"C{digest[:_ID_DIGITS]}")
    cells = table.cells.copy(deep=False)
    cells.insert(0, MADE_ID, ids)
    return replace(table, cells=cells)


def count_overdue(table: Table, scenario: Scenario, now: float) -> int:
    """The cases whose deadline has gone by, which would be passed unseen."""
    if scenario.deadline is None or not len(table):
        return 0
    reader = Reader(scenario)
    _, cases = reader.received(table, int(now))
    return int((due_times(Scope(cases, reader.scenario)) < now).sum())


def too_late(answers: Iterable[FirstAnswer]) -> int:
    return sum(answer.reason == "too_late" for answer in answers)


def arriving_now(table: Table, names: Columns) -> Table:
    when = [found for name in (names.date, names.time) if name and (found := table.find(name))]
    return replace(table, cells=table.cells.drop(columns=when))


def as_history(table: Table, scenario: Scenario) -> tuple[str, bytes]:
    """The name and contents of a file that the scenario reads as these rows."""
    return table.source, csv_bytes(with_decimal_mark(table.cells, scenario.input.decimal))


def is_stored(table: Table, id_column: str, service: Service) -> Bools:
    ids = table.ids(table.require(id_column, "the ids")).to_pylist()
    stored = service.known(ids)
    return np.array([each in stored for each in ids], dtype=bool)


def has_outcomes(table: Table, names: Columns) -> bool:
    """The queue leaves them out, since no plan may see them."""
    found = filter(None, map(table.find, (names.label, "outcome")))
    return any(table.text(column).ne("").any() for column in found)
