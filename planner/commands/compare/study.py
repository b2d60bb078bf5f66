"""Check that scenarios can be compared, say how they differ, and add their plans and thresholds."""

import datetime
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from planner.commands.arguments import listed
from planner.commands.compare.by_clock import with_live
from planner.commands.compare.loading import StudyInputs
from planner.commands.compare.plans import with_plans
from planner.commands.compare.result import AssumptionSource, CompareResult
from planner.commands.compare.thresholds import with_thresholds
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario
from planner.core.scenario.causal import causal_assumptions
from planner.core.scenario.differences import differences
from planner.core.sources import ScenarioSource
from planner.files.scenario_file import load_scenario
from planner.replay.day import Day, choose_day
from planner.solver.model import Settings

MOST_SCENARIOS = 30
_PROVENANCE = ("value", "unit", "source", "owner", "effective", "causal")


def load_comparable(
    given: Iterable[ScenarioSource] | None, overrides: Mapping[str, Any] | None
) -> list[Scenario]:
    sources = [given] if isinstance(given, Scenario) else listed(given)
    if not 2 <= len(sources) <= MOST_SCENARIOS:
        raise InputError(
            f"compare takes from 2 to {MOST_SCENARIOS} scenarios, and was given {len(sources)}. "
            f"Name each with {parameter('scenarios')}."
        )
    scenarios = [load_scenario(source, overrides) for source in sources]
    _check_comparable(scenarios)
    return scenarios


def compare_scenarios(
    scenarios: Sequence[Scenario],
    inputs: StudyInputs,
    date: datetime.date | None,
    settings: Settings,
) -> CompareResult:
    result = CompareResult(
        scenario=scenarios[0],
        scenarios={each.name: each for each in scenarios},
        settings={
            path: {each.name: value for each, value in zip(scenarios, values, strict=True)}
            for path, values in differences(scenarios).items()
        },
        sources=[
            AssumptionSource(each.name, name, *map(given.get, _PROVENANCE))
            for each in scenarios
            for name, given in each.resolved()["assumptions"].items()
        ],
        causal_assumptions={each.name: causal_assumptions(each) for each in scenarios},
    )
    if inputs.day is not None:
        _check_same_cases(inputs.cases, inputs.day, scenarios)
        day = inputs.day
        result = (
            with_live(result, day) if day.scenario.deadline else with_plans(result, day, settings)
        )
    return result if inputs.history is None else with_thresholds(result, inputs.history, date)


def _check_comparable(scenarios: Sequence[Scenario]) -> None:
    problems = [
        f"{times} scenarios are called {quoted(name)}. Give each its own `name`."
        for name, times in Counter(scenario.name for scenario in scenarios).items()
        if times > 1
    ]
    if len(currencies := {scenario.currency for scenario in scenarios} - {""}) > 1:
        problems.append(
            f"The scenarios are in {' and '.join(sorted(currencies))}, so their regrets cannot be "
            "compared. State every cost in one currency."
        )
    problems += [
        f"The scenario {quoted(scenario.name)} does not set costs.miss. Give the cost of passing a "
        "positive case."
        for scenario in scenarios
        if not scenario.has_costs
    ]
    timed = [scenario.name for scenario in scenarios if scenario.deadline]
    if timed and (daily := [scenario.name for scenario in scenarios if not scenario.deadline]):
        problems.append(
            f"{quoted(timed[0])} has a `deadline` and {quoted(daily[0])} has none, so one decides "
            "cases as they arrive and the other sees the whole day. Give a `deadline` to all or "
            "none, or run `backtest` on each."
        )
    if problems:
        raise InputError(*problems)


def _check_same_cases(cases: Cases, day: Day, scenarios: Sequence[Scenario]) -> None:
    for scenario in scenarios[1:]:
        if scenario.backlog or day.scenario.backlog:
            _, open_cases = choose_day(cases, scenario, day.date)
            if not np.array_equal(cases.positions[open_cases], day.cases.positions):
                raise InputError(
                    f"{quoted(day.scenario.name)} and {quoted(scenario.name)} have different cases "
                    f"open on {day.date}, so their plans cannot be compared. Give them the same "
                    "backlog.days, or vary it with `sensitivity`."
                )
