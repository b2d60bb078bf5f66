"""What users report back: lists of decisions or finished reviews, and outcomes."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from planner.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Listing:
    """Some of a day's cases, each at most once. Each array is (listed,)."""

    cases: Ints
    actions: Ints
    """Positions in ACTIONS."""
    analysts: Ints
    """NOBODY where the file does not say."""
    minutes: Floats
    """NaN where the file does not say."""
    starts: Floats | None = None
    """In seconds since 1970, where a queue under a deadline gives them."""

    escalated: "Listing | None" = None
    """The reviews that ended in an escalation. A case may be in it once for each role."""

    def where(self, chosen: Bools) -> Self:
        return replace(
            self,
            cases=self.cases[chosen],
            actions=self.actions[chosen],
            analysts=self.analysts[chosen],
            minutes=self.minutes[chosen],
            starts=None if self.starts is None else self.starts[chosen],
        )


@dataclass(frozen=True)
class ReportedOutcomes:
    rows: pd.DataFrame
    """id, class, label and done (1, 0 or NaN), analyst ("" if not said), escalated, source, row."""
