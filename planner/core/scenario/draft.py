"""A scenario before it is checked: plain data that remembers where each key was written."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.formula import lookup_key
from planner.core.scenario.values import WEEKDAYS, plain_name, same_number, weekday

MAX_NESTING = 20
_BY_WEEKDAY = (("cases",), ("minutes",), ("shift",))
NAMED_LISTS = ("analysts", "rules")
OVERRIDDEN = "overridden"
"""The source of a value that has replaced another, unless it comes with a source of its own."""


class Draft(dict[Any, Any]):
    """A mapping with an origin, such as "card.yaml, line 7", for its keys."""

    def __init__(self) -> None:
        super().__init__()
        self.origins: dict[Any, str] = {}

    def put(self, key: Any, value: Any, origin: str | None) -> None:
        self[key] = value
        if origin:
            self.origins[key] = origin
        else:
            self.origins.pop(key, None)


def override_origin(path: str) -> str:
    return parameter("overrides", {path: ...})


def origin_of(data: object, key: object) -> str | None:
    return data.origins.get(key) if isinstance(data, Draft) else None


def item_name(item: object) -> str | None:
    name = item.get("name") if isinstance(item, Mapping) else None
    return None if name is None else plain_name(str(name))


def item_label(item: object, index: int) -> str:
    """What stands for an analyst or a rule in a path."""
    return item_name(item) or f"#{index + 1}"


def spelling_in(table: object, key: str) -> str:
    """How a lookup spells a key, or the scenario a lookup. `key` itself if it is not there."""
    known = table if isinstance(table, Mapping) else {}
    if key in known:
        return key
    wanted = lookup_key(key)
    return next((own for own in known if lookup_key(own) == wanted), key)


def merge(base: Any, patch: Any, path: tuple[Any, ...] = ()) -> Any:
    """`patch` laid over `base`: mappings merge, analysts and rules merge by name, null removes."""
    if len(path) > MAX_NESTING:
        raise InputError(f"{path[0]} is nested more than {MAX_NESTING} deep. No setting is.")
    if len(path) == 1 and path[0] in NAMED_LISTS:
        return _merge_by_name(base, patch, path)
    if len(path) == 2 and path[0] == "assumptions":
        base, patch = (v if isinstance(v, Mapping | None) else {"value": v} for v in (base, patch))
        if base and patch and "value" in base and "value" in patch:
            base = base if same_number(base["value"], patch["value"]) else _disowned(base, path)
    if not isinstance(patch, Mapping):
        return patch
    merged = Draft()
    for key, value in base.items() if isinstance(base, Mapping) else ():
        merged.put(key, value, origin_of(base, key))
    for key, value in patch.items():
        name = (weekday(key) or key) if path[-1:] in _BY_WEEKDAY else key
        if path[:1] == ("lookups",):
            name = spelling_in(base, key)
        if value is None and name in merged:
            del merged[name]
        else:  # A null that removes nothing stays, so that a misspelt key is still reported.
            merged.put(name, merge(merged.get(name), value, (*path, key)), origin_of(patch, key))
    return merged


def _disowned(assumption: Mapping[str, Any], path: tuple[Any, ...]) -> Draft:
    """Without what vouched for its old value. An override of those keys speaks of the new one."""
    kept = Draft()
    kept["source"] = OVERRIDDEN
    for key, value in assumption.items():
        origin = origin_of(assumption, key) or ""
        is_set = origin == override_origin(".".join(map(str, (*path, key))))
        if is_set or key not in ("source", "owner", "effective"):
            kept.put(key, value, origin)
    return kept


def _merge_by_name(base: Any, patch: Any, path: tuple[Any, ...]) -> Any:
    """`patch` is a list of items, or a mapping from names to items or to null."""
    items = list(base) if isinstance(base, list) else []
    inherited = {name: index for index, item in enumerate(items) if (name := item_name(item))}
    if isinstance(patch, Mapping):
        changes = [(str(name), item) for name, item in patch.items()]
    elif isinstance(patch, list | tuple) and patch:
        changes = [(item_name(item) or "", item) for item in patch]
    else:
        return patch
    for name, item in changes:
        if name in inherited:
            # Popped, so that a name repeated within the patch is appended, and then reported.
            index = inherited.pop(name)
            items[index] = merge(items[index], item, (*path, name))
        elif item is None and name:
            place = origin_of(patch, name) or "the scenario"
            raise InputError(
                f"{place}: {path[0]} has no {quoted(name)}. {suggest(name, inherited)}"
            )
        else:
            items.append(merge({"name": name} if name else None, item, (*path, name)))
    return [item for item in items if item is not None]


def split_path(path: str, data: Mapping[str, Any]) -> list[str]:
    """The keys in a dotted path. A name that the scenario has is one key, whatever its dots."""
    section, _, rest = path.partition(".")
    if section == "sensitivity" and rest:
        return [section, rest]
    if section == "lookups" and rest:
        name, _, key = rest.partition(".")
        name = spelling_in(data.get(section), name)
        keys = [spelling_in(value_at(data, [section, name]), key)] if key else []
        return [section, name, *keys]
    if section in (*NAMED_LISTS, "assumptions") and rest:
        matches = [name for name in names_in(data, section) if f"{rest}.".startswith(f"{name}.")]
        if matches:
            name = max(matches, key=len)
            return [section, name, *rest[len(name) :].split(".")[1:]]
    return path.split(".")


def names_in(data: Mapping[str, Any], section: str) -> list[str]:
    items = data.get(section)
    if isinstance(items, Mapping):
        return list(map(str, items))
    return [name for item in items if (name := item_name(item))] if isinstance(items, list) else []


def value_at(data: Any, keys: Sequence[str]) -> Any:
    """None where there is nothing."""
    for key in keys:
        if isinstance(data, list):
            data = next((item for item in data if item_name(item) == key), None)
        else:
            data = data.get(key) if isinstance(data, Mapping) else None
    return data


def with_override(data: Mapping[str, Any], path: str, value: Any) -> Draft:
    """`data` with `value` at `path`."""
    keys, origin = split_path(path, data), override_origin(path)
    if len(keys) > MAX_NESTING:
        raise InputError(f"{origin}: no setting has so long a path.")
    if path in NAMED_LISTS and isinstance(value, list | tuple):
        data = merge(data, {path: None})
    if keys[0] in NAMED_LISTS and len(keys) > 1:
        names = names_in(data, keys[0])
        adds_item = len(keys) == 2 and isinstance(value, Mapping)
        if keys[1] not in names and not adds_item:
            raise InputError(
                f"{origin}: {keys[0]} has no {quoted(keys[1])}. {suggest(keys[1], names)} To add "
                f"one, give its settings together: {keys[0]}.{keys[1]}={{{keys[-1]}: ...}}."
            )
    every_day = value_at(data, keys[:-1])
    if weekday(keys[-1]) and tuple(keys[-2:-1]) in _BY_WEEKDAY and _is_scalar(every_day):
        # Setting one day of a limit that held every day leaves the other days as they were.
        data = merge(data, _nest(keys[:-1], dict.fromkeys(WEEKDAYS, every_day), origin, data))
    return merge(data, _nest(keys, value, origin, data))


def _is_scalar(value: object) -> bool:
    return not isinstance(value, Mapping | None)


def _nest(keys: Sequence[str], value: Any, origin: str, data: Any) -> Any:
    """The patch that puts `value` at `keys`. Keys on the way there keep their origins."""
    if not keys:
        return value
    key, *rest = keys
    patch = Draft()
    inherited = origin_of(data, key) if rest else None
    patch.put(key, _nest(rest, value, origin, value_at(data, [key])), inherited or origin)
    return patch


def with_rule_names(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """Unnamed rules are named after their place in the list."""
    rules = data.get("rules")
    if not isinstance(rules, list) or all(map(item_name, rules)):
        return data
    named = Draft()
    for key, value in data.items():
        named.put(key, value, origin_of(data, key))
    named["rules"] = [
        rule if item_name(rule) else merge({"name": f"rule {number}"}, rule)
        for number, rule in enumerate(rules, 1)
    ]
    return named


def walk(data: Any, prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Every dotted path in the data, with its origin."""
    if isinstance(data, Mapping):
        for key, value in data.items():
            yield f"{prefix}{key}", origin_of(data, key)
            yield from walk(value, f"{prefix}{key}.")
    elif isinstance(data, list):
        for index, item in enumerate(data):
            if isinstance(item, Mapping):
                name = item_label(item, index)
                origins = item.origins.values() if isinstance(item, Draft) else ()
                yield f"{prefix}{name}", next(iter(origins), None)
                yield from walk(item, f"{prefix}{name}.")
