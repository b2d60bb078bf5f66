"""What differs between scenarios, and who vouches for each assumption."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from planner.core.findings import Findings
from planner.core.scenario import Scenario
from planner.core.scenario.causal import causal_assumptions
from planner.core.summary import Summary

_PROVENANCE = ["value", "unit", "source", "owner", "effective", "causal"]


def compare_assumptions(scenarios: Sequence[Scenario]) -> Findings:
    differences = _differences(scenarios)
    assumptions = [
        {"scenario": scenario.name, "name": name} | {key: given.get(key) for key in _PROVENANCE}
        for scenario in scenarios
        for name, given in scenario.resolved()["assumptions"].items()
    ]
    summary = {
        "differences": differences,
        "assumptions": assumptions,
        "causal_assumptions": {each.name: causal_assumptions(each) for each in scenarios},
    }
    rows = [
        (path, name, value if isinstance(value, str | None) else json.dumps(value))
        for path, values in differences.items()
        for name, value in values.items()
    ]
    tables = {
        "differences": pd.DataFrame(rows, columns=["path", "scenario", "value"]),
        "assumptions": pd.DataFrame(assumptions, columns=["scenario", "name", *_PROVENANCE]),
    }
    return Findings(summary, tables)


def _differences(scenarios: Sequence[Scenario]) -> dict[str, Summary]:
    """From each dotted path on which they differ, to its value in each. None where unset."""
    settings = {scenario.name: dict(_settings(scenario)) for scenario in scenarios}
    paths = dict.fromkeys(path for each in settings.values() for path in each)
    by_path = {path: {name: each.get(path) for name, each in settings.items()} for path in paths}
    return {
        path: values
        for path, values in by_path.items()
        if any(value != values[scenarios[0].name] for value in values.values())
    }


def _settings(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    """All that can change a result. An assumption's provenance has a table of its own."""
    data = scenario.resolved()
    del data["name"], data["sensitivity"]
    data["assumptions"] = {name: given["value"] for name, given in data["assumptions"].items()}
    for section in "analysts", "rules":
        data[section] = {item.pop("name"): item for item in data[section]}
    return _leaves(data)


def _leaves(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value != []:
            yield f"{prefix}{key}", value
