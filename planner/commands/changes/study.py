"""Set each run against the one before it."""

import datetime
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from planner.calibration import Calibrator
from planner.commands.changes.result import Change, ChangesResult
from planner.commands.loading import with_policy_columns
from planner.commands.plan.timed import plan_timed
from planner.core.errors import InputError, quoted
from planner.core.evaluation import Evaluation
from planner.core.scenario.differences import differences
from planner.files.folder import json_bytes
from planner.files.joining import reread
from planner.policies.audit import under_audit
from planner.policies.choice import chosen_policy
from planner.replay.day import Day
from planner.report.words import as_written, count
from planner.runs.saved import SavedRun
from planner.solver.model import Settings

_SCHEDULE = "the experiment's schedule"
_LONG_AGO = datetime.datetime.min.replace(tzinfo=datetime.UTC)


def change_log(named: Sequence[SavedRun], settings: Settings) -> ChangesResult:
    runs = sorted({run.digest: run for run in named}.values(), key=_order)
    entries, warnings = [], []
    for earlier, run in pairwise(runs):
        if not (changed := dict(_changed(earlier, run))):
            continue
        try:
            effect = _effect(earlier, run, settings, "policy" in changed)
        except InputError as error:
            effect = {}
            warnings.append(f"No effect is given for {run.source}. {error.problems[0]}")
        stamp = run.stamp
        for path, (before, after) in changed.items():
            by = stamp.author, stamp.note
            if path == "policy" and _is_by_schedule(earlier, run):
                by = _SCHEDULE, f"The experiment {'began' if run.arms else 'ended'}."
            made = *by, stamp.created_at, run.day.date, run.source
            entries.append(Change(path, _text(before), _text(after), *made, **effect))
    return ChangesResult(
        scenario=runs[-1].day.scenario, runs=len(runs), entries=entries, warnings=warnings
    )


def _order(run: SavedRun) -> tuple[datetime.date, datetime.datetime, int]:
    """A run with no time of making comes first, and a replan after its plan."""
    return run.day.date or datetime.date.min, run.stamp.created_at or _LONG_AGO, len(run.replaces)


def _changed(earlier: SavedRun, run: SavedRun) -> Iterator[tuple[str, Sequence[Any]]]:
    """Following an experiment's schedule changes no setting."""
    yield from differences([earlier.day.scenario, run.day.scenario]).items()
    others: dict[str, list[Any]] = {
        "policy": [" or ".join(each.arms) or each.policy for each in (earlier, run)],
        "absent": [sorted(each.day.absent) or None for each in (earlier, run)],
        "calibration": [described(each.day.calibration) for each in (earlier, run)],
    }
    yield from ((path, pair) for path, pair in others.items() if pair[0] != pair[1])


def _is_by_schedule(earlier: SavedRun, run: SavedRun) -> bool:
    """Whether the policy changed only because an experiment's first or last day had come."""
    is_same = earlier.day.scenario.experiment == run.day.scenario.experiment
    return is_same and bool(run.arms or (run.is_optimal and run.policy in earlier.arms))


def described(calibration: Calibrator | None) -> str | None:
    """In a few words, with a fingerprint that differs wherever the stored fit does."""
    if calibration is None:
        return None
    fingerprint = hashlib.sha256(json_bytes(calibration.to_dict())).hexdigest()[:8]
    return f"{calibration.method} on {count(calibration.cases, 'case')} ({fingerprint})"


def _text(value: Any) -> str | None:
    """Numbers have no separators, so that a program can read them back."""
    if isinstance(value, list):
        return ", ".join(str(_text(item)) for item in value)
    if type(value) in (int, float):
        return str(value).removesuffix(".0")
    return None if value is None else as_written(value)


def _effect(
    earlier: SavedRun, run: SavedRun, settings: Settings, is_new_policy: bool
) -> dict[str, Any]:
    day, then = run.day, earlier.day
    without = replace(
        day,
        scenario=then.scenario,
        absent=then.absent,
        calibration=then.calibration,
        cases=reread(day.cases, then.scenario),
        earlier=None if day.earlier is None else reread(day.earlier, then.scenario),
    )
    before = _planned(without, earlier if is_new_policy else run, settings)
    after = _planned(day, run, settings)
    old, new = _queue(before), _queue(after)
    kept = old.index.intersection(new.index)
    return {
        "added": len(new) - len(kept),
        "dropped": len(old) - len(kept),
        "moved": int((old[kept] != new[kept]).sum()),
        "saving_before": before.expected_saving,
        "saving_after": after.expected_saving,
        "saving_change": after.expected_saving - before.expected_saving,
    }


def _planned(day: Day, like: SavedRun, settings: Settings) -> Evaluation:
    """Afresh, by that run's policy, so that done work and kept queues do not pass for an effect."""
    if like.policy_in_code and like.chosen is None:
        raise InputError(
            f"The policy {quoted(like.policy)} is code, which a saved run does not hold."
        )
    chosen = like.chosen or chosen_policy(like.policy, day.scenario, settings)
    day = with_policy_columns(day, chosen)
    if day.scenario.deadline:
        return plan_timed(day, settings, arm=chosen).evaluation
    return under_audit(day.with_outlook(day.as_given()))(chosen.policy)


def _queue(made: Evaluation) -> pd.Series:
    """The analyst of each id that is reviewed."""
    problem = made.problem
    return pd.Series(np.array(problem.analysts)[made.analysts], problem.cases.ids[made.reviewed])
