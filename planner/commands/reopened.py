"""A saved run, back as the result that it was saved from."""

from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import create_model

from planner.commands.arguments import as_path
from planner.commands.plan.result import Folder, PlanResult
from planner.commands.plan.run_folder import open_folder, refusing_damage
from planner.commands.replan.result import ReplanResult
from planner.core.sources import PathSource
from planner.core.summary import Summary
from planner.files.escape import unescape
from planner.files.folder import file_digest, stored_hashes
from planner.files.parsing.cells import to_arrow


def load_run(folder: PathSource) -> PlanResult:
    """Open a saved plan or replan. Nothing is solved again.

    Args:
        folder: Where `save`, or the command line, wrote it.

    Returns:
        Its result, with its tables. That of a replan is a `ReplanResult`.
    """
    path = as_path(folder, "folder")
    run, summary = open_folder(path)
    known: dict[str, Any] = {
        "scenario": run.day.scenario,
        "calibration": run.day.calibration,
        "day": run.day,
        "evaluation": run.evaluation,
        "handed_over": run.handed_over,
        "folder": Folder(run, summary),
    }
    kind = ReplanResult if summary["command"] == "replan" else PlanResult
    with refusing_damage(path):
        if kind is ReplanResult:
            known["changes"] = _changes(path.expanduser() / "changes.csv")
        return kind(**_figures(kind, summary, known), **known)


def _figures(kind: type[PlanResult], summary: Summary, known: dict[str, Any]) -> dict[str, Any]:
    """The other fields, checked against their types. Those that an older run lacks are left out."""
    wanted: dict[str, Any] = {}
    names = {}
    for field in fields(kind):
        key = field.metadata.get("key", field.name)
        is_required = field.default is MISSING and field.default_factory is MISSING
        is_stored = field.name not in known and not field.metadata.get("hidden")
        if is_stored and (is_required or key in summary):
            wanted[key], names[key] = (field.type, ...), field.name
    checked = create_model("Figures", **wanted).model_validate(summary)
    return {names[key]: value for key, value in checked}


def _changes(file: Path) -> pd.DataFrame | None:
    """Only this file has them, and it is the user's to edit or delete."""
    if not file.is_file() or file_digest(file) != stored_hashes(file.parent).get(file.name):
        return None
    cells = pd.read_csv(file, dtype="str", keep_default_na=False, na_values=[""])
    return pd.DataFrame(
        {name: pd.array(unescape(to_arrow(column)), dtype="str") for name, column in cells.items()}
    )
