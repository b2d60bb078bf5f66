"""Which assumptions change the decision, and at what value?"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

from pydantic import ValidationError

from planner.commands import arguments, options
from planner.commands.arguments import (
    history_window,
    is_percent,
    listed,
    solver_settings,
)
from planner.commands.compare.loading import load_evidence
from planner.commands.declaration import Option, command
from planner.commands.sensitivity import study
from planner.commands.sensitivity.design import Design
from planner.commands.sensitivity.page import sensitivity_page
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario, Sweep
from planner.files.scenario_file import load_scenario

Vary = Mapping[str, Sequence[float] | str] | Iterable[str] | None
"""From a path to (low, high, points), or texts such as "costs.miss=100:2000:40"."""


@command
def sensitivity(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    vary: Annotated[
        Vary,
        Option(
            "Try N values of a number. Repeat for a grid. By default, each assumption's range.",
            "PATH=LO:HI:N",
            many=True,
        ),
    ] = None,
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
) -> Result:
    """Which assumptions change the decision, and at what value?

    Sweep the scenario's numbers. The tables are `runs`, `tornado` and `break_evens`.
    """
    settings, workers = solver_settings(gap, time_limit), arguments.workers(jobs, cluster)
    window = history_window(label_delay, history_from, base_rate, calibrator)
    loaded = load_scenario(scenario, overrides)
    design = Design.of(loaded, _sweeps(vary, loaded))
    evidence = load_evidence(cases, [design.scenario], date, absent, history, window)
    findings = study.sensitivity(
        design, evidence.cases, evidence.day, evidence.history, settings, workers
    )
    return Result(
        stamped(findings, "sensitivity", design.scenario, evidence.inputs), sensitivity_page
    )


def _sweeps(vary: Vary, scenario: Scenario) -> dict[str, Sweep]:
    given = vary.items() if isinstance(vary, Mapping) else map(_split, listed(vary))
    sweeps = {}
    for path, span in given:
        if path in sweeps:
            raise InputError(f"{parameter('vary')} {path} is given twice. Keep one.")
        try:
            sweeps[str(path)] = Sweep.model_validate(span)
        except ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"{parameter('vary')} {path}={span}: {why}") from None
        _check_percentages(path, span, scenario)
    return sweeps


def _check_percentages(path: str, span: Sequence[float] | str, scenario: Scenario) -> None:
    """A sweep reads 80% as 0.8. Only the scenario knows whether the path is a share."""
    ends = span.split(":") if isinstance(span, str) else listed(span)
    for end in filter(is_percent, ends):
        try:
            scenario.override({path: end})
        except InputError as error:
            raise InputError(f"{parameter('vary')} {path}={span}: {error.problems[0]}") from None


def _split(text: object) -> tuple[str, str]:
    path, _, span = (part.strip() for part in str(text).partition("="))
    if not path or not span:
        raise InputError(
            f"{parameter('vary')} {text!r}: write path=low:high:points, as in costs.miss=100:900:5."
        )
    return path, span
