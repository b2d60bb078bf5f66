"""Numbers and names as a reader expects them. Each is spelt one way, on every page."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from planner.core.accounting import PHRASES, RowCount

_MOST_ROLES_NAMED = 12
MISSING = "-"

Spelling = Callable[[float | None], str]

_NOISE = 1e-7
"""What is left of equal sums of money when one is taken from the other."""
_SIGNS = ("$", "£", "€", "¥")
_POLICIES = {
    "optimal": "the plan",
    "live": "the live policy",
    "rule": "the exported rule",
    "hindsight": "perfect hindsight",
    "tuned_threshold": "the tuned threshold",
    "top_score": "highest score first",
    "top_miss_cost": "largest loss first",
    "top_value": "largest saving first",
    "value_per_minute": "most saved a minute",
    "oldest_first": "oldest first",
    "earliest_due": "soonest due first",
}


def policy_name(key: str) -> str:
    """What a policy does, in place of its key. One that a user named keeps that name."""
    return _POLICIES.get(key) or re.sub(r"^threshold_(?=[-\d])", "threshold ", key)


class Numeral(str):
    """It keeps its value, so that a column can be spelt alike with nothing rounded twice."""

    value: float

    @classmethod
    def of(cls, value: float, text: str) -> Self:
        numeral = cls(text)
        numeral.value = value
        return numeral


def number(value: float | None) -> str:
    """Whole from 1,000 up, to two decimals from 0.01, and to three digits below that."""
    if value is None:
        return MISSING
    if math.isclose(value, round(value), rel_tol=1e-11, abs_tol=_NOISE):
        value = round(value)
    if abs(value) >= 1000 or value == round(value):
        return Numeral.of(value, f"{round(value):,}")
    return Numeral.of(value, f"{value:.2f}" if abs(value) >= 0.01 else f"{value:.3g}")


def largest(cells: Iterable[str]) -> float:
    return max((abs(cell.value) for cell in cells if isinstance(cell, Numeral)), default=0)


def alike(column: Sequence[str], whole_from: float = 1000) -> list[str]:
    """With one precision for all its numerals. Only one that would then read as 0 keeps its own."""
    has_decimals = any("." in cell for cell in column if isinstance(cell, Numeral))
    places = 2 if has_decimals and largest(column) < whole_from else 0

    def spelt(cell: str) -> str:
        if not isinstance(cell, Numeral) or 0 < abs(cell.value) < 10**-places:
            return cell
        return f"{cell.value:{'+' * cell.startswith('+')}z,.{places}f}"

    return list(map(spelt, column))


def money(currency: str, value: float | None) -> str:
    return number(value) if value is None else in_currency(currency, number(value))


def in_currency(currency: str, figures: str) -> str:
    """A sign stands before each figure of a span, and a code once after them all."""
    if currency in _SIGNS:
        return re.sub(r"(?<!\S)[-+]?(?=\d)", rf"\g<0>{currency}", figures)
    return f"{figures} {currency}" if currency else figures


def signed(value: float | None) -> str:
    if value is None or value <= _NOISE:
        return number(value)
    return Numeral.of(value, f"+{number(value)}")


def head_counts(team: Mapping[str, int]) -> str:
    """Of many roles, only the largest are named."""
    roles = [role for role, people in team.items() if people]
    named = roles
    if len(roles) > _MOST_ROLES_NAMED:
        named = sorted(roles, key=lambda role: -team[role])[: _MOST_ROLES_NAMED // 2]
    text = ", ".join(f"{team[role]:,} {role}" for role in named) or "nobody"
    others = len(roles) - len(named)
    return text + (f", and people in {count(others, 'other role')}" if others else "")


def percent(share: float | None) -> str:
    if share is None:
        return MISSING
    share = round(share, 12) or 0.0  # Anything smaller is the noise of floating point.
    if abs(share) >= 0.01 or share == 0:
        return f"{share:.1%}"
    return f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"


def count(amount: float, noun: str) -> str:
    return f"{number(amount)} {noun if amount == 1 else noun + 's'}"


def ratio(value: float | None) -> str:
    """A measure from 0 to 1 that is no share, such as an F-score."""
    return MISSING if value is None else f"{value:.4f}"


def cut_off(threshold: float | None) -> str:
    """In full, since a rounded threshold flags other cases."""
    return "flag nothing" if threshold is None else np.format_float_positional(threshold, trim="-")


def span(low: float | None, high: float | None, spell: Spelling = number) -> str:
    """Beside an end in thousands, the other drops its decimals too. Equal ends are one figure."""
    if low is None:
        return MISSING
    if spell in (number, signed) and high is not None and max(abs(low), abs(high)) >= 1000:
        low, high = (round(end) if abs(end) >= 10 else end for end in (low, high))
    return " to ".join(dict.fromkeys([spell(low), spell(high)]))


def share_within(share: float | None, low: float, high: float) -> str:
    """A share with its interval, short enough for a row of several."""
    if share is None or math.isnan(share):
        return MISSING
    return f"{percent(share)} ({percent(low).removesuffix('%')}-{percent(high)})"


def as_written(value: Any) -> str:
    """As its author gave it. An assumption is never rounded."""
    match value:
        case None:
            return MISSING
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:,}".removesuffix(".0")
        case list():
            return ", ".join(map(as_written, value))
        case dict():
            return ", ".join(f"{key} {as_written(item)}" for key, item in value.items())
    return str(value)


def accounted_for(rows: RowCount) -> str:
    left_out = ", ".join(f"{n:,} {PHRASES[reason]}" for reason, n in rows.left_out.items())
    return f"Of {count(rows.read, 'row')} read, {rows.decided:,} count here. Left out: {left_out}."
