"""A day that was planned again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from planner.commands.plan.result import PlanResult
from planner.core.summary import TABLE, keyed


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReplanResult(PlanResult):
    """The rest of a day. Its totals include the reviews that are done."""

    open_before: int
    """The earlier plan's reviews that are not done."""
    kept: int
    """Those of them that stay with their analyst."""
    moved: int
    """Those that are taken from an analyst who is still here."""
    change_counts: Mapping[str, int] = field(metadata=keyed("changes"))
    """The number of changes of each kind."""
    done: int
    arrivals: int
    """Cases that the earlier plan did not have."""
    done_saving: float
    open_saving: float
    stability: float
    """The share of the open work's saving that could be given up to keep reviews in place."""
    stability_cost: float
    """What was given up."""
    replaces: Sequence[str]
    """The hashes of the day's earlier runs, oldest first."""
    changes: pd.DataFrame | None = field(metadata=TABLE)
    """Each changed decision, and why. None from a folder whose file was edited or deleted."""

    def _replaces(self) -> Sequence[str]:
        return self.replaces
