"""Each run's escalations: those it knew, those the next day was told, and those in the files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.reported import Listing
from planner.replay.day import Day
from planner.runs.escalated import with_escalated
from planner.runs.saved import SavedRun
from planner.runs.worked.period import Period


def days_with_escalations(period: Period, reported: pd.DataFrame) -> Iterator[Day | None]:
    """For each run. None throughout where nothing shows that the team reports escalations."""
    if not (len(reported) or any(len(run.day.escalations.steps) for run in period.runs)):
        yield from [None] * len(period.runs)
        return
    run_of = _run_of(period, reported)
    for position, run in enumerate(period.runs):
        parts = [reported[run_of == position]]
        if (later := period.successor(run)) is not None:
            parts.insert(0, later.day.escalations.steps.query("age == 1"))
        rows = pd.concat([part[["id", "analyst", "minutes"]] for part in parts])
        cases = run.day.cases.ids.get_indexer(rows["id"])
        analysts = run.day.roster.positions(rows["analyst"])
        listed = Listing(cases, np.ones_like(cases), analysts, rows["minutes"].to_numpy(float))
        nothing = listed.where(np.zeros(len(cases), dtype=bool))
        yield with_escalated(run, run.day, replace(nothing, escalated=listed.where(cases >= 0)))[0]


def _run_of(period: Period, rows: pd.DataFrame) -> Ints:
    """The last run that had each row's case queued for a junior, or else that had it at all."""
    best = np.zeros(len(rows), dtype=np.intp)
    for position, run in enumerate(period.runs):
        cases = run.day.cases.ids.get_indexer(rows["id"])
        claim = (cases >= 0) * (1 + _is_queued_for_junior(run, cases, rows["analyst"]))
        best = np.maximum(best, claim * len(period.runs) + position)
    return best % len(period.runs)


def _is_queued_for_junior(run: SavedRun, cases: Ints, names: pd.Series) -> Bools:
    roster = run.day.roster
    queued = np.append(run.evaluation.plan.analyst_of, NOBODY)[cases]
    escalates = np.array([*(shift.role.escalates is not None for shift in roster.shifts), False])
    return escalates[queued] & ((names == "").to_numpy() | (roster.positions(names) == queued))
