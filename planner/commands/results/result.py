"""What `results` finds."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

import pandas as pd

from planner.commands.result import LazyTable, Result
from planner.core.summary import HIDDEN, TABLE, frame, keyed
from planner.files.folder import Content
from planner.files.writers import with_decimal_mark
from planner.replay.experiment.findings import ExperimentFindings
from planner.replay.log import Log
from planner.replay.statement import Statement, Work


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ResultsResult(Result, Statement):
    """What was planned, finished and really saved over some days."""

    day_count: int = field(metadata=keyed("days"))
    as_of: datetime.date | None
    """The day of reporting. Labels that came later are left out."""
    wages: float | None
    """The `daily_cost` of everyone who worked. None where the scenario states none."""
    overturned: int
    """Done reviews whose verdict a label contradicts."""
    reports_favour_positives: bool
    """Whether the reviews that count as done were picked out by being positive. If so, `versus`
    supposes that the unreported ones were made too."""
    unmatched_outcomes: int
    """Ids in the outcomes or labels that are in neither the runs nor the earlier history."""
    unmatched_examples: Sequence[str]
    run_missing_before: Sequence[datetime.date]
    """The days that were carried from a run that was not given."""
    experiment: ExperimentFindings | None
    """None where no run was part of one."""
    log: Log = field(metadata=HIDDEN)
    """What happened to each case."""
    baselines: Mapping[str, Log] = field(metadata=HIDDEN)
    """What would have happened to each case under each threshold in use."""
    history: pd.DataFrame = field(metadata=TABLE)
    """Every case with its label, to calibrate or backtest on."""

    @LazyTable
    def days(self) -> pd.DataFrame:
        """`by_day`, as a table."""
        return frame(self.by_day)

    @LazyTable
    def analysts(self) -> pd.DataFrame:
        """`by_analyst`, as a table."""
        columns = ["analyst", *(each.name for each in fields(Work))]
        return frame(self.by_analyst).reindex(columns=columns)

    def _attachments(self) -> dict[str, Content]:
        return {"history.csv": with_decimal_mark(self.history, self.scenario.input.decimal)}
