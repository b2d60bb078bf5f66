"""Some days' runs, set against what their cases turned out to be."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY
from planner.core.errors import InputError, suggest
from planner.core.evaluation import Evaluation
from planner.core.problem import Done
from planner.core.work import Outcomes
from planner.policies.simple import SimplePolicies
from planner.studies.plan.saved import SavedRun


@dataclass(frozen=True)
class Ledger:
    runs: Sequence[SavedRun]
    """One a day, in order."""
    reports: pd.DataFrame
    """The outcomes, one row an id."""

    @classmethod
    def of(cls, runs: Sequence[SavedRun], outcomes: Sequence[Outcomes]) -> Self:
        return cls(_latest_of_each_day(runs), _merged(outcomes))

    @property
    def labels(self) -> pd.Series:
        return self.reports["label"]

    @property
    def unmatched(self) -> int:
        """Outcomes of cases that are in none of the runs."""
        return int((~self.reports.index.isin(self.rows["id"])).sum())

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One for each case on each day that it was open."""
        rows = pd.concat(map(self._day, range(len(self.runs))), ignore_index=True)
        if len(self.reports) and not self.reports.index.isin(rows["id"]).any():
            first = self.reports.iloc[0]
            raise InputError(
                f"{first['source']}, row {first['row']}: neither {first.name!r} nor any other id "
                "in the outcomes is a case of these runs. Check the file and the folders."
            )
        return rows

    def history(self) -> pd.DataFrame:
        """Every case once, as `--history` takes it. An unknown outcome is a blank label."""
        frames = []
        for position, rows in self.rows[self.rows["last"]].groupby("run"):
            day = self.runs[position].day
            cases, columns = day.cases, day.scenario.columns
            if all(run.day.date for run in self.runs):
                cases = cases.dated(day.date, columns.date)
            frame = cases.take(rows["case"].to_numpy()).own_cells
            frame[columns.label] = rows["label"].astype("Int8").array
            frame["inclusion_probability"] = rows["inclusion"].array
            frames.append(frame)
        return pd.concat(frames or [pd.DataFrame()], ignore_index=True)

    def rivals(self) -> dict[str, pd.DataFrame]:
        """What each threshold in use would have acted on, by id, under each day's capacity."""
        acted: dict[str, list[pd.DataFrame]] = {}
        for run in self.runs:
            problem = replace(run.evaluation.problem, done=Done(), waiting_value=None)
            policies, ids = SimplePolicies(problem), problem.cases.ids
            for name, threshold in policies.thresholds.items():
                days = acted.setdefault(name, [])
                closed = ids.isin(pd.concat(days).index) if days else np.zeros(len(ids), dtype=bool)
                rival = policies.threshold(threshold, closed)
                chosen = (rival.plan.actions > 0) & ~closed
                days.append(pd.DataFrame(_payoffs(rival), index=ids)[chosen])
        return {
            name: pd.concat(days) for name, days in acted.items() if len(days) == len(self.runs)
        }

    def _day(self, position: int) -> pd.DataFrame:
        run = self.runs[position]
        planned, problem = run.evaluation, run.evaluation.problem
        ids, plan = problem.cases.ids, planned.plan
        reports = self.reports.reindex(ids)
        label, said_done = reports["label"].to_numpy(), reports["done"].to_numpy()
        last = np.ones(len(ids), dtype=bool)
        for later in self.runs[position + 1 :]:
            last &= ~ids.isin(later.day.cases.ids)
        was_done = np.isin(np.arange(len(ids)), problem.done.cases)
        last |= was_done & ~last  # A finished review is not undone by the case being listed again.

        # A queue that names an analyst but has no outcome does not say that they did the review.
        named = self._named_analysts(run, reports)
        reported = last & (named != NOBODY) & (~np.isnan(label) | (said_done == 1)) & ~was_done
        analyst_of = np.where(reported, named, plan.analyst_of)
        reviewed = was_done | ((analyst_of != NOBODY) & last & (said_done != 0))
        actual = replace(plan, analyst_of=analyst_of, blocked=plan.blocked & ~reviewed)
        done = reviewed & (was_done | (said_done == 1) | ~np.isnan(label))
        acted = reviewed | (actual.blocked & last)
        can_wait = problem.aging is not None and problem.aging.days_left > 0
        left = last & ~acted
        return pd.DataFrame(
            {
                "run": position,
                "case": np.arange(len(ids)),
                "day": run.summary["date"] or f"day {position + 1}",
                "id": ids,
                "last": last,
                "analyst": np.array([*problem.team.roster.names, ""])[analyst_of],
                "probability": problem.probability,
                "label": label,
                "acted": acted,
                **_payoffs(Evaluation(problem, actual)),
                "planned": plan.is_reviewed,
                "planned_saving": planned.expected_savings,
                "done": done,
                "unfinished": plan.is_reviewed & ~reviewed,
                "unknown": acted & np.isnan(label),
                "blocked": actual.blocked & last,
                "expired": left & (problem.aging is not None) & np.logical_not(can_wait),
                "still_open": left & can_wait & (position == len(self.runs) - 1),
                "positives_caught": acted & (label == 1),
                "missed": left & (label == 1),
                "inclusion": _inclusion(run, ~np.isnan(label)),
            }
        )

    def _named_analysts(self, run: SavedRun, reports: pd.DataFrame) -> np.ndarray:
        roster = run.day.roster
        names = reports["analyst"].fillna("")
        said = np.flatnonzero(names != "")
        analysts = np.full(len(names), NOBODY)
        analysts[said] = roster.positions(names.iloc[said]) if roster.is_named else 0
        known = {name.casefold() for each in self.runs for name in each.day.roster.names}
        for report in reports.iloc[said[analysts[said] == NOBODY]].itertuples():
            if report.analyst.casefold() not in known:
                raise InputError(
                    f"{report.source}, row {report.row:.0f}, column 'analyst': {report.analyst!r} "
                    f"is not an analyst of these runs. {suggest(report.analyst, roster.names)}"
                )
        return analysts


def _payoffs(evaluation: Evaluation) -> dict[str, np.ndarray]:
    count = len(evaluation.problem)
    return {
        "if_positive": evaluation.savings(np.ones(count)),
        "if_negative": evaluation.savings(np.zeros(count)),
    }


def _inclusion(run: SavedRun, is_known: np.ndarray) -> np.ndarray:
    """Each case's chance of having been labelled. A label that no draw explains gets no weight."""
    sample = run.evaluation.plan.sample
    if sample is None or is_known[sample.inclusion > 0].all():
        return (is_known | run.evaluation.plan.is_reviewed).astype(float)
    by_other_means = is_known & (sample.inclusion < 1) & ~sample.drawn
    return np.where(by_other_means, 0.0, sample.inclusion)


def _latest_of_each_day(runs: Sequence[SavedRun]) -> list[SavedRun]:
    """A replan stands in for the runs that it came from."""
    latest: dict[tuple[str, datetime.date | None], SavedRun] = {}
    for run in runs:
        key = run.first_run, run.day.date
        rival = latest.setdefault(key, run)
        if run.revision > rival.revision:
            latest[key] = run
        elif run.revision == rival.revision and not run.state.equals(rival.state):
            raise InputError(
                f"{rival.source} and {run.source} are two plans for the same day's cases. "
                "Name only the one that was worked."
            )
    return sorted(latest.values(), key=lambda run: run.day.date or datetime.date.min)


def _merged(outcomes: Sequence[Outcomes]) -> pd.DataFrame:
    """A case may be in several files, as when it was queued again. A known outcome comes first."""
    rows = pd.concat([each.rows for each in outcomes], ignore_index=True)
    known = rows.dropna(subset="label").drop_duplicates(["id", "label"])
    if len(clashes := known[known["id"].duplicated()]):
        clash = clashes.iloc[0]
        raise InputError(
            f"{clash['source']}, row {clash['row']}: the outcome of {clash['id']!r} differs from "
            "the one given earlier. Correct one of them."
        )
    best_last = rows.iloc[np.argsort(rows["label"].notna().to_numpy(), kind="stable")]
    return best_last.drop_duplicates("id", keep="last").set_index("id")
