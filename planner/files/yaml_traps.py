"""Valid YAML that does not mean what it seems to. Each check returns the problem, or None."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import yaml

from planner.core.errors import quoted
from planner.core.scenario.sections import CONDITIONS

Path = tuple[str, ...]
"""The keys above a value."""

_TEXTS = ("name", "source", "owner", "unit", "sheet")
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")
}
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
_ONE_NUMBER = re.compile(
    r"[-+]?(\d+,\d+([eE][-+]?\d+)?|[1-9]\d{0,2}(,\d{3}\.\d+|(\.\d{3})+,\d+)) ?%?"
)


class Traps:
    """Looks at the text around the parser's events, for what the parser has dropped."""

    def __init__(self, text: str) -> None:
        self.lines = re.split("\r\n|[\r\n\x85\u2028\u2029]", text.removeprefix("\ufeff"))

    def tag(self, event: Any, path: Path) -> str | None:
        if event.tag is None or event.tag in _PLAIN_TAGS:
            return None
        if not (event.tag.startswith("!") and _is_condition(path)):
            return f"the tag {quoted(event.tag)} is not allowed. Give a plain value, or quote it."
        negated = f"{event.tag[1:]} {getattr(event, 'value', '')}".strip()
        return f"YAML takes ! for a tag, and drops it. Write: not {negated}"

    def unused_anchor(self, event: Any, path: Path) -> str | None:
        """`&vip` vanishes from the start of a value. Elsewhere, a spare anchor does no harm."""
        if isinstance(event, yaml.ScalarEvent) and (_is_condition(path) or not event.value):
            return (
                f"YAML takes &{event.anchor} for an anchor, and drops it. Nothing refers to it, "
                "so remove it. In a formula, write 'and' for &."
            )
        return None

    def scalar(self, event: Any, path: Path) -> str | None:
        if not path:
            return None
        if event.style == '"':
            return self._escape(event) if path[-1] not in _TEXTS else None
        if event.style or not (comment := re.match(r"\s*#.*", self._after(event.end_mark))):
            return None
        if path[-1] in _TEXTS:
            is_cut = bool(re.match(r" #\d", comment[0]))  # As in "ticket #123".
        elif event.value:
            # A quote that the value opens and the comment closes, as in ref == 'order #1'.
            opened = re.search("(?<!\\w)['\"`]", _QUOTED.sub("", event.value))
            is_cut = bool(opened and opened[0] in comment[0])
        else:
            is_cut = _is_condition(path) and bool(re.match(r"\s*#\w", comment[0]))
        if not is_cut:
            return None
        return (
            f"YAML takes {quoted(comment[0].strip())} for a comment, and drops it. If it is part "
            "of the "
            'value, put "double quotes" around the whole value. If not, put the comment above.'
        )

    def split_number(self, items: Sequence[Any], path: Path) -> str | None:
        """In `[0,5]` or `[1,000, 2,000]`, a comma may be part of a number."""
        touching = [(a.value, b.value) for a, b in pairwise(items) if _touch(a, b)]
        doubtful = [number for pair in touching if _ONE_NUMBER.fullmatch(number := ",".join(pair))]
        if not doubtful or path[:1] == ("labels",):
            return None
        if len(touching) == len(items) - 1 and _is_plain_list([i.value for i in items], path):
            return None
        return (
            f"{doubtful[0]} could be one number or two. Write numbers with a decimal point and no "
            "thousands separator, and put a space after each comma between them: [0.5, 1000]."
        )

    def _escape(self, event: Any) -> str | None:
        """Between double quotes, the \\t of 'EU\\team' is a tab."""
        lines = self.lines[event.start_mark.line : event.end_mark.line + 1]
        texts = "".join(text for text in _QUOTED.findall(event.value) if text[0] != "`")
        if re.search("[\x00-\x1f\x85\u2028\u2029]", texts) and "\\" in "".join(lines):
            return 'between "double quotes", YAML takes \\ for an escape. Write it twice: \\\\.'
        return None

    def _after(self, mark: Any) -> str:
        return self.lines[mark.line][mark.column :] if mark.line < len(self.lines) else ""


def _is_condition(path: Path) -> bool:
    return bool(path) and path[-1] in CONDITIONS


def _touch(first: Any, second: Any) -> bool:
    """Whether two unquoted values have nothing but a comma between them."""
    if not all(isinstance(each, yaml.ScalarEvent) and not each.style for each in (first, second)):
        return False
    end, start = first.end_mark, second.start_mark
    return (end.line, end.column + 1) == (start.line, start.column)


def _is_plain_list(values: list[str], path: Path) -> bool:
    """Whether a list without any spaces can still be read in only one way."""
    if any(re.match(r"0\d", value) for value in values):
        return False
    if path[:1] == ("sensitivity",):
        return len(values) == 3
    if path[-1:] == ("range",):
        return len(values) == 2
    # The whole and decimal parts of several numbers would hardly rise from first to last.
    whole = [int(value) for value in values if re.fullmatch("[1-9][0-9]{0,15}", value)]
    return len(whole) == len(values) > 2 and all(a < b for a, b in pairwise(whole))
