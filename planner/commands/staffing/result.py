"""What a staffing study finds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.figures import DayFacts
from planner.commands.result import LazyTable, Result
from planner.core.summary import IF_SET, INLINE, TABLE, frame, keyed

CapacityChange = Literal["analyst", "overtime", "review"]


@dataclass(frozen=True, kw_only=True)
class TeamTotals:
    """What one team's plan comes to, on the mean day."""

    analysts: int | None
    """None where the scenario has a capacity and no roster."""
    reviews: float
    expected_saving: float
    saving_bound: float | None
    """Proven. None under a deadline, or where a backlog or an audit gives up some saving."""
    shortfall: float
    """Reviews that the rules demand and the plan lacks."""
    in_time: float | None = field(default=None, metadata=IF_SET)
    """Under a deadline, the share of held cases that are reviewed in time."""
    wages: float | None = field(default=None, metadata=IF_SET)
    """For a day. None where no role has a `daily_cost`."""
    net_saving: float | None = field(default=None, metadata=IF_SET)
    """The saving after wages."""


@dataclass(frozen=True, kw_only=True)
class BestTeam(TeamTotals):
    """Of the teams that come closest to the rules, the one that saves most after wages."""

    counts: Mapping[str, int]
    """By role."""
    current: bool
    """Whether it is today's team."""
    gain: float
    """Over today's team, after wages."""
    pays: bool | None
    """None where the bounds prove neither or, under a deadline, the 95% interval does not."""
    settled: bool
    """False where the search was cut short."""


@dataclass(frozen=True)
class MarginalWorth:
    """What one more analyst, an hour's overtime or one more review adds to the day's saving."""

    change: CapacityChange
    role: str | None
    """None for the team as a whole."""
    worth: float
    low: float | None
    """With `high`, the range that the two plans' bounds prove. Under a deadline it is a 95%
    interval, from how the worth varies by day."""
    high: float | None
    daily_cost: float | None
    net: float | None
    pays: bool | None
    """None without a cost, or where the cost lies within the range."""
    shortfall_removed: float


@dataclass(frozen=True, kw_only=True)
class NewShift:
    """What one more person adds to the mean day's saving, at a time when nobody is in today."""

    hour: int
    """The one in which it starts."""
    shift: str
    """Its hours, as a scenario writes them."""
    weekdays: str
    """Those on which it fills a gap."""
    role: str
    """Whose skills and hourly pay the person has."""
    worth: float
    low: float | None
    """With `high`, its 95% interval. None on one day."""
    high: float | None
    daily_cost: float | None
    net: float | None
    pays: bool | None
    """None without a cost, or where the interval cannot tell."""
    shortfall_removed: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StaffingResult(Result):
    """What other teams would save on one day, or on the mean day of a history."""

    day: DayFacts = field(metadata=INLINE)
    cases: int
    """After any growth."""
    days: int
    """How many each team was tried on."""
    growth: float | None
    """The share by which the arrivals were raised."""
    today: TeamTotals = field(metadata=INLINE)
    """The scenario's own team."""
    best_team: BestTeam | None
    """None where no role has a `daily_cost`."""
    margins: Sequence[MarginalWorth] = field(metadata=keyed("marginal"))
    uncovered_hours: Sequence[NewShift] | None = field(metadata=IF_SET)
    """Under a deadline, each hour in which nobody is in, staffed on its own."""
    new_shifts: Sequence[NewShift] | None = field(metadata=IF_SET)
    """Runs of those hours, each staffed as one shift. The one that nets most is first."""
    staffing: pd.DataFrame = field(metadata=TABLE)
    """The saving against each role's head count, or against the team's capacity."""
    teams: pd.DataFrame | None = field(metadata=TABLE)
    """Every team that was tried. None without a roster."""

    @LazyTable
    def marginal(self) -> pd.DataFrame:
        """`margins`, as a table."""
        return frame(self.margins, MarginalWorth)

    @LazyTable
    def hours(self) -> pd.DataFrame:
        """`uncovered_hours`, as a table."""
        return frame(self.uncovered_hours or (), NewShift)

    def _tables_lacking(self) -> Collection[str]:
        return ["hours"] if self.uncovered_hours is None else []
