"""Every row that a command reads is decided, or left out for a stated reason."""

from dataclasses import dataclass, field

from planner.core.findings import Summary

PHRASES = {
    "earlier_day": "from an earlier day",
    "later_day": "from a later day",
    "already_seen": "already seen by an earlier run",
    "expired": "expired",
    "done": "already reviewed",
    "blocked": "already blocked",
    "passed": "already passed",
}
"""Each reason for leaving a row out, in words that follow a count: "3 from a later day"."""


@dataclass(frozen=True)
class RowCount:
    read: int
    decided: int
    left_out: dict[str, int] = field(default_factory=dict)
    """By the reasons of PHRASES."""

    def __post_init__(self) -> None:
        counts = [self.decided, *self.left_out.values()]
        if unknown := self.left_out.keys() - PHRASES.keys():
            raise ValueError(f"{sorted(unknown)} are no reasons for leaving a row out.")
        if min(counts) < 0 or sum(counts) != self.read:
            raise ValueError(f"The rows do not add up: {self}.")

    def summary(self) -> Summary:
        """What a summary holds under "rows". A reason that left nothing out is not listed."""
        left_out = {reason: int(count) for reason, count in self.left_out.items() if count}
        return {"read": int(self.read), "decided": int(self.decided), "left_out": left_out}
