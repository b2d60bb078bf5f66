"""One decision, explained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.result import LazyTable, Result
from planner.core.summary import IF_SET, frame, keyed


@dataclass(frozen=True)
class CaseCosts:
    """The scenario's costs, worked out for the case."""

    miss: float
    review: float
    false_alarm: float
    effectiveness: float
    false_block: float


@dataclass(frozen=True)
class CaseClass:
    """One of the scenario's `classes`, worked out for the case."""

    probability: float
    miss: float
    effectiveness: float


@dataclass(frozen=True)
class Alternative:
    """One thing that could be done with the case."""

    action: str
    analyst: str | None
    minutes: float
    cost_if_positive: float
    cost_if_negative: float
    expected_cost: float
    expected_saving: float


@dataclass(frozen=True)
class FullLimit:
    """A limit that has too little left for the case."""

    name: str
    unit: Literal["minutes", "cases"]
    needs: float
    left: float
    price: float | None
    """The saving from one more minute or case, where the plan has prices."""


@dataclass(frozen=True, kw_only=True)
class TurningPoints:
    """The nearest probability and miss cost, each changed alone, that change the action."""

    probability: float | None = None
    """None where no value would, or where that is not `settled`."""
    action_at_probability: str | None = None
    miss: float | None = None
    action_at_miss: str | None = None
    borderline: bool = False
    """Whether the case is so near the margin that how the day packs decided it."""
    method: Literal["re-solving", "prices"]
    exact: bool = False
    settled: bool = True
    """False where the search could not tell whether, or where, the decision turns."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ExplainResult(Result):
    """Why a case got its action, and what would change that."""

    id: str
    action: str
    """`pass`, `review` or `block`."""
    analyst: str | None
    start: str | None = field(default=None, metadata=IF_SET)
    """Under a deadline, the local time at which its review starts."""
    end: str | None = field(default=None, metadata=IF_SET)
    """And at which it ends."""
    due: str | None = field(default=None, metadata=IF_SET)
    """Under a deadline, the time by which a review must end."""
    policy: str
    """What decided the day."""
    reason: str
    """As in the table of decisions."""
    because: str
    """The reason, as a sentence."""
    score: float
    lower_is_riskier: bool
    probability: float
    classes: Mapping[str, CaseClass] | None = field(metadata=IF_SET)
    """By name. `probability` is then their sum, and `costs` has their mixture."""
    costs: CaseCosts
    expected_saving: float
    bundled_with: Sequence[str]
    """The ids of the other cases in its bundle."""
    alternatives: Sequence[Alternative] = field(metadata=keyed("options"))
    """Passing, blocking where that is allowed, and then each analyst's review, best first."""
    rules: Sequence[str]
    """Those that count the case."""
    kept_out_by: Sequence[FullLimit]
    turns_at: TurningPoints | None
    """None for a done or audit review, under a deadline, and under any policy but `optimal`."""

    @LazyTable
    def options(self) -> pd.DataFrame:
        """`alternatives`, as a table."""
        return frame(self.alternatives)
