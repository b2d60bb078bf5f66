"""An experiment's random choices. Each follows from the seed alone, so anyone can repeat it."""

import datetime
import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.scenario.experiment import Experiment
from planner.core.scenario.sections import LONGEST_WAIT
from planner.core.times import MINUTES_IN_A_DAY

WEEK = 7
_SHORT_DEADLINE = 6 * 60
"""Under one of up to this many minutes, too little work crosses midnight to need blocks."""


class ScheduledDay(NamedTuple):
    """A day's place in the schedule."""

    arm: int
    """Its position in `arms`."""
    block: int
    pair: int
    """The two blocks of a pair have one arm each, by the toss of a coin. This is the first."""
    counts: bool
    """False early in a block, while the other arm's work may still be open."""


@dataclass(frozen=True)
class Rota:
    """Which arm each day follows."""

    experiment: Experiment
    washout: int
    """The days for which one day's work may stay open."""

    @classmethod
    def of(cls, experiment: Experiment, scenario: Scenario) -> Self:
        """A wait whose length only the cases can tell is allowed a week."""
        washout: float | None = 0
        if scenario.backlog:
            washout = scenario.backlog.days.greatest
        elif scenario.deadline:
            minutes = scenario.deadline.minutes.greatest
            if minutes is None or minutes > _SHORT_DEADLINE:
                washout = minutes and minutes / MINUTES_IN_A_DAY
        return cls(experiment, WEEK if washout is None else math.ceil(washout))

    @property
    def block_days(self) -> int:
        """One day, or enough whole weeks that at least half of a block counts."""
        return WEEK * math.ceil(2 * self.washout / WEEK) or 1

    def slot(self, day: datetime.date | None) -> ScheduledDay | None:
        """None on a day that follows no arm."""
        experiment = self.experiment
        if not experiment.arms:
            return None
        if experiment.start is None:
            raise InputError("experiment.start is not set. Give the first day of the arms.")
        if not _covers(experiment, day):
            return None
        assert day is not None
        block, into_block = divmod((day - experiment.start).days, self.block_days)
        pair = self._pair(block)
        heads = _uniform(experiment.seed, f"pair {pair}") < 0.5
        return ScheduledDay(int(heads ^ (block != pair)), block, pair, into_block >= self.washout)

    def _pair(self, block: int) -> int:
        """A day pairs with the same weekday of the other week in its fortnight.

        Longer blocks pair with their neighbours, and so do last days that have no such weekday.
        """
        if self.block_days > 1:
            return block - block % 2
        into_fortnight = block % (2 * WEEK)
        if into_fortnight >= WEEK:
            return block - WEEK
        alone_from = max(block - into_fortnight, (self.experiment.days or LONGEST_WAIT) - WEEK)
        return block if block < alone_from else block - (block - alone_from) % 2


def arm_on(day: datetime.date | None, scenario: Scenario) -> str | None:
    """The name or formula of the policy that the day must follow. None outside an experiment."""
    if (experiment := scenario.experiment) is None or experiment.arms is None:
        return None
    slot = Rota.of(experiment, scenario).slot(day)
    return None if slot is None else experiment.arms[slot.arm]


def holdout_on(day: datetime.date | None, scenario: Scenario) -> float:
    """The share of the day's planned reviews that is left out."""
    experiment = scenario.experiment
    return experiment.holdout if experiment and _covers(experiment, day) else 0.0


def held_out(keys: Iterable[str], day: datetime.date | None, scenario: Scenario) -> Bools:
    """Whether each case is left out, should its review be planned and no rule require it.

    A key is the case's id, or its bundle's key. It has the same answer on every day of a holdout.
    """
    share, seed = holdout_on(day, scenario), scenario.experiment.seed if scenario.experiment else 0
    return np.array([_uniform(seed, f"case {key}") < share for key in keys], dtype=bool)


def check_unchanged(earlier: Scenario, later: Scenario, between: str) -> None:
    """For the scenarios of two days of one experiment. `between` names their runs."""
    before, after = _settings(earlier), _settings(later)
    for name in before | after:
        if before.get(name) != after.get(name):
            raise InputError(
                f"The experiment changed midway: between {between}, {name} went from "
                f"{before.get(name, 'unset')} to {after.get(name, 'unset')}. Days under other "
                "settings are not one experiment. Keep its settings to its end, or begin another "
                "with a new experiment.start and report on each one's runs alone."
            )


def _settings(scenario: Scenario) -> dict[str, object]:
    if (experiment := scenario.experiment) is None:
        return {}
    given = experiment.model_dump(mode="json", exclude_none=True)
    settings = {f"experiment.{key}": value for key, value in given.items()}
    if experiment.arms:
        settings["the days for which work carries over"] = Rota.of(experiment, scenario).washout
    return settings


def _covers(experiment: Experiment, day: datetime.date | None) -> bool:
    if day is None and experiment.start is not None:
        raise InputError(
            f"The experiment goes by the date, and these cases have none. Give {parameter('date')}."
        )
    return experiment.covers(day)


def _uniform(seed: int, subject: str) -> float:
    """From 0 up to 1. A hash stays the same across versions, as a generator's stream need not."""
    digest = hashlib.sha256(f"{seed} {subject}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48
