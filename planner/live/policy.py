"""What every way of deciding on arrival has in common, and the threshold that teams use today."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from planner.core.arrays import Bools
from planner.live.queue import Place, Queue
from planner.live.stream import Arrival, Stream
from planner.policies.policy import OnArrival


class LivePolicy(OnArrival, ABC):
    """A way to decide cases as they arrive. Subclass it for your own, under a deadline."""

    @abstractmethod
    def holds(self, case: Arrival, queue: Queue) -> bool:
        """Say whether to hold a case for review. If not, it gets its best unreviewed action.

        Args:
            case: The case that has just arrived. It has no label.
            queue: What is waiting, who is in, and what is left of the limits.
        """

    def priority(self, case: Arrival) -> float:
        """Rank a held case. The highest is taken first, and among equals the oldest.

        Args:
            case: The case that has just been held.
        """
        return 0.0

    def takes(self, analyst: int, queue: Queue, first: int) -> Place | None:
        """Choose a free analyst's next case, which must be one that they can start.

        Args:
            analyst: Their position in the roster.
            queue: As it stands.
            first: Where the policy's own cases begin in `queue.waiting`.
        """
        for place in islice(queue.waiting, first, None):
            if queue.can_start(analyst, place.case):
                return place
        return None

    def may_hold(self, stream: Stream) -> Bools:
        """Rule out cases in bulk, only to speed up a replay.

        Args:
            stream: The cases to be replayed.
        """
        return np.ones(len(stream), dtype=bool)


@dataclass(frozen=True)
class LiveThreshold(LivePolicy):
    """Holds every case whose risk reaches the cut-off, however long the queue."""

    risk: float
    order: Literal["oldest", "score", "due"] = "oldest"
    """Which goes first: the oldest, the riskiest, or the one that is due soonest."""
    only_reachable: bool = False

    def holds(self, case: Arrival, queue: Queue) -> bool:
        return case.risk >= self.risk and (case.reachable or not self.only_reachable)

    def priority(self, case: Arrival) -> float:
        return case.risk if self.order == "score" else -case.due if self.order == "due" else 0.0

    def may_hold(self, stream: Stream) -> Bools:
        return (stream.risk >= self.risk) & (stream.reachable | (not self.only_reachable))
