"""Files that list cases by id: a queue to check, finished reviews, and outcomes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.cases import Cases
from planner.core.classes import NO_CLASS
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.plan import ACTIONS
from planner.core.reported import Listing, ReportedOutcomes
from planner.core.roster import Roster
from planner.core.scenario import Labels, Scenario
from planner.core.sources import DoneSource, OutcomeSource, TableSource
from planner.core.times import as_seconds
from planner.files.arrival_times import read_arrivals
from planner.files.case_file import Loaded
from planner.files.date_columns import name_words
from planner.files.escalated import escalated_rows
from planner.files.labels import read_classes, read_label_dates, read_labels, usual_meaning
from planner.files.parsing.cells import BLANKS
from planner.files.parsing.frames import in_memory
from planner.files.parsing.header import name_key
from planner.files.tables import Table, read_table

_OWN_COLUMNS = ("action", "analyst", "minutes", "done", "outcome")
_NOT_YET = re.compile(
    r"(pending|awaiting|waiting|queued|deferred|postponed|skipped|unfinished|incomplete|ongoing|"
    r"investigating|on hold|to ?do|wip|tb[acd]|not (yet|done|started|finished|reviewed)|"
    r"(in|under) (progress|review|investigation))\b.*|new|hold|later|n\.a\.?|[\W_]+"
)
_VERDICT = {"verdict", "decision", "disposition", "resolution", "conclusion", "result", "outcome"}
_FINISHED = {"done", "complete", "completed", "finished", "reviewed", "closed", "resolved"}
_MARKS = {"status", "stage", "progress", *_FINISHED, *_VERDICT}
"""Words in the name of a column that shows how far a review has come."""


class IssuedQueue(NamedTuple):
    """The queue that a list of finished reviews refers to. Each array is (ids,)."""

    ids: pd.Index
    analyst_of: Ints
    is_open: Bools
    """The reviews that are planned and not yet done."""
    is_replanned: bool


def load_decisions(
    source: TableSource, scenario: Scenario, cases: Cases, roster: Roster
) -> Loaded[Listing]:
    """Without an `action` column, every row is a review."""
    table = _read(source, scenario)
    listing = _listing(table, scenario, cases, roster)
    if scenario.deadline and table.find("start"):
        reviews = listing.actions == ACTIONS.index("review")
        listing = replace(listing, starts=_starts(table, scenario, reviews))
    return Loaded(listing, table.digest)


def _starts(table: Table, scenario: Scenario, reviews: Bools) -> Floats | None:
    is_given = reviews & (table.text("start") != "").to_numpy()
    if not is_given.any():
        return None
    table.refuse(reviews & ~is_given, "start", "is blank. Give every review a start, or none.")
    columns = scenario.columns.model_copy(update={"date": "start", "time": None})
    timed = replace(table, cells=table.cells[reviews])
    # A column of nothing but midnights is written as dates.
    needed_by = "a deadline" if timed.text("start").str.contains(":").any() else None
    times = read_arrivals(timed, scenario.model_copy(update={"columns": columns}), needed_by)
    starts = np.full(len(table), np.nan)
    starts[reviews] = as_seconds(times)
    return starts


def load_done(
    source: DoneSource, scenario: Scenario, queue: IssuedQueue, cases: Cases, roster: Roster
) -> Loaded[Listing]:
    """Every review that is listed, or in a partly filled queue, those that have an outcome.

    `cases` and `roster` include any that have joined since the queue was issued.
    """
    source = in_memory(source)
    if isinstance(source, str) and source == "all":
        source = queue.ids[queue.is_open].tolist()
    table = _done_table(source, scenario, cases)
    has_outcomes, escalated = _has_outcome(table).any(), None
    if (handed_on := escalated_rows(table, _id_column(table, scenario), scenario)).any():
        rows, table = (replace(table, cells=table.cells[each]) for each in (handed_on, ~handed_on))
        escalated = _listing(rows, scenario, cases, roster, may_repeat=True)
    listing = replace(_listing(table, scenario, cases, roster), escalated=escalated)
    finished = listing.actions == ACTIONS.index("review")
    if table.find("done"):
        finished &= _done_flags(table) == 1
    elif has_outcomes:
        finished &= ~np.isnan(_outcomes(table, "outcome", scenario.label_words))
    elif _is_untouched(table, cases.ids[listing.cases[finished]], queue):
        raise InputError(
            f"{table.source} is a queue in which no outcome is filled in, so it does not show "
            f"what was reviewed. If the whole queue was, say {parameter('done', 'all')}. If not, "
            "fill in the outcomes, or list only the ids of the finished reviews."
        )
    else:
        _refuse_open_rows(table, cases, finished)
    return Loaded(listing.where(finished), table.digest)


def _refuse_open_rows(table: Table, cases: Cases, listed: Bools) -> None:
    """A team may mark progress under a name of its own. To ignore that would close open reviews."""
    others = {name_key(str(name)) for name in (*cases.cells.columns, *_OWN_COLUMNS)}
    for name in table.cells.columns:
        words, key = name_words(name), name_key(name)
        if {key, key.removeprefix("case")} & others or not words & _MARKS:
            continue
        if words & {"note", "notes", "comment", "comments", "reason"}:  # These may well be blank.
            continue
        # Under a verdict, "no" is an answer. Elsewhere it says that the work is not finished.
        is_open = {"", *BLANKS, *(() if words & _VERDICT else ("no", "n", "false", "0"))}
        texts = table.text(name)
        table.refuse(
            listed
            & (texts.str.lower().isin(is_open) | texts.isin(_not_yet(table, name))).to_numpy(),
            name,
            "suggests that this review is not finished. List only the finished ones, or add a "
            "column 'done' that says yes or no.",
        )


def _is_untouched(table: Table, listed: pd.Index, queue: IssuedQueue) -> bool:
    """Whether a table without outcomes may be a queue, or an analyst's part, as it was written."""
    is_ours = table.find("outcome") or (table.find("expected_saving") and table.find("reason"))
    if not (is_ours and len(listed)):
        return False
    is_listed, analyst_of = queue.ids.isin(listed), queue.analyst_of
    theirs = queue.is_open & np.isin(analyst_of, analyst_of[is_listed])
    was_cut = (theirs & ~is_listed).any() and is_listed.sum() == (theirs & is_listed).sum()
    # After a replan, the whole queue of an earlier plan would look like this one cut short.
    return not was_cut or queue.is_replanned


def _outcomes(table: Table, name: str, words: Labels) -> Floats:
    return read_labels(table, name, _with_notes(table, name, words))


def _classes(table: Table, name: str, scenario: Scenario) -> Ints | int:
    if scenario.classes is None:
        return NO_CLASS
    words = _with_notes(table, name, scenario.label_words)
    return read_classes(table, name, words, scenario.class_names)


def _with_notes(table: Table, name: str, words: Labels) -> Labels:
    """A note that the review is not finished, such as "pending", is no outcome."""
    listed = {word.casefold() for word in (*words.positive, *words.negative)}
    not_yet = [word for word in _not_yet(table, name) if word.casefold() not in listed]
    return words.model_copy(update={"unknown": (*words.unknown, *not_yet)})


def _done_flags(table: Table) -> Floats:
    """1 done, 0 not done, NaN not said."""
    cells = table.cells.copy(deep=False)
    texts = table.text("done")
    cells[table.find("done")] = texts.mask(texts.isin(_not_yet(table, "done")), "0")
    return replace(table, cells=cells).flags("done")


def _not_yet(table: Table, name: str) -> list[str]:
    return [
        word
        for word in pc.unique(table.arrow_text(name)).to_pylist()
        if word.casefold() not in BLANKS
        and (
            usual_meaning(word) == "unknown"
            or _NOT_YET.fullmatch(word.casefold().replace("_", " "))
        )
    ]


def load_outcomes(
    source: OutcomeSource, scenario: Scenario, *, proved: bool = False
) -> Loaded[ReportedOutcomes]:
    """A file may hold both verdicts and labels. `proved` asks for the labels."""
    source = in_memory(source)
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=[scenario.columns.id, "outcome"])
    table = _read(source, scenario)
    label = scenario.columns.label
    if proved:
        label = label if table.find(label) or not table.find("outcome") else "outcome"
    elif _has_outcome(table).any() or not table.find(label):
        label = "outcome"
    table.require(label, "what each case turned out to be: 1, 0 or blank")
    dates = read_label_dates(table, scenario.columns.label_date)
    escalated = escalated_rows(table, _id_column(table, scenario), scenario)
    if escalated.any():  # Such a row holds no verdict.
        cells = table.cells.copy(deep=False)
        cells[table.find(label)] = table.text(label).mask(escalated, "")
        table = replace(table, cells=cells, file_digest=table.digest)
    rows = pd.DataFrame(
        {
            "id": _ids(table, _id_column(table, scenario)),
            "class": _classes(table, label, scenario),
            "label": _outcomes(table, label, scenario.label_words),
            "analyst": table.names("analyst") if table.find("analyst") else "",
            "done": _done_flags(table) if table.find("done") else np.nan,
            "minutes": _minutes(table),
            "label_date": np.datetime64("NaT", "s") if dates is None else dates.astype("M8[s]"),
            "escalated": escalated,
            "loss": read_losses(table, scenario) if proved else np.nan,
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
        f"{table.source} starts with {quoted(first)}, which is neither the header {quoted(column)} "
        f"nor among the day's cases in {cases.source}. Correct or remove it."
    )


def _read(source: Any, scenario: Scenario) -> Table:
    """A scenario's decimal mark and sheet are its case files'. A queue of ours has its own."""
    source = in_memory(source)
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


def _ids(table: Table, column: str) -> pd.Series:
    return pd.Series(pd.array(table.ids(column), dtype="str"), table.cells.index)


def _listing(
    table: Table, scenario: Scenario, cases: Cases, roster: Roster, may_repeat: bool = False
) -> Listing:
    column = _id_column(table, scenario)
    ids = _ids(table, column)
    positions = cases.ids.get_indexer(ids)
    table.refuse(
        positions < 0,
        column,
        f"is not among the day's cases in {cases.source}. Correct or remove it.",
    )
    repeated = ids.duplicated().to_numpy() & (not may_repeat)
    table.refuse(repeated, column, "is listed twice. Keep one row for each case.")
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


def read_losses(table: Table, scenario: Scenario) -> Floats:
    """A `loss` that the scenario reads is known when a case arrives, so it is not what was lost."""
    if not table.find("loss") or "loss" in (name_key(each.name) for each in scenario.needs()):
        return np.full(len(table), np.nan)
    losses = table.numbers("loss")
    table.refuse(losses < 0, "loss", "is negative. Give the money lost, as 0 or more.")
    return losses


def _minutes(table: Table) -> Floats:
    if not table.find("minutes"):
        return np.full(len(table), np.nan)
    minutes = table.numbers("minutes")
    table.refuse(minutes < 0, "minutes", "is negative. Give the time taken, or leave it blank.")
    return minutes
