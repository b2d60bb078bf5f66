"""Open the folder of a run, which stands without its input files."""

import datetime
import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import AwareDatetime, BaseModel, ValidationError

from planner.calibration import Calibrator
from planner.commands.arguments import as_path
from planner.commands.options import RunSource
from planner.commands.plan.result import PlanResult
from planner.commands.result import Result
from planner.core.authorship import Stamp
from planner.core.errors import InputError, parameter
from planner.core.escalation import Escalations
from planner.core.summary import Summary
from planner.core.version import FORMAT_VERSION
from planner.files.case_file import load_stored
from planner.files.folder import HASHES, SUMMARY, file_digest, stored_hashes
from planner.files.scenario_file import load_scenario
from planner.files.staging import recover
from planner.intake.seen import Seen, records
from planner.policies.choice import OPTIMAL
from planner.replay.day import Day, Spent
from planner.runs.loads import LimitUse
from planner.runs.saved import (
    ANSWERS,
    ARRIVALS,
    CASES,
    CLOCK,
    ESCALATIONS,
    HANDED_OVER,
    SEEN,
    SEEN_SINCE,
    STATE,
    SavedRun,
)


class _StoredRun(BaseModel):
    """The part of a summary that later commands read. They ignore the rest."""

    scenario: dict[str, Any]
    date: datetime.date | None
    absent: tuple[str, ...]
    calibration: dict[str, Any] | None
    expected_saving: float
    limits: list[LimitUse]
    inputs: dict[str, str]
    replaces: list[str] = []
    policy: str = OPTIMAL
    policy_in_code: bool = False
    created_at: AwareDatetime | None = None
    author: str | None = None
    note: str | None = None


def open_folder(path: Path) -> tuple[SavedRun, Summary]:
    """Nothing is solved again, and the decisions must give the saving that the summary states."""
    folder = path.expanduser()
    recover(folder)
    summary, digest = _summary(folder)
    with refusing_damage(folder):
        stored = _StoredRun.model_validate_json(json.dumps(summary), strict=True)
        hashes = _hashes(folder)
        handed_over = None
        if HANDED_OVER in hashes:
            listed = pd.read_parquet(_intact(folder / HANDED_OVER, hashes))
            handed_over = listed.set_index("id")["analyst"].replace("", None)
        state = pd.read_parquet(_intact(folder / STATE, hashes))
        day = _day(folder, stored, hashes)
        seen = _seen(folder, hashes) if SEEN in hashes else _inferred(day, stored, handed_over)
        run = SavedRun(
            source=str(path),
            digest=digest,
            day=replace(day, seen=seen),
            state=state,
            limits=stored.limits,
            replaces=stored.replaces,
            carried_from=stored.inputs.get("carry"),
            policy=stored.policy,
            policy_in_code=stored.policy_in_code,
            handed_over=handed_over,
            stamp=Stamp(created_at=stored.created_at, author=stored.author, note=stored.note),
        )
        scale = abs(run.evaluation.expected_savings).sum()
        if not math.isclose(
            run.evaluation.expected_saving, stored.expected_saving, abs_tol=1e-9 * scale
        ):
            raise InputError(f"its decisions do not give the saving that {SUMMARY} states.")
    return run, summary


def saved_run(source: RunSource, name: str) -> SavedRun:
    """From a result or a folder. `name` is the parameter that gave it."""
    if isinstance(source, PlanResult):
        return source._saved
    if isinstance(source, Result):
        raise InputError(
            f"{parameter(name)}: this is a result of `{source.command}`. Give one of `plan` or "
            "`replan`, or its folder."
        )
    return open_folder(as_path(source, name))[0]


def _day(folder: Path, stored: _StoredRun, hashes: dict[str, str]) -> Day:
    scenario, earlier = load_scenario(stored.scenario), None
    if ARRIVALS in hashes:
        earlier = load_stored(_intact(folder / ARRIVALS, hashes), scenario)
    cases = load_stored(_intact(folder / CASES, hashes), scenario)
    calibration = answers = None
    if ANSWERS in hashes:
        answers = pd.read_parquet(_intact(folder / ANSWERS, hashes))
    if stored.calibration is not None:
        calibration = Calibrator.from_dict(stored.calibration, scenario, answers)
    day = Day(cases, scenario, stored.date, stored.absent, calibration, earlier)
    if ESCALATIONS in hashes:
        steps = pd.read_parquet(_intact(folder / ESCALATIONS, hashes))
        day = replace(day, escalations=Escalations(steps))
    if CLOCK in hashes:
        clock = json.loads(_intact(folder / CLOCK, hashes).read_bytes())
        day = replace(day, now=clock["now"], spent=[Spent(**each) for each in clock["spent"]])
    return day


def _seen(folder: Path, hashes: dict[str, str]) -> Seen:
    table, since = pd.read_parquet(_intact(folder / SEEN, hashes)).set_index("id"), None
    if SEEN_SINCE in hashes:
        written = json.loads(_intact(folder / SEEN_SINCE, hashes).read_bytes())
        since = datetime.date.fromisoformat(written["since"])
    return Seen(table, since)


def _inferred(day: Day, stored: _StoredRun, handed_over: pd.Series | None) -> Seen:
    """What a folder that kept no list of ids still shows to have been seen."""
    ids, whole_days = day.cases.ids[:0], None
    if handed_over is not None:
        ids = ids.append(handed_over.index)
    if day.earlier is not None:
        ids = ids.append(day.earlier.ids)
    if "carry" not in stored.inputs:
        whole_days = day.cases.dates
    elif day.earlier is not None and day.calibration is None:
        whole_days = day.earlier.dates  # With no --history, these are the chain's own arrivals.
    since = day.date if whole_days is None or not len(whole_days) else whole_days.min().item()
    return Seen(records(ids.difference(day.cases.ids), settled=True), since)


def _summary(folder: Path) -> tuple[Summary, str]:
    try:
        stored = (folder / SUMMARY).read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(
            f"{folder} is not a run folder: its {SUMMARY} cannot be read "
            f"({getattr(error, 'strerror', error)}). Name the folder that `planner plan -o` wrote."
        ) from None
    with refusing_damage(folder):
        summary = json.loads(stored)
        is_newer = summary["format_version"] > FORMAT_VERSION
        command = None if is_newer else summary["command"]
    if is_newer:
        raise InputError(
            f"{folder} is in format {summary['format_version']}, which is newer than the format "
            f"{FORMAT_VERSION} that this version reads. Upgrade queue-planner."
        )
    if command not in ("plan", "replan"):
        raise InputError(
            f"{folder} was written by `{command}`. Name a folder of `plan` or `replan`."
        )
    return summary, hashlib.sha256(stored).hexdigest()


def _hashes(folder: Path) -> dict[str, str]:
    try:
        return stored_hashes(folder)
    except (OSError, ValueError):
        raise InputError(f"{HASHES} is missing or changed.") from None


def _intact(file: Path, hashes: dict[str, str]) -> Path:
    if not file.is_file() or file_digest(file) != hashes.get(file.name):
        raise InputError(f"{file.name} is missing or changed.")
    return file


@contextmanager
def refusing_damage(folder: Path) -> Iterator[None]:
    """Whatever goes wrong in reading a run back, the folder is not as it was written."""
    try:
        yield
    except (LookupError, OSError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} is damaged: {_fault(error)} Restore it from a copy, or plan the day again."
        ) from None


def _fault(error: Exception) -> str:
    if isinstance(error, InputError):
        return error.problems[0]
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{SUMMARY}, {'.'.join(map(str, first['loc']))}: {first['msg']}."
    if isinstance(error, OSError):
        return f"a file cannot be read ({error.strerror or error})."
    return f"{SUMMARY} is cut short, or has been edited."
