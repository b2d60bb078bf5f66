"""Files that list cases by id: a queue to check, finished reviews, and outcomes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.cases import Cases
from planner.core.errors import InputError, suggest
from planner.core.plan import ACTIONS
from planner.core.reported import Listing, ReportedOutcomes
from planner.core.roster import Roster
from planner.core.scenario import Scenario
from planner.files.case_file import Loaded
from planner.files.tables import Source, Table, read_table

DoneSource: TypeAlias = Source | Iterable[str | int]
"""A table, or just the ids."""
OutcomeSource: TypeAlias = Source | Mapping[Any, Any] | pd.Series
"""A table, or the outcome of each id."""

_OWN_COLUMNS = ("action", "analyst", "minutes", "done", "outcome")


def load_decisions(
    source: Source, scenario: Scenario, cases: Cases, roster: Roster
) -> Loaded[Listing]:
    """Without an `action` column, every row is a review."""
    table = _read(source, scenario)
    return Loaded(_listing(table, scenario, cases, roster), table.digest)


def load_done(
    source: DoneSource, scenario: Scenario, cases: Cases, roster: Roster
) -> Loaded[Listing]:
    """Every review that is listed, or in a partly filled queue, those that have an outcome."""
    table = _done_table(source, scenario, cases)
    listing = _listing(table, scenario, cases, roster)
    finished = listing.actions == ACTIONS.index("review")
    if table.find("done"):
        finished &= table.flags("done") == 1
    elif (filled := _has_outcome(table)).any():
        finished &= filled
    return Loaded(listing.where(finished), table.digest)


def load_outcomes(source: OutcomeSource, scenario: Scenario) -> Loaded[ReportedOutcomes]:
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=[scenario.columns.id, "outcome"])
    table = _read(source, scenario)
    label = "outcome"
    if table.find(scenario.columns.label) and not _has_outcome(table).any():
        label = scenario.columns.label
    table.require(label, "what each case turned out to be: 1, 0 or blank")
    rows = pd.DataFrame(
        {
            "id": table.text(_id_column(table, scenario)),
            "label": table.flags(label),
            "analyst": table.names("analyst") if table.find("analyst") else "",
            "done": table.flags("done") if table.find("done") else np.nan,
            "source": table.source,
        }
    )
    return Loaded(ReportedOutcomes(rows.rename_axis("row").reset_index()), table.digest)


def _has_outcome(table: Table) -> Bools:
    if not table.find("outcome"):
        return np.zeros(len(table), dtype=bool)
    return (table.text("outcome") != "").to_numpy()


def _done_table(source: DoneSource, scenario: Scenario, cases: Cases) -> Table:
    """A lone column holds the ids. In a file, its first line may be one of them."""
    column = scenario.columns.id
    if isinstance(source, Iterable) and not isinstance(source, str | Mapping | pd.DataFrame):
        source = pd.DataFrame({column: pd.Series(list(source), dtype=object)})
    table = _read(source, scenario)
    if table.find(column) or len(table.cells.columns) != 1:
        return table
    first, cells = table.cells.columns[0], table.cells.set_axis([column], axis=1)
    if isinstance(source, pd.DataFrame) or table.find("id"):
        return replace(table, cells=cells)
    if first in cases.ids:
        return replace(table, cells=pd.concat([pd.DataFrame({column: [first]}), cells]))
    raise InputError(
        f"{table.source} starts with {first!r}, which is neither the header {column!r} nor among "
        f"the day's cases in {cases.source}. Correct or remove it."
    )


def _read(source: Source, scenario: Scenario) -> Table:
    """A scenario's decimal mark and sheet are its case files'. A queue of ours has its own."""
    expect = [scenario.columns.id, scenario.columns.label, *_OWN_COLUMNS]
    written = scenario.input.model_copy(update={"decimal": None})
    try:
        return read_table(source, written, expect)
    except InputError:
        if written.sheet is None:
            raise
        return read_table(source, written.model_copy(update={"sheet": None}), expect)


def _id_column(table: Table, scenario: Scenario) -> str:
    return table.require(scenario.columns.id, "the id of each case, under a header of that name")


def _listing(table: Table, scenario: Scenario, cases: Cases, roster: Roster) -> Listing:
    column = _id_column(table, scenario)
    ids = table.text(column)
    positions = cases.ids.get_indexer(ids)
    table.refuse(
        positions < 0,
        column,
        f"is not among the day's cases in {cases.source}. Correct or remove it.",
    )
    table.refuse(
        ids.duplicated().to_numpy(), column, "is listed twice. Keep one row for each case."
    )
    return Listing(
        cases=positions,
        actions=_actions(table),
        analysts=_analysts(table, roster),
        minutes=_minutes(table),
    )


def _actions(table: Table) -> Ints:
    if not table.find("action"):
        return np.full(len(table), ACTIONS.index("review"))
    actions = pd.Index(ACTIONS).get_indexer(table.text("action").str.lower())
    table.refuse(actions < 0, "action", "is no action. Write pass, review or block.")
    return actions


def _analysts(table: Table, roster: Roster) -> Ints:
    if not (table.find("analyst") and roster.is_named):
        return np.full(len(table), NOBODY)
    names = table.names("analyst")
    analysts = roster.positions(names)
    unknown: Bools = (analysts == NOBODY) & (names != "").to_numpy()
    if unknown.any():
        offer = suggest(names.iloc[unknown.argmax()], roster.names)
        table.refuse(unknown, "analyst", f"is not an analyst of the scenario. {offer}")
    return analysts


def _minutes(table: Table) -> Floats:
    if not table.find("minutes"):
        return np.full(len(table), np.nan)
    minutes = table.numbers("minutes")
    table.refuse(minutes < 0, "minutes", "is negative. Give the time taken, or leave it blank.")
    return minutes
