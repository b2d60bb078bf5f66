"""What `experiment` finds."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from planner.commands.result import Result
from planner.core.summary import INLINE, TABLE
from planner.replay.holdout import Split
from planner.replay.scoring import Lead

UNDONE = 0.1


@dataclass(frozen=True)
class ArmsForecast:
    """What the history says of the two arms."""

    daily_gain: float
    """The first arm's lead on a day of work: the forecast, unless the labels contradict it."""
    power: float
    """The chance that the schedule's `days` give the better arm a verdict."""
    plain_days_needed: int | None
    """What a plain difference in the days' savings would need."""
    days_needed_on_outcomes: int | None
    """If only the reviewed cases get a label."""
    days_needed_if_undone: int | None
    """If one review in ten is left undone, at random."""
    replay: Lead
    """The first arm's lead over all the test days of the history."""
    replay_is_sooner: bool
    """Whether a backtest has a verdict already, or would have one in fewer days."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ExperimentResult(Result):
    """How long an experiment needs, what it costs, and its schedule."""

    arms: Sequence[str] | None
    holdout: float
    days_needed: int | None
    """The calendar days in which the arms' difference is found about 4 times in 5, and at least
    14. Queues are taken to be worked in full, and labels to come as in the history. With a
    holdout alone, `holdout_days_needed`. None where no difference is expected, or it would take
    over a century."""
    holdout_days_needed: int | None
    """The days that measure an effectiveness of one half to about 0.1 either way."""
    start: datetime.date
    """The scenario's, or else the day after the history."""
    days: int
    """Of the schedule: the scenario's, or else `days_needed`, up to a year."""
    block_days: int
    """The days in a row that follow one arm."""
    expected_cost: float
    """The saving given up over `days`, on the worse arm and on held-out reviews."""
    daily_cost: float
    """The same for a calendar day."""
    scenario_line: str
    """The `experiment` key that gives this schedule."""
    forecast: ArmsForecast | None = field(metadata=INLINE)
    """None with a holdout alone."""
    split: Split = field(metadata=INLINE)
    """The days of the history that it learned from and replayed."""
    schedule: pd.DataFrame = field(metadata=TABLE)
    """Each day's `date`, `weekday`, `arm` and `block`, and whether it `counts` in the result."""
