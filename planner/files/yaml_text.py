"""YAML as its author meant it.

Every scalar but null stays text, for the field that receives it to interpret. Building from the
parser's events lets us refuse a repeated key, and stop an alias bomb before it grows.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from planner.core.errors import InputError, quoted
from planner.core.scenario.draft import MAX_NESTING, Draft
from planner.core.scenario.messages import MOST_LISTED
from planner.files.yaml_traps import Path, Traps

MAX_VALUES = 200_000
"""Counting an alias as everything that it stands for."""

NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = (
    'Check the indentation. Put "double quotes" around a value that starts with a backtick or a '
    "quote, has a colon, or has commas or brackets inside { }."
)


def parse_yaml(text: str, place: Callable[[int], str], path: Path = ()) -> Any:
    """Drafts, lists, text and None. `place` words a line number for messages.

    `path` is where the text stands in a scenario, if it is only a part of one.
    """
    data, problems = parse_faulty_yaml(text, place, path)
    if problems:
        raise InputError(*problems)
    return data


def parse_faulty_yaml(
    text: str, place: Callable[[int], str], path: Path = ()
) -> tuple[Any, list[str]]:
    """The data without any faulty keys, and their problems. Broken syntax still raises."""
    text = _with_plain_spaces(text)
    try:
        builder = _Builder(text, place)
        return builder.document(path), builder.problems
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line if mark else 0
        indentation = re.match(r"\s*", [*text.split("\n")[line:], ""][0])
        advice = "Indent with spaces." if indentation and "\t" in indentation[0] else _QUOTE_IT
        raise InputError(f"{place(line + 1)}: not valid YAML ({error.problem}). {advice}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{place(1)}: it has characters that YAML does not allow.") from None


def _with_plain_spaces(text: str) -> str:
    """YAML forbids indenting with tabs, and takes a web page's non-breaking spaces for letters."""
    text = re.sub(r"(?m)^[- \xa0]+|:\xa0+", lambda gap: gap[0].replace("\xa0", " "), text)
    if re.search(r"(?m)^ +[^\s#]", text):
        return text
    return re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)


class _Builder:
    def __init__(self, text: str, place: Callable[[int], str]) -> None:
        self.events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self.traps = Traps(text)
        self.place = place
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.unused_anchors: dict[str, tuple[Any, Path]] = {}
        self.size = 0
        self.problems: list[str] = []

    def document(self, path: Path) -> Any:
        documents = []
        for event in self.events:
            value = self._node(event, 0, path) if isinstance(event, yaml.NodeEvent) else None
            if value is not None:
                documents.append(value)
                if len(documents) > 1:
                    raise self._error(event, "a second document starts here. Give it its own file.")
        for event, keys in self.unused_anchors.values():
            self._note(event, self.traps.unused_anchor(event, keys))
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int, path: Path) -> Any:
        if depth > MAX_NESTING:
            raise self._error(event, f"it is nested more than {MAX_NESTING} deep. No setting is.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._error(event, f"*{event.anchor} needs a whole &{event.anchor} above it.")
            value, size = self.anchors[event.anchor]
            self.unused_anchors.pop(event.anchor, None)
            self._grow(size, event)
            return value
        if problem := self.traps.tag(event, path):
            raise self._error(event, problem)
        size_before = self.size
        self._grow(1, event)
        if isinstance(event, yaml.ScalarEvent):
            self._grow(len(event.value) // 100, event)
            self._note(event, self.traps.scalar(event, path))
            value = None if not (event.style or event.tag) and event.value in NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(event, depth + 1, path)
        else:
            value = self._mapping(event, depth + 1, path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before
            self.unused_anchors[event.anchor] = event, path
        return value

    def _list(self, start: Any, depth: int, path: Path) -> list[Any]:
        items = [(event, self._node(event, depth, path)) for event in self._until_end()]
        self._note(start, self.traps.split_number([event for event, _ in items], path))
        return [value for _, value in items]

    def _mapping(self, start: Any, depth: int, path: Path) -> Draft:
        mapping = Draft()
        for event in self._until_end():
            key, place = self._node(event, depth, ()), self._place(event)
            value_event = next(self.events)
            value = self._node(value_event, depth, (*path, key if isinstance(key, str) else ""))
            if not isinstance(key, str):
                self.problems.append(f"{place}: a key must be a plain word.")
            elif key in mapping:
                first = mapping.origins[key]
                self.problems.append(f"{place}: {quoted(key)} is repeated (see {first}). Keep one.")
            elif start.flow_style and getattr(value_event, "value", None) == "" and value is None:
                self.problems.append(
                    f"{place}: {quoted(key)} has no value. Inside {{ }}, put a space after each "
                    "colon, quote a formula that has commas, and write 1000 without a separator "
                    "and 0.5 with a point."
                )
            else:
                mapping.put(key, value, place)
            if len(self.problems) >= MOST_LISTED:
                raise self._error(event, "there are too many problems to read on.")
        _apply_merge_key(mapping)
        return mapping

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _grow(self, values: int, event: Any) -> None:
        self.size += values
        if self.size > MAX_VALUES:
            raise self._error(event, f"with aliases, it has over {MAX_VALUES:,} values. Use fewer.")

    def _note(self, event: Any, problem: str | None) -> None:
        if problem and len(self.problems) < MOST_LISTED:
            self.problems.append(f"{self._place(event)}: {problem}")

    def _place(self, event: Any) -> str:
        return self.place(event.start_mark.line + 1)

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(*self.problems, f"{self._place(event)}: {problem}")


def _apply_merge_key(mapping: Draft) -> None:
    """`<<: *defaults` supplies the keys that the mapping lacks."""
    merged = mapping.get("<<")
    sources: list[Any] = merged if isinstance(merged, list) else [merged]
    if all(isinstance(source, Draft) for source in sources):
        del mapping["<<"]
        for source in sources:
            for key, value in source.items():
                if key not in mapping:
                    mapping.put(key, value, source.origins[key])
