"""A scenario from a YAML file or a mapping, with what it extends, its roster and overrides."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import InputFormat, Scenario
from planner.core.scenario.draft import Draft, merge, origin_of, override_origin, with_override
from planner.core.scenario.scenario import Provenance
from planner.core.sources import ScenarioSource
from planner.files.parsing.frames import is_frame
from planner.files.parsing.text import as_utf8
from planner.files.staging import recover
from planner.files.yaml_text import NULLS, parse_faulty_yaml, parse_yaml

MAX_BYTES = 1_000_000
MAX_EXTENDS = 10
DRAFT_FILE = "scenario.yaml"
"""What `init` writes in its folder. That folder's path will do for the file's."""


@dataclass(frozen=True)
class _Layer:
    """One file or mapping in a chain of `extends`."""

    data: Mapping[str, Any]
    file: Path | None = None
    digest: str = ""
    problems: Sequence[str] = ()

    def beside(self, path: str | os.PathLike[str]) -> Path:
        folder = self.file.parent if self.file else Path()
        return folder / os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on "~nobody")

    def with_analysts(self, analysts: Sequence[Mapping[str, Any]]) -> "_Layer":
        data = merge(None, self.data)
        data["analysts"] = analysts
        return replace(self, data=data)

    def place(self, key: str) -> str:
        return f"{origin}: {key}" if (origin := origin_of(self.data, key)) else key


def load_scenario(source: ScenarioSource, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """Read and check a scenario, with the files that it extends and its roster.

    Args:
        source: A file, a mapping or a `Scenario`. None is the empty scenario.
        overrides: From paths to values, as in `{"costs.miss": 500}`. They apply before any check.
    """
    if not isinstance(overrides, Mapping | None):
        raise InputError("overrides is a mapping from paths to values, as in {'costs.miss': 400}.")
    overrides = dict(overrides or {})
    _check_printable(overrides, source if isinstance(source, Mapping) else {})
    if isinstance(source, Scenario):
        if not _is_table(overrides.get("analysts")):
            return source.override(overrides)
        source = source.resolved()
    layers = _chain(_first_layer(source))
    problems = [problem for layer in layers for problem in layer.problems]
    digests = {str(layer.file): layer.digest for layer in layers if layer.file}
    try:
        layers, overrides, of_rosters = _with_rosters(layers, overrides)
        digests |= of_rosters
    except InputError as error:
        problems += error.problems
        layers, overrides = _with_stand_in(layers, overrides)
    try:
        scenario = Scenario.from_data(_merged(layers), overrides, Provenance(digests=digests))
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    if problems:
        raise InputError(*problems)
    return scenario


def scenario_digests(scenario: Scenario) -> dict[str, str]:
    """The SHA-256 of the scenario's file, of each file that it extends, and of its roster."""
    return {_as_text(path): digest for path, digest in scenario.provenance.digests.items()}


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`path=value` pairs, in order. A value is null, a YAML list or mapping, or else text."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        path, _, text = (part.strip() for part in assignment.partition("="))
        if not path or not text:
            raise InputError(
                f"{parameter('overrides')} {quoted(assignment)}: write path=value, as in "
                "costs.miss=400, or path=null to remove a setting."
            )
        overrides.pop(path, None)
        overrides[path] = _override_value(path, text)
    return overrides


def _override_value(path: str, text: str) -> Any:
    if text.startswith(("[", "{")) or re.fullmatch(r"'[^']*'|\"[^\"]*\"", text):
        return parse_yaml(text, lambda _: override_origin(path), tuple(path.split(".")))
    return None if text in NULLS else text


def _as_text(path: str) -> str:
    """A file's name can have bytes that are not text."""
    return path.encode(errors="replace").decode()


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_table(value: object) -> bool:
    return _is_path(value) or is_frame(value)


def _check_printable(*mappings: Mapping[str, Any]) -> None:
    """Messages quote values, and Python refuses to print an integer of thousands of digits."""
    try:
        repr(mappings)
    except (ValueError, RecursionError):
        raise InputError(
            "The scenario has a value that is far too long or too deeply nested. Correct it."
        ) from None


def _merged(layers: list[_Layer]) -> Mapping[str, Any]:
    data: Any = {}
    for layer in reversed(layers):
        # A file is not named after the one that it extends.
        data.pop("name", None)
        data = merge(data, layer.data)
        data.pop("extends", None)
    if layers[0].file and data.get("name") is None:
        data["name"] = _as_text(layers[0].file.stem)
    return data


def _with_rosters(
    layers: list[_Layer], overrides: dict[str, Any]
) -> tuple[list[_Layer], dict[str, Any], dict[str, str]]:
    """The layers and overrides with analysts in place of each roster, and the rosters' hashes."""
    digests = {}

    def read(layer: _Layer) -> list[Draft]:
        from planner.files.roster_file import read_roster

        roster = layer.data["analysts"]
        table = layer.beside(roster) if _is_path(roster) else roster
        name = str(table) if _is_path(table) else "analysts"
        analysts, digests[name] = read_roster(table, _roster_format(layers, overrides))
        return analysts

    filled = [
        layer.with_analysts(read(layer)) if _is_table(layer.data.get("analysts")) else layer
        for layer in layers
    ]
    if _is_table(overrides.get("analysts")):
        return filled, overrides | {"analysts": read(_Layer(overrides))}, digests
    return filled, overrides, digests


def _with_stand_in(
    layers: list[_Layer], overrides: dict[str, Any]
) -> tuple[list[_Layer], dict[str, Any]]:
    """One analyst who fits any scenario, so that the rest can be checked despite a bad roster."""
    stand_in = [{"name": "anyone", "handling_minutes": 1}]
    others = {path: value for path, value in overrides.items() if _section(path) != "analysts"}
    return [layer.with_analysts(stand_in) for layer in layers], others


def _section(path: object) -> str:
    return str(path).partition(".")[0]


def _first_layer(source: object) -> _Layer:
    if isinstance(source, Mapping | None):
        return _Layer(source or {})
    if isinstance(source, str | os.PathLike):
        path = _Layer({}).beside(source)
        recover(path)
        drafted = path / DRAFT_FILE
        return _read_layer(drafted if os.path.isfile(drafted) else path, "")  # noqa: PTH113
    raise InputError(f"A scenario is a path, a mapping or a Scenario, not {type(source).__name__}.")


def _chain(first: _Layer) -> list[_Layer]:
    """The layer, then the one that it extends, and so on."""
    layers = [first]
    while (parent := layers[-1].data.get("extends")) is not None:
        place = layers[-1].place("extends")
        if not _is_path(parent):
            raise InputError(f"{place}: give the path of one scenario file.")
        layer = _read_layer(layers[-1].beside(parent), f"{place}: ")
        files = [earlier.file for earlier in layers if earlier.file]
        if any(file.samefile(str(layer.file)) for file in files):
            circle = " extends ".join(map(str, [*files, layer.file]))
            raise InputError(f"{place} goes in a circle: {circle}. Remove one of these links.")
        if len(layers) > MAX_EXTENDS:
            raise InputError(f"{place} goes more than {MAX_EXTENDS} files deep. Merge some.")
        layers.append(layer)
    return layers


def _read_layer(file: Path, named_by: str) -> _Layer:
    try:
        with file.open("rb") as stream:
            stored = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise InputError(f"{named_by}{file} cannot be read: {why}. Check the path.") from None
    if len(stored) > MAX_BYTES:
        raise InputError(f"{file} is over {MAX_BYTES / 1e6:g} MB, the most for a scenario file.")
    try:
        text = as_utf8(stored).decode()
    except UnicodeError:
        raise InputError(f"{file} is not text. A scenario is a YAML file, best in UTF-8.") from None
    data, problems = parse_faulty_yaml(text, lambda line: f"{file}, line {line}")
    if not isinstance(data, Mapping):
        found = "is empty" if data is None else "is not a scenario"
        raise InputError(f"{file} {found}. It needs keys and values, as in costs: {{miss: 100}}.")
    return _Layer(data, file, hashlib.sha256(stored).hexdigest(), problems)


def _roster_format(layers: list[_Layer], overrides: Mapping[str, Any]) -> InputFormat:
    """The scenario's `input`, which is needed before the scenario can be checked."""
    data: Any = {}
    for layer in reversed(layers):
        data = merge(data, {"input": layer.data.get("input", {})})
    for path, value in overrides.items():
        if _section(path) == "input":
            data = with_override(data, path, value)
    with suppress(ValidationError):  # Reported with every other problem, once the roster is read.
        settings = InputFormat.model_validate(data.get("input") or {})
        return settings.model_copy(update={"sheet": None})  # That names the sheet of the cases.
    return InputFormat()
