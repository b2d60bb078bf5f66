"""Where each kind of analyst escalates to, and which cases they escalate in a replay."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import EVERY, Bools, Floats
from planner.core.escalation import share_and_minutes
from planner.core.scope import Scope
from planner.core.team import Team
from planner.core.timetable import Timetable


def lots(ids: pd.Index | list[str], seed: object) -> Floats:
    """A number in 0..1 for each id. It is a hash, so no other case and no label bears on it."""
    key = hashlib.sha256(str(seed).encode()).hexdigest()[:16]
    return pd.util.hash_array(np.asarray(ids, object), hash_key=key, categorize=False) / 2.0**64


@dataclass(frozen=True)
class Route:
    """From one kind of analyst to a senior kind. Each array is (cases,)."""

    to: int
    role: str
    ids: pd.Index
    share: Floats
    """0 where the senior does not handle the case."""
    minutes: Floats

    @classmethod
    def of_each_kind(cls, timetable: Timetable, scope: Scope, team: Team) -> Mapping[int, Self]:
        """`team` has one analyst of each kind."""
        routes, ids = {}, scope.cases.ids
        for kind, to in timetable.escalates_to.items():
            share, minutes = share_and_minutes(timetable.kinds[kind], scope)
            share, minutes = np.broadcast_to(share, len(ids)), np.broadcast_to(minutes, len(ids))
            share = np.where(team.handles.at(to, EVERY), share, 0.0)
            routes[kind] = cls(to, timetable.kinds[to].name, ids, share, minutes)
        return routes

    @cached_property
    def drawn(self) -> Bools:
        """Every policy meets the same draw, and none may see it."""
        return lots(self.ids, f"escalated to {self.role}") < self.share
