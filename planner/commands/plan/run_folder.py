"""What a plan's folder holds beyond its results, so that it stands without its input files."""

import datetime
import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ValidationError

from planner.calibration import Calibrator
from planner.commands.arguments import as_path
from planner.commands.options import RunSource
from planner.commands.plan.saved import SavedRun, state_of
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.summary import Summary
from planner.core.version import FORMAT_VERSION
from planner.files.case_file import Loaded, load_stored
from planner.files.folder import HASHES, SUMMARY, Content, file_digest, stored_hashes
from planner.files.id_column import stored_cells
from planner.files.scenario_file import load_scenario
from planner.files.staging import recover
from planner.intake.seen import Seen, records
from planner.policies.outlook import recent_arrivals
from planner.replay.day import Day

RunFolder = str | PathLike[str]

_CASES, _STATE = "cases.parquet", "state.parquet"
_ARRIVALS, _HANDED_OVER = "arrivals.parquet", "handed_over.parquet"
_ANSWERS = "probabilities.parquet"
_SEEN, _SEEN_SINCE = "seen.parquet", "seen.json"


class _Limit(BaseModel):
    name: str
    kind: str
    upper: float | None
    price: float | None


class _Stored(BaseModel):
    """The part of a summary that later commands read. They ignore the rest."""

    scenario: dict[str, Any]
    date: datetime.date | None
    absent: tuple[str, ...]
    calibration: dict[str, Any] | None
    expected_saving: float
    limits: list[_Limit]
    inputs: dict[str, str]
    replaces: list[str] = []


def run_files(
    day: Day, evaluation: Evaluation, handed_over: pd.Series | None = None
) -> dict[str, Content]:
    files: dict[str, Content] = {_CASES: stored_cells(day.cases), _STATE: state_of(evaluation)}
    files[_SEEN] = day.seen.table.reset_index()
    if day.seen.since is not None:
        files[_SEEN_SINCE] = {"since": day.seen.since.isoformat()}
    if day.calibration is not None:
        files["calibration.json"] = day.calibration.to_dict()
        asked = [day.cases]
        if day.scenario.backlog and day.earlier is not None:
            asked.append(recent_arrivals(day.earlier))
        if (answers := day.calibration.answers(*asked)) is not None:
            files[_ANSWERS] = answers
    if day.scenario.backlog and day.earlier is not None:
        files[_ARRIVALS] = stored_cells(recent_arrivals(day.earlier))
    if handed_over is not None:
        files[_HANDED_OVER] = pd.DataFrame({"id": handed_over.index, "analyst": handed_over.array})
    return files


def saved_run(source: RunSource, name: str) -> SavedRun:
    """From a folder or a result. `name` is the parameter that gave it."""
    return load_run(as_path(source, name)).data


def load_run(path: RunFolder) -> Loaded[SavedRun]:
    """Nothing is solved again, and the decisions must give the saving that the summary states."""
    folder = Path(path).expanduser()
    recover(folder)
    summary, digest = _summary(folder)
    with _refusing_damage(folder):
        stored = _Stored.model_validate_json(json.dumps(summary), strict=True)
        hashes = _hashes(folder)
        state = pd.read_parquet(_intact(folder / _STATE, hashes))
        handed_over = None
        if _HANDED_OVER in hashes:
            listed = pd.read_parquet(_intact(folder / _HANDED_OVER, hashes))
            handed_over = listed.set_index("id")["analyst"].replace("", None)
        day = _day(folder, stored, hashes)
        seen = _seen(folder, hashes) if _SEEN in hashes else _inferred(day, stored, handed_over)
        day = replace(day, seen=seen)
        run = SavedRun(str(path), digest, day, summary, state, handed_over)
        scale = abs(run.evaluation.expected_savings).sum()
        if not math.isclose(
            run.evaluation.expected_saving, stored.expected_saving, abs_tol=1e-9 * scale
        ):
            raise InputError(f"its decisions do not give the saving that {SUMMARY} states.")
    return Loaded(run, digest)


def _day(folder: Path, stored: _Stored, hashes: dict[str, str]) -> Day:
    scenario, earlier = load_scenario(stored.scenario), None
    if _ARRIVALS in hashes:
        earlier = load_stored(_intact(folder / _ARRIVALS, hashes), scenario)
    cases = load_stored(_intact(folder / _CASES, hashes), scenario)
    calibration = answers = None
    if _ANSWERS in hashes:
        answers = pd.read_parquet(_intact(folder / _ANSWERS, hashes))
    if stored.calibration is not None:
        calibration = Calibrator.from_dict(stored.calibration, scenario, answers)
    return Day(cases, scenario, stored.date, stored.absent, calibration, earlier)


def _seen(folder: Path, hashes: dict[str, str]) -> Seen:
    table, since = pd.read_parquet(_intact(folder / _SEEN, hashes)).set_index("id"), None
    if _SEEN_SINCE in hashes:
        written = json.loads(_intact(folder / _SEEN_SINCE, hashes).read_bytes())
        since = datetime.date.fromisoformat(written["since"])
    return Seen(table, since)


def _inferred(day: Day, stored: _Stored, handed_over: pd.Series | None) -> Seen:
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
    with _refusing_damage(folder):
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
def _refusing_damage(folder: Path) -> Iterator[None]:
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
