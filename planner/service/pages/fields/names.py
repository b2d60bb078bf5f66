"""What the forms call each setting, in their labels, their messages and their lists of changes."""

import re
from collections.abc import AsyncIterator, Mapping
from decimal import Decimal
from itertools import groupby
from typing import Any

from planner.core.errors import spelling_parameters
from planner.core.scenario import WEEKDAYS, Scenario
from planner.core.scenario.differences import differences
from planner.core.scenario.draft import NAMED_LISTS, value_at
from planner.report.words import MISSING, as_written

SETTINGS = {
    "costs.miss": (
        "Cost of a missed case",
        "What a positive costs if it gets through. A sum may use your columns.",
    ),
    "costs.review": ("Cost of a review", "Fees and the like, without wages."),
    "costs.false_alarm": ("Cost of a false alarm", "For holding up a good case."),
    "costs.effectiveness": ("Share of a loss that a catch prevents", "Such as 90%."),
    "costs.false_block": (
        "Cost of blocking a good case",
        "Leave it empty if you block nothing unseen.",
    ),
    "costs.expiry": ("Cost of a missed deadline", "Beyond the case's own loss."),
    "thresholds": ("Threshold", "The score from which you would review, to compare against."),
    "handling_minutes": ("Minutes for one review", ""),
    "timezone": ("Time zone", "Of the hours, and of midnight. Such as Europe/Paris."),
    "deadline.minutes": (
        "Deadline in minutes",
        "From arrival to the end of the review, as 90 or 2 hours.",
    ),
    "deadline.service_level": ("Service level", "The share that must be in time, such as 95%."),
    "backlog.days": ("Working days that it may wait", "After the day that it arrives."),
    "backlog.decay": ("Value lost with each day", "Of what a review would save, such as 10%."),
    "capacity.cases": ("Reviews a day, whole team", ""),
    "capacity.minutes": ("Minutes a day, whole team", ""),
    "labels.positive": ("Words for a positive", "Such as fraud. Put commas between them."),
    "labels.negative": ("Words for a negative", ""),
    "labels.unknown": ("Words for not known", ""),
    "labels.mature_after": (
        "Days until a case counts as negative",
        "If you hear only of positives, as with chargebacks. Otherwise leave it empty.",
    ),
    "input.date_order": ("Order of dates", ""),
    "input.decimal": ("Decimal mark", ""),
    "input.sheet": ("Sheet", ""),
    "input.encoding": ("Encoding", ""),
    # The commands' parameters, as their messages call them.
    "at": ("Threshold", ""),
    "history": ("Learn from outcomes", ""),
    "labels": ("Add outcomes", ""),
}
OF_AN_ITEM = {
    "count": ("People", ""),
    "minutes": ("Minutes a day", ""),
    "shift": ("Hours", "Such as 09:00-12:30, 13:30-17:00."),
    "cases": ("Reviews a day", "The most that each may do."),
    "days_off": ("Days off", "Such as 2027-12-24, 2027-12-31."),
    "speed": ("Speed", "At 2, a review takes half as long."),
    "catch_rate": ("Share of positives caught", "Such as 95%."),
    "daily_cost": ("Cost a day", "Of each. It prices a larger team."),
    "handles": ("Takes only cases where", ""),
    "where": ("For cases where", ""),
    "review": ("Review", ""),
    "at_least": ("At least", "A day, or all if there are fewer."),
    "at_most": ("At most", "A day."),
}
"""The settings of a role or a rule."""
_KEY_LABELS = {key: named[0] for key, named in (SETTINGS | OF_AN_ITEM).items() if not key.isalpha()}
_KEYS = re.compile(
    rf"(?<![\w.'])`?({'|'.join(map(re.escape, _KEY_LABELS))})\b`?(?!\.?\w|')(?: \(“Overrides”\))?"
)
_ITEM_KEYS = re.compile(rf"(?<![\w.'])(analysts|rules)\.[\w-]+\.({'|'.join(OF_AN_ITEM)})\b")
_REWORDED = {
    # A fault of a whole role or rule is laid at the first of its fields.
    r"^“.*?”: (?:analysts|rules)\.(?=.*?: )": "",
    "^the DataFrame": "The stored history",
    "the DataFrame": "the stored history",
    "^Still made up: .*": (
        "Some settings are still made up. Change them in What if, or confirm them on Today."
    ),
    r"The formula cannot be read\..*": "Type a number, such as 1500, or a sum such as amount + 15.",
    r" Their `reason` is .*": "",
    # Options of the commands that no page has.
    r" \(see “History from” and “Base rate”\)| and give a later “As of”": "",
}
_SHARES = ("effectiveness", "service_level", "decay", "catch_rate")


def label_of(path: str) -> str:
    setting, _, day = path.rpartition(".")
    if day in WEEKDAYS and not path.startswith("lookups."):
        return on_weekday(label_of(setting), day)
    if path in SETTINGS:
        return SETTINGS[path][0]
    section, _, rest = path.partition(".")
    if section in NAMED_LISTS and rest:
        name, _, key = rest.rpartition(".")
        return f"{name}, {_lower_label(key)}" if name else key
    plain = rest if section in ("assumptions", "lookups") else path
    return plain.replace("_", " ").replace(".", ", ").capitalize()


def on_weekday(label: str, day: str) -> str:
    return f"{label.replace(' a day', '')} on {day.capitalize()}"


def as_typed(path: str, value: Any) -> str:
    """On one line, since a browser sends a field back without its line breaks."""
    if isinstance(value, list):
        return ", ".join(as_typed(path, each) for each in value)
    if _is_share(path, value):
        return f"{Decimal(str(value)).scaleb(2):f}%"
    text = "" if value is None else " ".join(str(value).splitlines()).strip()
    return text.removesuffix(".0") if isinstance(value, float) else text


def changes_between(old: Scenario, new: Scenario) -> list[tuple[str, ...]]:
    """Each setting that differs, with its old value and its new one."""
    items = [_items(old), _items(new)]
    whole = {path: None for path in (*items[0], *items[1]) if not all(path in at for at in items)}
    changed: dict[str, list[Any]] = {}
    for path, values in differences([old, new]).items():
        if any(path.startswith(f"{item}.") for item in whole):
            continue
        setting = path.rpartition(".")[0] if path.endswith(_ON_WEEKDAYS) else path
        item, _, key = setting.rpartition(".")
        if item in items[0]:
            changed[setting] = [each[item].get(key) for each in items]
        else:
            changed[path] = values
    return [
        *((label_of(path), *(_shown(path, v) for v in values)) for path, values in changed.items()),
        *((path.partition(".")[2], *(_summary(at.get(path)) for at in items)) for path in whole),
    ]


def made_up(scenario: Scenario) -> list[str]:
    """Each placeholder that is left, with its value."""
    data, paths = scenario.resolved(), [path.split(".") for path in scenario.placeholders]
    settings = {".".join(keys).removesuffix(".value"): value_at(data, keys) for keys in paths}
    return [f"{label_of(path)}: {_shown(path, value)}" for path, value in settings.items()]


def in_form_words(message: str) -> str:
    """The model's messages name settings as a scenario file does."""
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message, flags=re.MULTILINE)
    message = _ITEM_KEYS.sub(lambda found: f"“{label_of(found[0])}”", message)
    return _KEYS.sub(lambda found: f"“{_KEY_LABELS[found[1]]}”", message)


async def naming_fields() -> AsyncIterator[None]:
    """Within a request, messages name a setting as the forms do."""

    def spelling(name: str, value: object) -> str:
        if not isinstance(value, Mapping):
            return f"“{label_of(name)}”"
        path, given = next(iter(value.items()))
        return f"“{label_of(path)}”" + ("" if given is ... else f" set to {as_written(given)}")

    with spelling_parameters(spelling, calibrate="the Scores report", plan="the plan"):
        yield


_ON_WEEKDAYS = tuple(f".{day}" for day in WEEKDAYS)


def _lower_label(key: str) -> str:
    return OF_AN_ITEM[key][0].lower() if key in OF_AN_ITEM else key.replace("_", " ")


def _is_share(path: str, value: Any) -> bool:
    is_named = path.startswith(("assumptions.", "lookups."))
    return type(value) in (int, float) and path.rpartition(".")[2] in _SHARES and not is_named


def _items(scenario: Scenario) -> dict[str, dict[str, Any]]:
    """Each role and rule by its path, with its settings."""
    data = scenario.resolved()
    return {f"{key}.{item.pop('name')}": item for key in NAMED_LISTS for item in data[key]}


def _summary(item: Mapping[str, Any] | None) -> str:
    """A role or a rule that has come or gone, on one line."""
    if item is None:
        return MISSING
    usual = {"speed": 1, "catch_rate": 1, "false_block_rate": 0, "days_off": []}
    given = ({"count": 1} if "speed" in item else {}) | dict(item)
    shown = (f"{_lower_label(k)} {_shown(k, v)}" for k, v in given.items() if v != usual.get(k))
    return "; ".join(shown)


def _shown(path: str, value: Any) -> str:
    if not isinstance(value, Mapping) or not value.keys() <= set(WEEKDAYS):
        return as_typed(path, value) if _is_share(path, value) else as_written(value) or MISSING
    stretches = []
    for each, days in groupby(WEEKDAYS, value.get):
        first, *others = map(str.capitalize, days)
        if each not in (None, 0, "off"):
            stretches.append(f"{as_written(each)} {' to '.join([first, *others[-1:]])}")
    return ", ".join(stretches) or "never"
