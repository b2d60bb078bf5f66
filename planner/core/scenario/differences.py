"""The settings in which scenarios differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from planner.core.scenario import Scenario


def differences(scenarios: Sequence[Scenario]) -> dict[str, list[Any]]:
    """From each dotted path at which any two differ, to each one's value, or None."""
    settings = [dict(_settings(scenario)) for scenario in scenarios]
    paths = dict.fromkeys(path for each in settings for path in each)
    by_path = {path: [each.get(path) for each in settings] for path in paths}
    return {path: row for path, row in by_path.items() if any(value != row[0] for value in row)}


def _settings(scenario: Scenario) -> Iterator[tuple[str, Any]]:
    """All that can change a result, which an assumption's provenance cannot."""
    data = scenario.resolved()
    del data["name"], data["sensitivity"]
    data.pop("placeholders", None)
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
