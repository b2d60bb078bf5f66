"""Users' policies under a deadline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.core.errors import InputError, quoted
from planner.live.policy import LivePolicy
from planner.live.queue import Place, Queue
from planner.live.stream import Arrival, Stream

_CASES_TRIED_ALONE = 8


@dataclass(frozen=True)
class ByPriority(LivePolicy):
    """Holds the cases whose priority is above zero, and takes the highest first."""

    priorities: Floats
    """By position in the stream."""

    @classmethod
    def of(cls, name: str, stream: Stream, of_cases: Callable[[Stream], Floats]) -> Self:
        """All are ranked at once, for speed. Some are tried alone, to see that it is the same."""
        priorities = of_cases(stream)
        ranked = np.argsort(priorities, kind="stable")
        for at in np.unique(ranked[np.linspace(0, len(ranked) - 1, _CASES_TRIED_ALONE, dtype=int)]):
            alone = of_cases(stream.take(np.array([at])))[0]
            if not math.isclose(alone, priorities[at], rel_tol=1e-4, abs_tol=1e-9):
                raise InputError(
                    f"The policy {quoted(name)} gives case "
                    f"{quoted(stream.terms.cases.ids[stream.case[at]])} the priority {alone:g} "
                    f"alone, and {priorities[at]:g} among the others. Under a deadline, later "
                    "cases are not yet known. Rank each case by its own columns."
                )
        return cls(priorities)

    def holds(self, case: Arrival, queue: Queue) -> bool:
        return bool(self.priorities[case.position] > 0)

    def priority(self, case: Arrival) -> float:
        return float(self.priorities[case.position])

    def may_hold(self, stream: Stream) -> Bools:
        return self.priorities > 0


@dataclass(frozen=True)
class Supervised(LivePolicy):
    """A user's subclass. It meets cases one by one, and what it chooses must be possible."""

    name: str
    policy: LivePolicy

    def holds(self, case: Arrival, queue: Queue) -> bool:
        return bool(self.policy.holds(case, queue))

    def priority(self, case: Arrival) -> float:
        priority = self.policy.priority(case)
        if not isinstance(priority, int | float | np.number) or math.isnan(priority):
            raise InputError(
                f"The policy {quoted(self.name)} gives case {quoted(case.id)} the priority "
                f"{quoted(priority)}. Give a number."
            )
        return float(priority)

    def takes(self, analyst: int, queue: Queue, first: int) -> Place | None:
        place = self.policy.takes(analyst, queue, first)
        if place is None or (queue.is_waiting(place) and queue.can_start(analyst, place.case)):
            return place
        raise InputError(
            f"The policy {quoted(self.name)} gave {quoted(queue.timetable.names[analyst])} a case "
            "that they cannot start. Choose among `queue.waiting`, and ask `queue.can_start`."
        )
