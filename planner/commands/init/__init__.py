"""Draft a scenario from a case file's own columns."""

from typing import TYPE_CHECKING

from planner.commands import options
from planner.commands.declaration import Job, command
from planner.core.errors import InputError, parameter

if TYPE_CHECKING:
    from planner.commands.init.result import InitResult

JOB = Job.START

_TAKEN_OVER = ("name", "currency", "columns", "input", "labels", "lower_is_riskier")


@command
def init(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
) -> "InitResult":
    """Draft a commented scenario from this file's columns.

    The draft runs as written, with the command that it names. Of `scenario` and `overrides`, it
    takes over the name, the currency and how the file is read.
    """
    from planner.commands.init.study import draft_scenario
    from planner.files.scenario_file import load_scenario

    settings = load_scenario(scenario, overrides)
    if unused := [key for key in overrides or () if key.split(".")[0] not in _TAKEN_OVER]:
        raise InputError(
            f"{parameter('overrides', {unused[0]: ...})}: init takes only "
            f"{', '.join(_TAKEN_OVER)}. Edit the draft instead."
        )
    return draft_scenario(cases, settings)
