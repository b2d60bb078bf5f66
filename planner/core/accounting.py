"""Every row that a command reads is decided, or left out for a stated reason."""

from dataclasses import dataclass, field

PHRASES = {
    "earlier_day": "from an earlier day",
    "later_day": "from a later day",
    "already_seen": "already seen by an earlier run",
    "expired": "expired",
    "done": "already reviewed",
    "blocked": "already blocked",
    "held_out": "held out by the experiment",
    "learned_from": "only learned from",
    "passed": "already passed",
    "not_sampled": "from days that were not sampled",
}
"""Each reason for leaving a row out, in words that follow a count: "3 from a later day"."""


@dataclass(frozen=True)
class RowCount:
    read: int
    decided: int
    left_out: dict[str, int] = field(default_factory=dict)
    """By the reasons of PHRASES. One that left nothing out is not listed."""

    def __post_init__(self) -> None:
        counts = [self.decided, *self.left_out.values()]
        if unknown := self.left_out.keys() - PHRASES.keys():
            raise ValueError(f"{sorted(unknown)} are no reasons for leaving a row out.")
        if min(counts) < 0 or sum(counts) != self.read:
            raise ValueError(f"The rows do not add up: {self}.")
        used = {reason: count for reason, count in self.left_out.items() if count}
        object.__setattr__(self, "left_out", used)
