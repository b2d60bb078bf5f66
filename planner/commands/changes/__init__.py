"""The change log: each setting that changed from run to run."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core import defaults

if TYPE_CHECKING:
    from planner.commands.changes.result import ChangesResult

JOB = Job.DAILY

Runs = Annotated[
    options.RunSource | Iterable[options.RunSource],
    Option("The runs' folders.", "RUN_DIR", many=True, in_python=options.A_RESULT),
]


@command
def changes(
    run_dirs: Runs, *, gap: options.Gap = defaults.GAP, time_limit: options.TimeLimit = None
) -> "ChangesResult":
    """Who changed which setting, when and why, and what did it do?

    Runs are taken in order of their day, and then of their making. Each day with a change is
    planned with the change and without it.
    """
    from planner.commands import arguments
    from planner.commands.changes.study import change_log
    from planner.commands.plan.run_folder import saved_run
    from planner.core.errors import InputError

    settings = arguments.solver_settings(gap, time_limit)
    if not (runs := [saved_run(run, "run_dirs") for run in arguments.listed(run_dirs)]):
        raise InputError("Name at least one run folder.")
    inputs = {f"run {number}": run.digest for number, run in enumerate(runs, start=1)}
    return change_log(runs, settings).read_from(inputs, rows=None)
