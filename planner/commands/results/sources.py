"""From the folders and files that were named, one run a day and one report a case."""

import datetime
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from planner.commands.plan.saved import SavedRun
from planner.core.errors import InputError, suggest
from planner.core.reported import ReportedOutcomes


def worked_runs(named: Sequence[SavedRun]) -> list[SavedRun]:
    """In order of date. A replan stands in for the runs that it came from."""
    replaced = {digest for run in named for digest in run.lineage[:-1]}
    distinct = {run.digest: run for run in named if run.digest not in replaced}
    runs = sorted(distinct.values(), key=lambda run: run.day.date or datetime.date.min)
    for first, second in combinations(runs, 2):
        _check_compatible(first, second)
    return runs


def _check_compatible(first: SavedRun, second: SavedRun) -> None:
    both = f"{first.source} and {second.source}"
    if first.day.scenario.currency != second.day.scenario.currency:
        raise InputError(f"{both} count in different currencies. Take them one at a time.")
    one, other = first.day.cases, second.day.cases
    positions = other.ids.get_indexer(one.ids)
    if not len(shared := np.flatnonzero(positions >= 0)):
        return
    if first.day.date == second.day.date:
        raise InputError(
            f"{both} are two plans for the same day's cases. Name only the one that was worked."
        )
    if one.dates is not None and other.dates is not None:
        for case in shared[one.dates[shared] != other.dates[positions[shared]]]:
            raise InputError(
                f"{both} use the id {one.ids[case]!r} for cases of different dates, so an outcome "
                "could be either's. Take them one at a time."
            )


def merged_reports(outcomes: Sequence[ReportedOutcomes], runs: Sequence[SavedRun]) -> pd.DataFrame:
    """One row an id. A case may be in several files, as when it was queued again."""
    rows = pd.concat([each.rows for each in outcomes], ignore_index=True)
    _check_labels(rows)
    ours = np.any([rows["id"].isin(run.day.cases.ids) for run in runs], axis=0)
    if len(rows) and not ours.any():
        first = rows.iloc[0]
        raise InputError(
            f"{_place(first)}: neither {first['id']!r} nor any other id in the outcomes is a case "
            "of these runs. Check the file and the folders."
        )
    _check_analysts(rows[ours], runs)
    # A queue names an analyst on every row. Only an outcome shows that they made the review.
    has_outcome = rows["label"].notna() & (rows["analyst"] != "")
    rows["done"] = rows["done"].mask(rows["done"].isna() & has_outcome, 1.0)
    rows["analyst"] = rows["analyst"].where((rows["done"] == 1) & (rows["analyst"] != ""))
    reports = rows.groupby("id").agg({"label": "max", "done": "max", "analyst": "last"})
    return reports.assign(matched=reports.index.isin(rows.loc[ours, "id"]))


def _check_labels(rows: pd.DataFrame) -> None:
    known = rows.dropna(subset="label").drop_duplicates(["id", "label"])
    for _, clash in known[known["id"].duplicated()].iterrows():
        earlier = known[known["id"] == clash["id"]].iloc[0]
        raise InputError(
            f"{_place(clash)}: the outcome of {clash['id']!r} differs from that in "
            f"{_place(earlier)}. Correct one of them."
        )


def _check_analysts(rows: pd.DataFrame, runs: Sequence[SavedRun]) -> None:
    if not all(run.day.roster.is_named for run in runs):
        return
    names = dict.fromkeys(name for run in runs for name in run.day.roster.names)
    known = {"", *map(str.casefold, names)}
    for _, row in rows.drop_duplicates("analyst").iterrows():
        if row["analyst"].casefold() not in known:
            raise InputError(
                f"{_place(row)}, column 'analyst': {row['analyst']!r} is not an analyst of these "
                f"runs. {suggest(row['analyst'], names)}"
            )


def _place(row: pd.Series) -> str:
    return f"{row['source']}, row {row['row']}"
