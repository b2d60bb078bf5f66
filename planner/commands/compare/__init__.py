"""How do these scenarios differ, and which queue is safe under all of them?"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from planner.commands import options
from planner.commands.arguments import as_date, history_window, listed, solver_settings
from planner.commands.compare import study
from planner.commands.compare.loading import load_evidence
from planner.commands.compare.page import compare_page
from planner.commands.declaration import Option, command
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.sources import ScenarioSource
from planner.files.scenario_file import load_scenario, scenario_digests
from planner.replay.day import Day, choose_day

MOST_SCENARIOS = 30


@command
def compare(
    cases: options.Cases,
    scenarios: Annotated[
        Iterable[ScenarioSource] | None,
        Option("A scenario file. Give two or more.", "FILE", many=True),
    ] = None,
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
) -> Result:
    """How do these scenarios differ, and which queue is safe under all of them?

    Plan under each scenario, and judge each plan under the others.

    The result has the tables `differences` and `assumptions`. With probabilities it has `plans`,
    `regret` and `cases`, and the robust queue as `queue`, `decisions` and `analysts`. With labels
    it has `thresholds`. `overrides` apply to every scenario.
    """
    settings = solver_settings(gap, time_limit)
    window = history_window(label_delay, history_from, base_rate, calibrator)
    sources = [scenarios] if isinstance(scenarios, Scenario) else listed(scenarios)
    if not 2 <= len(sources) <= MOST_SCENARIOS:
        raise InputError(
            f"compare takes from 2 to {MOST_SCENARIOS} scenarios, and was given {len(sources)}. "
            "Name each with -s FILE."
        )
    loaded = [load_scenario(source, overrides) for source in sources]
    _check_comparable(loaded)
    evidence = load_evidence(cases, loaded, date, absent, history, window)
    if evidence.day is not None:
        _check_same_cases(evidence.cases, evidence.day, loaded)
    findings = study.compare(
        loaded, evidence.day, evidence.history, as_date(date, "date"), settings
    )
    resolved = {scenario.name: scenario.resolved() for scenario in loaded}
    findings = replace(findings, summary=findings.summary | {"scenarios": resolved})
    inputs = evidence.inputs
    for scenario in loaded:
        inputs |= scenario_digests(scenario)
    return Result(stamped(findings, "compare", loaded[0], inputs), compare_page)


def _check_comparable(scenarios: Sequence[Scenario]) -> None:
    problems = [
        f"{times} scenarios are called {name!r}. Give each its own `name`."
        for name, times in Counter(scenario.name for scenario in scenarios).items()
        if times > 1
    ]
    if len(currencies := {scenario.currency for scenario in scenarios} - {""}) > 1:
        problems.append(
            f"The scenarios are in {' and '.join(sorted(currencies))}, so their regrets cannot be "
            "compared. State every cost in one currency."
        )
    problems += [
        f"The scenario {scenario.name!r} does not set costs.miss. Give the cost of passing a "
        "positive case."
        for scenario in scenarios
        if scenario.costs.miss is None
    ]
    if problems:
        raise InputError(*problems)


def _check_same_cases(cases: Cases, day: Day, scenarios: Sequence[Scenario]) -> None:
    for scenario in scenarios[1:]:
        if scenario.backlog or day.scenario.backlog:
            _, open_cases = choose_day(cases, scenario, day.date)
            if not np.array_equal(cases.positions[open_cases], day.cases.positions):
                raise InputError(
                    f"{day.scenario.name!r} and {scenario.name!r} have different cases open on "
                    f"{day.date}, so their plans cannot be compared. Give them the same "
                    "backlog.days, or vary it with `sensitivity`."
                )
