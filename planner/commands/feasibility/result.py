"""What a check of capacity finds."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import pandas as pd

from planner.calibration import Calibrator
from planner.capacity.workload import DailyCapacity, Fit
from planner.commands.result import Result
from planner.core.scenario.values import Weekday
from planner.core.summary import HIDDEN, IF_SET, TABLE, Summary, keyed, summarised


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Flagging:
    """What some alerts come to. A figure is None where neither labels nor probabilities give it."""

    alerts_per_day: float
    caught_per_day: float | None = None
    precision: float | None = None
    recall: float | None = None
    saving_per_day: float | None = None
    """If every alert is reviewed."""
    precision_low: float | None = field(default=None, metadata=IF_SET)
    """Where the labels do not speak for every case, the least that the rest could make it."""
    precision_high: float | None = field(default=None, metadata=IF_SET)
    recall_low: float | None = field(default=None, metadata=IF_SET)
    recall_high: float | None = field(default=None, metadata=IF_SET)


@dataclass(frozen=True, kw_only=True)
class RaiseThreshold(Flagging):
    """The lowest feasible threshold, and what moving to it gives up."""

    threshold: float | None
    reviews_per_day: float
    positives_lost_per_day: float | None
    saving_lost_per_day: float | None


@dataclass(frozen=True, kw_only=True)
class AutoBlock(Flagging):
    """The fewest top alerts to block so that the rest fit."""

    block_threshold: float | None
    reviews_per_day: float
    blocked_per_day: float
    false_blocks_per_day: float | None


@dataclass(frozen=True, kw_only=True)
class ReachableOnly(Flagging):
    """Under a deadline: let an alert pass where no shift could review it in time."""

    reviews_per_day: float
    in_time: float | None
    """Of the alerts that are still held."""
    feasible: bool
    """Whether this is enough on its own."""
    positives_lost_per_day: float | None


@dataclass(frozen=True)
class RankBetter:
    """The optimal plan, or `live` under a deadline, beside this threshold worked from the top."""

    days: int
    """How many of the latest days were planned."""
    alerts_per_day: float
    """The plan's reviews."""
    expected_saving_per_day: float
    threshold_expected_saving_per_day: float
    gain_per_day: float


@dataclass(frozen=True, kw_only=True)
class AddAnalysts(Flagging):
    """The team that it would take or, with no personal limits, the capacity."""

    reviews_per_day: float
    team: Mapping[str, int] | None = field(default=None, metadata=IF_SET)
    analysts: int | None = field(default=None, metadata=IF_SET)
    added: int | None = field(default=None, metadata=IF_SET)
    capacity: Mapping[str, float] | None = field(default=None, metadata=IF_SET)
    """Of the mean day, in `minutes` and `cases`."""
    shifts: Mapping[str, str | Mapping[Weekday, str]] | None = field(default=None, metadata=IF_SET)
    """The hours of each new role in `team`, for alerts that today's shifts cannot reach."""
    wages_per_day: float | None = None


@dataclass(frozen=True)
class WaysOut:
    """A way is None where it would not work, or cannot be priced."""

    raise_threshold: RaiseThreshold | None = None
    auto_block: AutoBlock | None = None
    rank_better: RankBetter | None = None
    add_analysts: AddAnalysts | None = None
    reachable_only: ReachableOnly | None = field(default=None, metadata=IF_SET)


@dataclass(frozen=True)
class AlertBacklog:
    """Alerts that wait at the end of a day."""

    final: float
    highest: float
    expired: float | None
    """None where nothing may wait. The others are then the backlog that would build."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FeasibilityResult(Flagging, Result):
    """Whether the team can work a threshold, and what it could do if not."""

    feasible: bool
    threshold: float | None = None
    """None for a vendor's figures."""
    cases: int | None = None
    lowest_feasible_threshold: float | None = None
    """The one that flags most, of those that are feasible. None flags nothing."""
    rules_fit: bool | None = None
    """False where the reviews that the rules require overload the team on their own."""
    lower_is_riskier: bool
    fit: Fit
    fit_meaning: str
    """What it takes to be feasible, in words."""
    service_level: float | None = None
    """Under a deadline, the share of alerts that must be reviewed in time. None asks for all."""
    in_time: float | None = None
    """Under a deadline, the share of alerts and required cases that are reviewed in time."""
    held: int | None = None
    """Under a deadline, the alerts and required cases of the whole file."""
    expired: int | None = None
    """Those of them that miss their deadline."""
    unreachable: int | None = None
    """Those of the expired that no shift could reach. The rest are lost to the queue."""
    volume: float | None
    growth: float | None = None
    base_rate: float | None
    basis: Literal["labels", "probabilities", "figures"] | None
    """Where what the alerts catch comes from."""
    day_count: int = field(metadata=keyed("days"))
    reviews_per_day: float
    """Those that the alerts and the rules ask for together."""
    required_per_day: float
    """Those that the rules require."""
    minutes_per_day: float | None
    """Handling minutes at speed 1."""
    capacity: DailyCapacity
    overloaded_days: int
    """Days whose reviews cannot all be worked on the day."""
    overloaded_share: float
    unproven_days: int
    """Overloaded days for which an assignment was neither found nor ruled out."""
    unstaffed_days: int
    """Days on which nobody on shift handles one of the alerts."""
    highest_load: float | None
    """The worst day's demand over its capacity. None where a day is unstaffed."""
    highest_staffed_load: float | None
    mean_load: float | None
    worst_day: datetime.date | None
    backlog: AlertBacklog
    analysts: int | None
    analysts_needed: int | None
    """None with no personal limits, or where no number would do."""
    team_needed: Mapping[str, int] | None
    """By role."""
    team_proven: bool | None
    """Whether every smaller team was ruled out."""
    calibration: Calibrator | None = None
    mitigations: WaysOut | None = field(metadata=HIDDEN)
    """The ways out. None where the threshold is feasible."""
    notes: Sequence[str] = ()
    days: pd.DataFrame = field(metadata=TABLE)
    """Each day's reviews against its capacity."""
    hours: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Under a deadline, the alerts by the hour at which they arrive."""
    ways_out: pd.DataFrame | None = field(init=False, metadata=TABLE)
    """`mitigations`, as a table."""

    def __post_init__(self) -> None:
        rows = [{"way": name} | way for name, way in self._ways_out().items() if way]
        table = pd.json_normalize(rows) if rows else pd.DataFrame(columns=["way"])
        object.__setattr__(self, "ways_out", table if self.mitigations else None)

    @cached_property
    def summary(self) -> Summary:
        """The figures as plain data, as in `summary.json`."""
        return super().summary | {"ways_out": self._ways_out()}

    def _ways_out(self) -> Summary:
        return summarised(self.mitigations) or {}
