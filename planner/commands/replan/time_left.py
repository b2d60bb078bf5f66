"""How much of the day remains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from planner.commands.arguments import in_range, listed
from planner.core.errors import InputError, parameter, quoted
from planner.core.limit import TOLERANCE, Limit
from planner.core.problem import Problem
from planner.runs.saved import SavedRun


@dataclass(frozen=True)
class TimeLeft:
    share: float | None = None
    """Of everyone's day."""
    minutes: Mapping[str, float] = field(default_factory=dict)
    """By analyst, or for each person in a role. It comes before the share."""

    def applied(self, problem: Problem, earlier: SavedRun) -> Problem:
        """With capacity cut to the work that is done plus the time that is left.

        Where nothing is said, a day that an earlier replan shortened stays short.
        """
        stated = {
            self._minute_limit(problem, person): left
            for name, left in self.minutes.items()
            for person in _people(problem, name)
        }

        def shortened(limit: Limit) -> Limit:
            if limit.kind == "rule":
                return limit
            used = problem.done.use_of(limit)
            if limit in stated:
                return replace(limit, upper=used + stated[limit])
            if self.share is None:
                return replace(limit, upper=earlier.in_force(limit))
            left = self.share * limit.upper
            whole = left if limit.unit == "minutes" else math.floor(left * (1 + TOLERANCE))
            return replace(limit, upper=min(limit.upper, used + whole))

        return replace(problem, limits=tuple(map(shortened, problem.limits)))

    @staticmethod
    def _minute_limit(problem: Problem, name: str) -> Limit:
        roster = problem.team.roster
        analyst = roster.position(name, parameter("left"))
        if not roster.shifts[analyst].present:
            raise InputError(
                f"{parameter('left')}: {quoted(name)} is absent or off today. Leave that name out."
            )
        for limit in problem.limits:
            if limit.unit == "minutes" and (limit.analyst == analyst or not roster.is_named):
                return limit
        raise InputError(
            f"{parameter('left')}: {quoted(name)} has no limit in minutes today. Give a share of "
            f"the day, as in {parameter('left', '50%')}."
        )


def _people(problem: Problem, name: str) -> list[str]:
    """A role stands for those in it who are on shift."""
    shifts = problem.team.roster.shifts
    return [shift.name for shift in shifts if shift.role.name == name and shift.present] or [name]


def as_time_left(left: object) -> TimeLeft:
    share = None
    minutes: dict[str, float] = {}
    for part in listed(left):
        if isinstance(part, str) and "=" in part:
            name, _, amount = part.rpartition("=")
            minutes[name.strip()] = _minutes(amount)
        elif isinstance(part, Mapping):
            minutes |= {str(name): _minutes(amount) for name, amount in part.items()}
        else:
            share = in_range(part, f"{parameter('left')} (as in 50%, or NAME=MINUTES)", high=1)
    return TimeLeft(share, minutes)


def _minutes(amount: float | str) -> float:
    if "%" in str(amount):
        raise InputError(
            f"{parameter('left')}: {quoted(amount)} is a share. After a name, give minutes, as in "
            "ana=90."
        )
    return in_range(amount, "left")
