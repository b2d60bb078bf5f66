"""A decision for every case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.errors import InputError, quoted
from planner.core.problem import Problem

ACTIONS = ("pass", "review", "block")


@dataclass(frozen=True)
class Sample:
    """The audit's random reviews. Each array is (cases,)."""

    drawn: Bools
    inclusion: Floats
    """Each case's chance of a review: 1 if planned, and 0 if the audit could not have drawn it."""
    rest: Problem | None = None
    """The day less the reserve, for which the other reviews were chosen. It is not saved."""


class Schedule(NamedTuple):
    """A plan by the clock. Each array is (cases,), and times are in seconds since 1970."""

    start: Floats
    """NaN where there is no review, or it was made at a time that nobody knows."""
    end: Floats
    minutes: Floats
    day: Floats
    """On which the review's shift starts, counted from 1970. It uses that day's limits."""
    expired: Bools
    """Held, and not reviewed in time."""
    due: Floats
    gain: Floats
    """What the best review would save over the best unreviewed action."""
    reachable: Bools
    """Whether some shift could review it in time, with nothing else to do."""


class Withheld(NamedTuple):
    """An experiment's draw among the planned reviews. Each array is (cases,)."""

    entered: Bools
    """The reviews that could have been held out, those that were included."""
    held_out: Bools


@dataclass(frozen=True, init=False)
class Plan:
    """An action for each case of a `Problem`. Each array is (cases,), in the order of its `table`.

    `Plan.from_reviews` makes one from ids and names, and `plan_by_priority` from a ranking.
    """

    analyst_of: Ints
    """Each case's position in `problem.analysts`, or -1 where it is not reviewed."""
    blocked: Bools
    """The cases that are blocked without a review. By default, none."""
    sample: Sample | None
    """The audit's part of the reviews. The planner adds it."""
    alerts: Bools | None
    """The cases that the policy flagged, whether or not there was room for them."""
    gap: float | None
    """How far below a proven bound it is, where the policy has one."""
    priority: Floats | None
    """The order in which the policy would have them worked, highest first."""
    schedule: Schedule | None
    """When each review is made, under a deadline. The planner adds it."""
    withheld: Withheld | None
    """The draw of an experiment's holdout. The planner adds it."""

    def __init__(
        self,
        analyst_of: ArrayLike,
        blocked: ArrayLike | None = None,
        sample: Sample | None = None,
        alerts: ArrayLike | None = None,
        gap: float | None = None,
        priority: ArrayLike | None = None,
        schedule: Schedule | None = None,
        withheld: Withheld | None = None,
    ) -> None:
        analysts = _array(analyst_of, np.intp)
        vars(self).update(
            analyst_of=analysts,
            blocked=np.zeros(analysts.shape, bool) if blocked is None else _array(blocked, bool),
            sample=sample,
            alerts=None if alerts is None else _array(alerts, bool),
            gap=gap,
            priority=None if priority is None else np.asarray(priority, dtype=float),
            schedule=schedule,
            withheld=withheld,
        )

    @classmethod
    def from_reviews(
        cls,
        problem: Problem,
        reviews: Mapping[Any, str],
        blocked: Iterable[Any] | None = None,
    ) -> Self:
        """A plan from ids and analysts' names. Reviews that are done stay as they are.

        Args:
            problem: The day to decide.
            reviews: The analyst of each case to review, by its id.
            blocked: The ids to block. By default, the other cases where that is allowed and pays.
        """
        roster, names = problem.team.roster, dict(reviews)
        position = {name: roster.position(str(name), "The plan") for name in {*names.values()}}
        analyst_of = np.full(len(problem), NOBODY)
        analyst_of[_positions(problem, names)] = [position[name] for name in names.values()]
        analyst_of[problem.done.cases] = problem.done.analysts
        if blocked is None:
            return cls(analyst_of, (analyst_of == NOBODY) & (problem.unreviewed_saving > 0))
        return cls(analyst_of, np.isin(np.arange(len(problem)), _positions(problem, blocked)))

    @classmethod
    def reviewing(cls, problem: Problem, analyst_of_item: Ints) -> Self:
        """These reviews and the done ones, with every other case at its best unreviewed action."""
        analyst_of = problem.items.spread(analyst_of_item).copy()
        analyst_of[problem.done.cases] = problem.done.analysts
        return cls(analyst_of, blocked=(analyst_of == NOBODY) & (problem.unreviewed_saving > 0))

    @property
    def is_reviewed(self) -> Bools:
        """The cases that have an analyst."""
        return self.analyst_of != NOBODY

    @property
    def is_acted_on(self) -> Bools:
        """Reviewed or blocked."""
        return self.is_reviewed | self.blocked

    @property
    def is_held_out(self) -> Bools:
        """The cases that an experiment passes, and so closes, in place of their review."""
        return ~self.is_reviewed & (self.withheld is not None and self.withheld.held_out)

    @property
    def actions(self) -> Ints:
        """Each case's position in ACTIONS."""
        return self.is_reviewed + 2 * self.blocked.astype(np.intp)


def _array(values: ArrayLike, kind: type) -> NDArray[Any]:
    """Values of another kind are not cast, so that a check of the plan can refuse them."""
    array = np.asarray(values)
    return array if array.size else array.astype(kind)


def _positions(problem: Problem, ids: Iterable[Any]) -> Ints:
    texts = list(map(str, ids))
    positions: Ints = problem.cases.ids.get_indexer(texts)
    if (positions < 0).any():
        unknown = texts[positions.argmin()]
        raise InputError(
            f"The plan names {quoted(unknown)}, which is not among `problem.cases.ids`."
        )
    return positions
