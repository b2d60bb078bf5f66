"""What a plan's folder holds beyond its results, so that it stands without its input files."""

import datetime
import hashlib
import json
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from planner.calibration import Calibration
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.findings import Summary
from planner.core.scenario import Scenario
from planner.core.version import FORMAT_VERSION
from planner.files.case_file import Loaded, load_cases
from planner.files.folder import SUMMARY, Content, file_digest
from planner.files.header import name_key
from planner.files.scenario_file import load_scenario
from planner.studies.day import Day
from planner.studies.outlook import recent_arrivals
from planner.studies.plan.saved import SavedRun, state_of

RunFolder = str | PathLike[str]

_CASES, _STATE, _ARRIVALS = "cases.parquet", "state.parquet", "arrivals.parquet"
_REMEDY = "Restore it from a copy, or plan the day again."


def run_files(day: Day, evaluation: Evaluation) -> dict[str, Content]:
    files: dict[str, Content] = {_CASES: _in_file_order(day.cases), _STATE: state_of(evaluation)}
    if day.calibration is not None:
        files["calibration.json"] = day.calibration.to_dict()
    if day.scenario.backlog and day.earlier is not None:
        files[_ARRIVALS] = _in_file_order(recent_arrivals(day.earlier))
    return files


def load_run(path: RunFolder) -> Loaded[SavedRun]:
    """With the hash of its summary, which in turn holds the hash of each of its files."""
    folder = Path(path)
    summary, digest = _summary(folder)
    try:
        scenario = load_scenario(summary["scenario"])
        day = Day(
            load_cases(_intact(folder / _CASES, summary), scenario).data,
            scenario,
            date=summary["date"] and datetime.date.fromisoformat(summary["date"]),
            absent=tuple(summary["absent"]),
            calibration=summary["calibration"] and Calibration.from_dict(summary["calibration"]),
        )
        if _ARRIVALS in summary["files"]:
            earlier = load_cases(_intact(folder / _ARRIVALS, summary), scenario).data
            day = replace(day, earlier=earlier)
        run = SavedRun(str(path), day, summary, pd.read_parquet(_intact(folder / _STATE, summary)))
        run.check()
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder / SUMMARY} is damaged ({error!r}). {_REMEDY}") from None
    return Loaded(run, digest)


def reread(cases: Cases, scenario: Scenario) -> Cases:
    """For another scenario, which may use other columns."""
    return replace(load_cases(_in_file_order(cases), scenario).data, source=cases.source)


def check_new(arrivals: Cases, earlier: Cases) -> None:
    if len(repeated := np.flatnonzero(arrivals.ids.isin(earlier.ids))):
        more = f" So are {len(repeated) - 1:,} more." if len(repeated) > 1 else ""
        raise InputError(
            f"{arrivals.locate(int(repeated[0]))}: this case is already in the earlier run.{more} "
            "Give only the cases that are new."
        )


def with_arrivals(earlier: Cases, arrivals: Cases) -> Cases:
    """One set of cases, though the two files may spell a header differently."""
    spelling = {name_key(name): name for name in earlier.cells.columns}
    cells = arrivals.cells.rename(columns=lambda name: spelling.get(name_key(name), name))
    return Cases.joined([earlier, replace(arrivals, cells=cells)])


def _in_file_order(cases: Cases) -> pd.DataFrame:
    return cases.cells.take(np.sort(cases.positions))


def _summary(folder: Path) -> tuple[Summary, str]:
    try:
        stored = (folder / SUMMARY).read_bytes()
        summary = json.loads(stored)
        version, command = summary["format_version"], summary["command"]
        is_newer = version > FORMAT_VERSION
    except OSError as error:
        raise InputError(
            f"{folder} is not a run folder: its {SUMMARY} cannot be read ({error.strerror}). "
            "Name the folder that `planner plan -o` wrote."
        ) from None
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{folder / SUMMARY} is damaged ({error!r}). {_REMEDY}") from None
    if is_newer:
        raise InputError(
            f"{folder} is in format {version}, which is newer than the format {FORMAT_VERSION} "
            "that this version reads. Upgrade queue-planner."
        )
    if command not in ("plan", "replan"):
        raise InputError(
            f"{folder} was written by `{command}`. Name a folder of `plan` or `replan`."
        )
    return summary, hashlib.sha256(stored).hexdigest()


def _intact(file: Path, summary: Summary) -> Path:
    if not file.is_file() or file_digest(file) != summary["files"][file.name]:
        raise InputError(f"{file.parent} is damaged: {file.name} is missing or changed. {_REMEDY}")
    return file
