"""What a sensitivity study finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.figures import DayFacts, LiveTotals, ProvenTotals
from planner.commands.result import LazyTable, Result
from planner.core.summary import IF_SET, INLINE, frame, keyed

BreakEvenKind = Literal[
    "best_threshold_changes",
    "flagging_stops_paying",
    "plan_stops_beating_rule",
    "queue_stops_paying",
    "reviewing_stops_paying",
]


@dataclass(frozen=True, kw_only=True)
class PlanAtPoint(ProvenTotals):
    """The day planned again at one point of a sweep."""

    regret: float | None
    """What keeping today's queue gives up here. None where that queue does not fit."""
    changed: int | None
    """The cases whose action differs from today's."""


@dataclass(frozen=True, kw_only=True)
class LiveAtPoint(LiveTotals):
    """Under a deadline, the arrivals decided again by `live` at one point of a sweep."""

    regret: float
    """What going by today's costs gives up here."""
    regret_margin: float
    """A regret below this may be chance."""
    changed: int
    """The cases that today's costs would give another answer here."""


@dataclass(frozen=True)
class ThresholdAtPoint:
    """The cheapest threshold at one point of a sweep, over all the labelled cases."""

    threshold: float | None
    """None flags nothing."""
    flagged: int
    cost: float
    threshold_saving: float
    """Against flagging nothing."""
    threshold_regret: float
    """What keeping today's cheapest threshold gives up here."""


@dataclass(frozen=True)
class SweepPoint:
    """One combination of values."""

    values: Mapping[str, float]
    """By path. Any other number is as written."""
    expected_saving: float | None
    """Of its plan. None without probabilities."""
    reviews: int | None
    plan: PlanAtPoint | LiveAtPoint | None = field(metadata=INLINE)
    """None without probabilities."""
    cheapest: ThresholdAtPoint | None = field(metadata=INLINE)
    """None without labels."""


@dataclass(frozen=True)
class PlanAsWritten:
    """Today's queue or, under a deadline, what `live` comes to."""

    expected_saving: float
    reviews: int
    shortfall: int


@dataclass(frozen=True)
class ThresholdAsWritten:
    """Today's cheapest threshold."""

    threshold: float | None
    cost: float
    threshold_saving: float


@dataclass(frozen=True)
class AsWritten:
    """The answers with nothing varied."""

    plan: PlanAsWritten | None = field(metadata=INLINE)
    """None without probabilities."""
    cheapest: ThresholdAsWritten | None = field(metadata=INLINE)
    """None without labels."""


@dataclass(frozen=True)
class TornadoBar:
    """One number varied alone. It judges today's queue or, without one, today's threshold."""

    path: str
    current: float | None
    """Its value today. None where it is unset, or differs by case."""
    low: float
    high: float
    regret: float | None
    """The most that keeping today's decision gives up, where it can be kept."""
    regret_at: float | None
    always_fits: bool
    """Whether today's queue fits the limits over the whole range."""
    matters: bool
    """Whether it is a reason to change the decision."""
    matters_from: float | None
    """The value tried, nearest to today's, at which today's decision clearly gives something up."""
    regret_from: float | None
    """What it gives up there."""
    saving_at_low: float
    saving_at_high: float
    swing: float
    """The largest saving in the range, less the smallest."""


@dataclass(frozen=True)
class BreakEven:
    """The nearest value to today's at which an answer changes."""

    path: str
    kind: BreakEvenKind
    value: float
    until: float
    """How far the new answer holds."""
    side: Literal["below", "above"]
    """The side of `value` on which it holds."""
    current: float | None
    threshold: float | None
    """The new cheapest threshold, or the rule that the plan stops beating."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SensitivityResult(Result):
    """Which of the scenario's numbers change the decision."""

    as_written: AsWritten
    bars: Sequence[TornadoBar] = field(metadata=keyed("tornado"))
    """Largest regret first."""
    crossings: Sequence[BreakEven] = field(metadata=keyed("break_evens"))
    points: Sequence[SweepPoint] = field(metadata=keyed("runs"))
    grid: Mapping[str, Sequence[float]]
    """The values of each path that is varied together with the others."""
    filled_in: Mapping[str, float]
    """The middles of the ranges, which stand in for the costs of a scenario that has none."""
    nothing_to_vary: bool
    """Whether no number was named and none has a range."""
    causal_assumptions: Mapping[str, str]
    """What the savings rest on that no label can confirm."""
    plans_skipped: bool
    """Whether there were no probabilities to plan with."""
    day: DayFacts | None = field(metadata=INLINE)
    rules_met: bool | None = field(metadata=IF_SET)
    """By today's queue."""
    statuses: Mapping[str, int] | None = field(metadata=IF_SET)
    """How many of the points' searches ended in each way."""

    @property
    def decision(self) -> Literal["queue", "policy", "threshold"]:
        """What the tornado judges."""
        return (
            "threshold" if self.plans_skipped else "policy" if self.scenario.deadline else "queue"
        )

    @LazyTable
    def runs(self) -> pd.DataFrame:
        """`points`, as a table. A path's cell is blank where it is left as written."""
        parts = zip(*((each.plan, each.cheapest) for each in self.points), strict=True)
        figures = [pd.DataFrame(map(vars, part)) for part in parts if part[0]]
        return pd.concat([pd.DataFrame(each.values for each in self.points), *figures], axis=1)

    @LazyTable
    def tornado(self) -> pd.DataFrame:
        """`bars`, as a table."""
        return frame(self.bars)

    @LazyTable
    def break_evens(self) -> pd.DataFrame:
        """`crossings`, as a table."""
        return frame(self.crossings, BreakEven)
