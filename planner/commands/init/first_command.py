"""The command that gets a first answer out of a file and its draft."""

import shlex
from contextlib import suppress

from planner.calibration import HistoryWindow
from planner.commands.loading import load_day
from planner.commands.thresholds.question import load_sample
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.scenario_file import DRAFT_FILE
from planner.files.tables import Table


def first_command(table: Table, cases: Cases, draft: Scenario, path: str | None) -> str:
    """A plan of the latest day if one can be made, or else what needs no probabilities.

    Whether the labels are enough for a command is found by trying, so that no rule is kept twice.
    """
    file = "CASES"
    if path and path.isprintable():
        file = shlex.quote(f"./{path}" if path.startswith("-") else path)
    inputs = f"{file} -s {DRAFT_FILE}"
    last_day = str(cases.dates.max()) if len(cases.by_day) > 1 and cases.dates is not None else None
    plan = f"planner plan {inputs}" + (f" --date {last_day}" if last_day else "")
    if draft.probability is not None:
        return plan
    if last_day:
        with suppress(InputError):
            load_day(cases, draft, last_day, None, table, HistoryWindow())
            return f"{plan} --history {file}"
    with suppress(InputError):
        if (load_sample(table, draft, None).data.labels == 1).any():
            return f"planner thresholds {inputs}"
    return f"planner feasibility {inputs}"
