"""How do these scenarios differ, and which queue is safe under all of them?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core import defaults
from planner.core.sources import ScenarioSource

if TYPE_CHECKING:
    from planner.commands.compare.result import CompareResult

JOB = Job.DECIDE

Scenarios = Annotated[
    Iterable[ScenarioSource] | None,
    Option(
        "A scenario file. Give two or more.",
        "FILE",
        many=True,
        in_python="Mappings and `Scenario`s also serve.",
    ),
]


@command
def compare(
    cases: options.Cases,
    scenarios: Scenarios = None,
    *,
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
) -> "CompareResult":
    """How do these scenarios differ, and which queue is safe under all of them?

    It plans under each scenario, and judges each plan under the others. `overrides` apply to all.
    Under a `deadline`, the policy `live` decides the file's arrivals in the plan's place.
    """
    from planner.commands import arguments
    from planner.commands.compare.loading import load_inputs
    from planner.commands.compare.study import compare_scenarios, load_comparable

    settings = arguments.solver_settings(gap, time_limit)
    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    loaded = load_comparable(scenarios, overrides)
    inputs = load_inputs(cases, loaded, date, absent, history, window)
    result = compare_scenarios(loaded, inputs, arguments.as_date(date, "date"), settings)
    return result.read_from(inputs.digests, inputs.read, rows=inputs.rows)
