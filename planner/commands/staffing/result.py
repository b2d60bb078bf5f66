"""What a staffing study finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.figures import DayFacts
from planner.commands.result import LazyTable, Result
from planner.core.summary import IF_SET, INLINE, TABLE, frame, keyed

CapacityChange = Literal["analyst", "overtime", "review", "team"]


@dataclass(frozen=True, kw_only=True)
class TeamTotals:
    """What one team's plan comes to."""

    analysts: int | None
    """None where the scenario has a capacity and no roster."""
    reviews: int
    expected_saving: float
    saving_bound: float | None
    """Proven. None where a backlog or an audit gives up some of today's saving on purpose."""
    shortfall: float
    """Reviews that the rules demand and the plan lacks."""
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
    """None where the bounds prove neither."""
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
    """With `high`, the range that the two plans' bounds prove."""
    high: float | None
    daily_cost: float | None
    net: float | None
    pays: bool | None
    """None without a cost, or where the cost lies within the range."""
    shortfall_removed: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StaffingResult(Result):
    """What other teams would save on one day."""

    day: DayFacts = field(metadata=INLINE)
    cases: int
    today: TeamTotals = field(metadata=INLINE)
    """The scenario's own team."""
    best_team: BestTeam | None
    """None where no role has a `daily_cost`."""
    margins: Sequence[MarginalWorth] = field(metadata=keyed("marginal"))
    staffing: pd.DataFrame = field(metadata=TABLE)
    """The saving against each role's head count, or against the team's capacity."""
    teams: pd.DataFrame | None = field(metadata=TABLE)
    """Every team that was tried. None without a roster."""

    @LazyTable
    def marginal(self) -> pd.DataFrame:
        """`margins`, as a table."""
        return frame(self.margins, MarginalWorth)
