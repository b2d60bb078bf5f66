"""The `experiment` section of a scenario."""

import datetime
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from planner.core.errors import InputError
from planner.core.scenario.sections import LONGEST_WAIT, Section
from planner.core.scenario.values import Count, Day, Name, Share


def _two(arms: object) -> object:
    if not isinstance(arms, list | tuple) or len(arms) != 2:
        raise InputError("Name two policies, as in [optimal, threshold_0.5].")
    return arms


class Experiment(Section):
    """A live test: two policies on randomised days, some reviews left out at random, or both."""

    arms: Annotated[tuple[Name, Name], BeforeValidator(_two)] | None = None
    """Two policies, by name or formula. The difference is the first's lead over the second."""
    start: Day | None = None
    """The first day. Arms cannot be followed without it."""
    days: Count | None = None
    """How many calendar days it lasts. By default, it has no end."""
    holdout: Share = 0.0
    """The share of planned reviews that is not made, to measure what a review stops."""
    seed: Count = 0
    """Fixes the schedule and the held-out cases."""

    def covers(self, day: datetime.date | None) -> bool:
        if self.start is None or day is None:
            return self.start is None
        return 0 <= (day - self.start).days < (self.days or LONGEST_WAIT)

    def arms_ended_before(self, day: datetime.date) -> bool:
        return bool(self.arms and self.start and day > self.start and not self.covers(day))

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not (self.arms or self.holdout):
            raise InputError("Give arms, a holdout above 0, or both.")
        if self.holdout == 1:
            raise InputError("A holdout of 100% leaves no review to compare with. Try 5%.")
        if self.days is not None and not 1 <= self.days <= LONGEST_WAIT:
            raise InputError(f"It lasts from 1 to {LONGEST_WAIT:,} days.")
        return self
