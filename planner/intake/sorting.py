"""What became of the rows that were read for a day, and which mandatory ones were left out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from planner.core.accounting import PHRASES, RowCount
from planner.core.arrays import Bools
from planner.core.cases import Cases
from planner.core.errors import quoted
from planner.core.scenario import Scenario
from planner.core.scope import Scope

_IDS_SHOWN = 5


class Sorted(NamedTuple):
    """Some cases that were read. Each array is (cases,)."""

    cases: Cases
    left_out: Mapping[str, Bools]
    """By reason."""
    owed: Bools
    """The cases that a rule requires, and that have not had their review."""


@dataclass(frozen=True)
class Intake:
    rows: RowCount
    required_left_out: dict[str, list[str]]
    """The ids, by reason."""

    @classmethod
    def of(cls, decided: Cases, parts: Iterable[Sorted]) -> Self:
        read = 0
        counts: dict[str, int] = {}
        required: dict[str, list[str]] = {}
        for cases, left_out, owed in parts:
            read += len(cases)
            for reason, rows in left_out.items():
                counts[reason] = counts.get(reason, 0) + int(np.count_nonzero(rows))
                if (named := rows & owed).any():
                    required.setdefault(reason, []).extend(cases.ids[named].tolist())
        return cls(RowCount(read, len(decided), counts), required)

    def warnings(self) -> Iterator[str]:
        for reason, ids in self.required_left_out.items():
            fate = "have expired unreviewed"
            if reason != "expired":
                fate = f"are left out as {PHRASES[reason]}"
            yield f"Mandatory cases {fate}: {some_of(ids)}."


def mandatory(cases: Cases, scenario: Scenario) -> Bools:
    """Those that a `review: all` rule covers, or might cover but for a blank cell."""
    scope, covered = Scope(cases, scenario), np.zeros(len(cases), dtype=bool)
    for rule in scenario.rules:
        if rule.review == "all":
            covered |= True if rule.where is None else scope.may_hold(rule.where)
    return covered


def some_of(ids: list[str]) -> str:
    return f"{len(ids):,}, such as {', '.join(map(quoted, ids[:_IDS_SHOWN]))}"
