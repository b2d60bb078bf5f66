"""Which of the values that `init` made up are still in a scenario."""

from collections.abc import Iterable, Mapping
from typing import Any

from planner.core.scenario import draft
from planner.core.scenario.values import same_number


def still_in_place(resolved: Mapping[str, Any], overridden: Iterable[str]) -> dict[str, Any]:
    """An override settles a placeholder even at the same value, since someone chose that value."""

    def keys(path: str) -> list[str]:
        found = draft.split_path(path, resolved)
        return [*found, "value"] if found[0] == "assumptions" and len(found) == 2 else found

    chosen = [keys(str(path)) for path in overridden]
    return {
        path: made_up
        for path, made_up in resolved["placeholders"].items()
        if keys(path) not in chosen and _same(made_up, draft.value_at(resolved, keys(path)))
    }


def _same(written: Any, resolved: Any) -> bool:
    """Checking a scenario respells its values, so that 1 may have become 1.0 or "1"."""
    if isinstance(written, Mapping) and isinstance(resolved, Mapping):
        return all(_same(value, resolved.get(key)) for key, value in written.items())
    if isinstance(written, list) and isinstance(resolved, list):
        return len(written) == len(resolved) and all(map(_same, written, resolved))
    return str(written).casefold() == str(resolved).casefold() or same_number(written, resolved)
