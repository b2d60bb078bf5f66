"""A scenario from a YAML file or a mapping, with what it extends, its roster and `--set`."""

import codecs
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from planner.core.errors import InputError
from planner.core.scenario import InputFormat, Scenario
from planner.core.scenario.draft import merge, origin_of, with_override
from planner.core.scenario.scenario import Provenance
from planner.files.yaml_text import NULLS, parse_yaml

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any] | Scenario | None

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

    def beside(self, path: str | os.PathLike[str]) -> Path:
        folder = self.file.parent if self.file else Path()
        return folder / os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on "~nobody")

    def place(self, key: str) -> str:
        return f"{origin}: {key}" if (origin := origin_of(self.data, key)) else key


def load_scenario(source: ScenarioSource, overrides: Mapping[str, Any] | None = None) -> Scenario:
    """None is the empty scenario. Overrides apply before anything is checked."""
    if not isinstance(overrides, Mapping | None):
        raise InputError("overrides is a mapping from paths to values, as in {'costs.miss': 400}.")
    overrides = dict(overrides or {})
    if isinstance(source, Scenario):
        if not _is_path(overrides.get("analysts")):
            return source.override(overrides)
        source = source.resolved()
    layers = _chain(_first_layer(source))
    digests = {str(layer.file): layer.digest for layer in layers if layer.file}

    def with_roster(data: Mapping[str, Any], layer: _Layer) -> Mapping[str, Any]:
        if not _is_path(data.get("analysts")):
            return data
        from planner.files.roster_file import read_roster

        path = layer.beside(data["analysts"])
        analysts, digests[str(path)] = read_roster(path, _roster_format(layers, overrides))
        replaced = merge(None, data)
        replaced["analysts"] = analysts
        return replaced

    data: Any = {}
    for layer in reversed(layers):
        # A file is not named after the one that it extends.
        data.pop("name", None)
        data = merge(data, with_roster(layer.data, layer))
        data.pop("extends", None)
    if layers[0].file and data.get("name") is None:
        data["name"] = layers[0].file.stem
    if _is_path(overrides.get("analysts")):
        overrides |= with_roster({"analysts": overrides["analysts"]}, _Layer({}))
    return Scenario.from_data(data, overrides, Provenance(digests=digests))


def scenario_digests(scenario: Scenario) -> dict[str, str]:
    """The SHA-256 of the scenario's file, of each file that it extends, and of its roster."""
    return dict(scenario.provenance.digests)


def parse_overrides(assignments: Sequence[str]) -> dict[str, Any]:
    """`path=value` pairs, in order. A value is null, a YAML list or mapping, or else text."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        path, _, text = (part.strip() for part in assignment.partition("="))
        if not path or not text:
            raise InputError(
                f"--set {assignment!r}: write path=value, as in costs.miss=400, "
                "or path=null to remove a setting."
            )
        overrides.pop(path, None)
        overrides[path] = _override_value(path, text)
    return overrides


def _override_value(path: str, text: str) -> Any:
    if text.startswith(("[", "{")) or re.fullmatch(r"'[^']*'|\"[^\"]*\"", text):
        return parse_yaml(text, lambda _: f"--set {path}")
    return None if text in NULLS else text


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _first_layer(source: object) -> _Layer:
    if isinstance(source, Mapping | None):
        return _Layer(source or {})
    if isinstance(source, str | os.PathLike):
        path = _Layer({}).beside(source)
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
    data = parse_yaml(_decode(stored), lambda line: f"{file}, line {line}")
    if not isinstance(data, Mapping):
        found = "is empty" if data is None else "is not a scenario"
        raise InputError(f"{file} {found}. It needs keys and values, as in costs: {{miss: 100}}.")
    return _Layer(data, file, hashlib.sha256(stored).hexdigest())


def _decode(stored: bytes) -> str:
    is_wide = stored.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return stored.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        return stored.decode("cp1252", errors="replace")


def _roster_format(layers: list[_Layer], overrides: Mapping[str, Any]) -> InputFormat:
    """The scenario's `input`, which is needed before the scenario can be checked."""
    data: Any = {}
    for layer in reversed(layers):
        data = merge(data, {"input": layer.data.get("input", {})})
    for path, value in overrides.items():
        if str(path).partition(".")[0] == "input":
            data = with_override(data, path, value)
    with suppress(ValidationError):  # Reported with every other problem, once the roster is read.
        settings = InputFormat.model_validate(data.get("input") or {})
        return InputFormat(decimal=settings.decimal, date_order=settings.date_order)
    return InputFormat()
