"""Which assumptions change the decision, and at what value?"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core import defaults

if TYPE_CHECKING:
    from planner.commands.sensitivity.result import SensitivityResult

JOB = Job.DECIDE

Vary = Annotated[
    Mapping[str, Sequence[float] | str] | Iterable[str] | None,
    Option(
        "Try N values of a number. Repeat for a grid. By default, each assumption's range.",
        "PATH=LO:HI:N",
        many=True,
        in_python='From paths to `(low, high, points)`, or texts like "costs.miss=100:2000:40".',
    ),
]


@command
def sensitivity(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    vary: Vary = None,
    overrides: options.Overrides = None,
    date: options.Date = None,
    absent: options.Absent = None,
    history: options.CalibrationHistory = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> "SensitivityResult":
    """Which assumptions change the decision, and at what value?

    At each value the day is planned again and, with labels, the cheapest threshold is found again.
    Under a `deadline`, the policy `live` decides the file's arrivals in the plan's place.
    """
    from planner.commands import arguments
    from planner.commands.compare.loading import load_inputs
    from planner.commands.sensitivity.design import SweepDesign, read_sweeps
    from planner.commands.sensitivity.study import sweep
    from planner.files.scenario_file import load_scenario

    settings, workers = arguments.solver_settings(gap, time_limit), arguments.workers(jobs, cluster)
    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    scenario = load_scenario(scenario, overrides)
    design = SweepDesign.of(scenario, read_sweeps(vary, scenario))
    inputs = load_inputs(cases, [design.scenario], date, absent, history, window)
    result = sweep(design, inputs, settings, workers)
    return result.read_from(inputs.digests, inputs.read, rows=inputs.rows)
