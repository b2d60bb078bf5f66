"""Set the runs that were worked against what was reported and what proved true."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core.sources import DateLike, DoneSource, OutcomeSource, TableSource

if TYPE_CHECKING:
    from planner.commands.results.result import ResultsResult

JOB = Job.PROVE

_SHAPES = f"{options.A_TABLE} A mapping from ids to outcomes also serves, or a list of these."

Runs = Annotated[
    options.RunSource | Iterable[options.RunSource],
    Option("The days' folders.", "RUN_DIR", many=True, in_python=options.A_RESULT),
]
Outcomes = Annotated[
    OutcomeSource | Iterable[OutcomeSource] | None,
    Option("What analysts reported, such as a filled-in queue.", "FILE", True, _SHAPES),
]
Labels = Annotated[
    OutcomeSource | Iterable[OutcomeSource] | None,
    Option("What proved true, such as chargebacks. It wins over a verdict.", "FILE", True, _SHAPES),
]
Done = Annotated[
    DoneSource | None,
    Option(
        "The reviews that were made, or `all` if whole queues were worked.",
        "FILE|all",
        in_python="A table or a list of ids also serves.",
    ),
]
AsOf = Annotated[
    DateLike | None,
    Option("The day of reporting. By default, the latest of a run or a label.", "YYYY-MM-DD"),
]
Earlier = Annotated[
    TableSource | None,
    Option("An earlier history for history.csv to continue.", "FILE", in_python=options.A_TABLE),
]


@command
def results(
    run_dirs: Runs,
    scenario: options.Scenario = None,
    *,
    outcomes: Outcomes = None,
    labels: Labels = None,
    done: Done = None,
    as_of: AsOf = None,
    overrides: options.Overrides = None,
    history: Earlier = None,
) -> "ResultsResult":
    """What did we plan, finish and really save this week?

    A review counts only where it was reported. Given a scenario or overrides, the same decisions
    are valued at those costs.
    """
    import numpy as np

    from planner.commands.arguments import as_date, listed
    from planner.commands.plan.run_folder import saved_run
    from planner.commands.results import study
    from planner.core.errors import InputError, parameter
    from planner.runs.worked.period import Period
    from planner.runs.worked.reports import Reports

    day = as_date(as_of, "as_of")
    if not (runs := [saved_run(run, "run_dirs") for run in listed(run_dirs)]):
        raise InputError("Name at least one run folder.")
    period = Period.of(runs, scenario, overrides)
    verdicts = study.load_files(outcomes, period)
    truths = study.load_files(labels, period, proved=True)
    if not (verdicts or truths):
        raise InputError(f"Name one file with {parameter('outcomes')} or {parameter('labels')}.")
    inputs = study.numbered("run", (run.digest for run in runs))
    inputs |= study.numbered("outcomes", (file.digest for file in verdicts))
    inputs |= study.numbered("labels", (file.digest for file in truths))
    all_done, finished, earlier = isinstance(done, str) and done == "all", None, None
    if done is not None and not all_done:
        finished, inputs["done"] = study.load_finished(done, period)
    if history is not None:
        earlier, inputs["history"] = study.load_earlier(history, period)
    reports = Reports(
        [file.data for file in verdicts],
        [file.data for file in truths],
        finished,
        all_done,
        period,
        None if day is None else np.datetime64(day),
    )
    read = [] if earlier is None else [earlier.cases]
    return study.report(reports, earlier).read_from(inputs, *read, rows=period.rows)
