"""What `changes` finds."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from planner.commands.result import LazyTable, Result
from planner.core.summary import frame, keyed


@dataclass(frozen=True)
class Change:
    """One setting that differs from the run before.

    The effect is that of all the run's changes together: its whole day planned with them, against
    the same day planned without. It is None where the earlier settings cannot plan that day.
    """

    path: str
    """A dotted path of the scenario, or `policy`, `absent` or `calibration`."""
    before: str | None = field(metadata=keyed("from"))
    """None where it was not set."""
    after: str | None = field(metadata=keyed("to"))
    author: str | None
    note: str | None
    at: datetime.datetime | None
    """When the run was made."""
    day: datetime.date | None
    """The day that it planned."""
    run: str
    added: int | None = None
    """Reviews that the changes brought into the queue."""
    dropped: int | None = None
    """Reviews that they took out."""
    moved: int | None = None
    """Reviews that they gave to another analyst."""
    saving_before: float | None = None
    """The expected saving, as the earlier settings would have stated it."""
    saving_after: float | None = None
    saving_change: float | None = None
    """`saving_after` less `saving_before`. New costs move it even where no decision does."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ChangesResult(Result):
    """Each setting that changed over some runs."""

    runs: int
    entries: Sequence[Change] = field(metadata=keyed("changes"))
    """Oldest first."""

    @LazyTable
    def changes(self) -> pd.DataFrame:
        """`entries`, as a table."""
        counts = dict.fromkeys(["added", "dropped", "moved"], "Int64")
        return frame(self.entries, Change).astype(counts)
