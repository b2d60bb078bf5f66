"""What a check of a queue finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.figures import DayFacts
from planner.commands.result import LazyTable, Result
from planner.core.summary import TABLE, frame, keyed
from planner.runs.loads import AnalystLoad, LimitUse

_IDS_LISTED = 5


@dataclass(frozen=True)
class Violation:
    """One way in which a queue cannot be worked, or falls short of a rule."""

    kind: Literal["capacity", "rule", "case"]
    name: str
    amount: float
    """The minutes or cases by which it is over or short, or the number of cases at fault."""
    message: str


def about_cases(name: str, what: str, ids: Sequence[str]) -> Violation:
    more = f" and {len(ids) - _IDS_LISTED:,} more" if len(ids) > _IDS_LISTED else ""
    return Violation("case", name, len(ids), f"{what}: {', '.join(ids[:_IDS_LISTED])}{more}.")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CheckResult(Result, DayFacts):
    """Whether a queue keeps the limits, and what it gives up against the best plan."""

    verdict: Literal["feasible", "infeasible", "not_proven"]
    feasible: bool | None
    """None where it is not proven either way."""
    not_proven: int
    """Reviews for which an analyst was neither found nor ruled out."""
    faults: Sequence[Violation] = field(metadata=keyed("violations"))
    """Each limit that it breaks."""
    cases: int
    unlisted: int
    """The day's cases that the queue does not name."""
    reviews: int
    blocked: int
    expected_cost: float
    expected_saving: float
    optimal_saving: float
    """The best plan's expected saving."""
    optimal_shortfall: int
    """Reviews that the rules demand and even the best plan lacks."""
    saving_bound: float
    """No plan that comes as close to the rules as the best one saves more."""
    gives_up: float
    """The best plan's objective less the queue's. A queue that breaks a limit may be ahead."""
    loads: Sequence[AnalystLoad] = field(metadata=keyed("analysts"))
    """Each analyst's day."""
    limit_uses: Sequence[LimitUse] = field(metadata=keyed("limits"))
    """How much of each capacity and rule is used."""
    differences: pd.DataFrame = field(metadata=TABLE)
    """The cases on which the best plan acts otherwise, costliest first."""

    @LazyTable
    def violations(self) -> pd.DataFrame:
        """`faults`, as a table."""
        return frame(self.faults, Violation)

    @LazyTable
    def analysts(self) -> pd.DataFrame:
        """`loads`, as a table."""
        return frame(self.loads)

    @LazyTable
    def limits(self) -> pd.DataFrame:
        """`limit_uses`, as a table."""
        return frame(self.limit_uses, LimitUse)
