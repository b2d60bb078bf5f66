"""What a backtest finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.result import LazyTable, Result
from planner.core.summary import HIDDEN, IF_SET, INLINE, TABLE, frame_by, keyed
from planner.policies.choice import OPTIMAL
from planner.replay.holdout import Split
from planner.replay.log import Log
from planner.replay.scoring import ForecastCheck, Lead, Score
from planner.replay.walk_forward.learning import Fit
from planner.replay.walk_forward.on_arrival import LIVE


@dataclass(frozen=True)
class PolicyScore(Score):
    """What one policy came to over the test days."""

    positives_missed: float
    overflow: int
    """Alerts and required cases that closed without a review."""
    shortfall: int
    """Reviews that the rules demanded and did not get."""
    left_open: int
    """Cases in its backlog after the last day."""
    largest_gap: float | None
    """On any day, between its plan and the proven bound. None where it proves nothing."""
    share_of_hindsight: float | None
    """How far it is from the tuned threshold's saving towards that of hindsight."""


@dataclass(frozen=True)
class LivePolicyScore(PolicyScore):
    """Under a deadline. The savings are net of what its expiries cost."""

    held: int
    expired: int
    """Held cases that nobody reviewed in time."""
    in_time: float | None
    """The share of its held cases that were reviewed. None where it held nothing."""
    unreachable: int
    """Held cases that no shift could have reached, however short the queue."""
    share_of_bound: float | None
    """Its forecast saving over `foresight_bound`."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BacktestResult(Result):
    """What each policy would have saved on days that it had not seen."""

    split: Split = field(metadata=INLINE)
    """The days that were learned from and tested on."""
    scores: Mapping[str, PolicyScore] = field(metadata=keyed("policies"))
    """By policy."""
    versus: Mapping[str, Lead]
    """The lead of `optimal`, or under a deadline of `live`, over each other policy."""
    forecast: ForecastCheck
    """The plan's result against its forecast."""
    test_positives: int
    audit_positives: int
    """The test positives that stand for other cases too."""
    unknown_labels: int
    """Test cases with no label, for which no random sample stands."""
    weighted: bool
    """Whether labels count for one over their `inclusion_probability`."""
    labels: str
    """How the history's labels were read, and what they lack. Empty where every case has one."""
    probabilities: Literal["calibration", "scenario"]
    """Where they came from."""
    label_delay: int
    refit: int | None
    fits: Sequence[Fit]
    causal_assumptions: Mapping[str, str]
    """What the savings rest on that no label can confirm."""
    by: str | None
    logs: Mapping[str, Log] = field(metadata=HIDDEN)
    """What happened to each case, by policy."""
    days: pd.DataFrame = field(metadata=TABLE)
    """Each policy's figures by day."""
    decisions: pd.DataFrame = field(metadata=TABLE)
    """Each policy's reviews and blocks."""
    groups: pd.DataFrame | None = field(metadata=TABLE)
    """With `by`, each policy's review and error rates in each group."""
    foresight_bound: float | None = field(default=None, metadata=IF_SET)
    """Under a deadline, a ceiling on the expected saving of a policy that knew every arrival."""
    hours: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Under a deadline, each policy's average day, hour by hour."""

    @property
    def subject(self) -> str:
        """The policy that the others are compared with."""
        return OPTIMAL if self.scenario.deadline is None else LIVE

    @LazyTable
    def policies(self) -> pd.DataFrame:
        """`scores`, as a table."""
        return frame_by("policy", self.scores)
