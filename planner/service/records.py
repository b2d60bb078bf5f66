"""The rows that the service stores. Times are seconds, and days are local days, since 1970."""

from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

Role = Literal["system", "analyst", "lead"]
Action = Literal["pass", "review", "block"]
State = Literal["passed", "blocked", "open", "in_review", "done", "expired"]
Outcome = Literal["positive", "negative", "escalated"]
EventKind = Literal[
    "arrived", "started", "renewed", "finished", "escalated", "skipped", "lapsed", "released",
    "expired", "passed", "blocked", "labelled",
    "scenario", "day", "absent", "present", "sampled",
]  # fmt: skip
Fields = dict[str, Any]
"""A case's own columns."""


class EscalatedReview(NamedTuple):
    """A review that ended with its case handed on to a senior role."""

    analyst: str
    started: int
    minutes: float
    shift: int
    to: str
    needs: float
    """The minutes that the case takes there."""


class Case(NamedTuple):
    """A case, the answer that it was given, and where the log has left it."""

    id: str
    json: str
    """Its own columns, without its label."""
    arrived: int
    day: int
    """On which it was received."""
    version: int
    """Of the scenario that answered it."""
    action: Action = "review"
    reason: str = "unplanned"
    priority: float = 0.0
    due: int | None = None
    probability: float | None = None
    worthwhile: bool = False
    """Whether a review was expected to save anything."""
    state: State = "open"
    closed: int | None = None
    """The day from which no decision concerns it."""
    chance: float = 0.0
    """That the audit would draw it. 0 where the audit does not cover it."""
    drawn: bool = False
    entered: bool = False
    """Whether it was in the draw of an experiment's holdout."""
    analyst: str | None = None
    started: int | None = None
    lease: int | None = None
    """When it goes back, if it has no outcome by then."""
    minutes: float | None = None
    """That its review was planned to take."""
    shift: int | None = None
    """The day whose limits its review counts towards."""
    chosen_for: str | None = None
    """The reason that it had when its review started."""
    skipped_by: str | None = None
    """A JSON list of names."""
    escalated: str | None = None
    """A JSON list of `EscalatedReview`, the oldest first."""
    outcome: Outcome | None = None
    finished: int | None = None
    label: int | None = None
    label_class: str | None = None
    """Of a positive, where the scenario has `classes`."""
    labelled: int | None = None
    loss: float | None = None
    """The money that was really lost, where a label came with it."""

    @property
    def fields(self) -> Fields:
        return from_json(self.json)

    @property
    def escalations(self) -> list[EscalatedReview]:
        return list(map(EscalatedReview._make, from_json(self.escalated))) if self.escalated else []

    def answered(self, *answer: Any) -> "Case":
        """With the fields from `action` on, in their order. It is far quicker than `_replace`."""
        return Case(*self[:5], *answer)

    @property
    def is_held_out(self) -> bool:
        return "held_out" in (self.reason, self.chosen_for) and self.state != "done"

    @property
    def skippers(self) -> list[str]:
        return from_json(self.skipped_by) if self.skipped_by else []


class Event(NamedTuple):
    """One line of the log."""

    seq: int
    """From 1, with no gaps, in the order in which events were committed."""
    time: int
    event: EventKind
    case_id: str | None = None
    action: Action | None = None
    analyst: str | None = None
    outcome: str | None = None
    reason: str | None = None
    author: str | None = None


class Version(NamedTuple):
    """A scenario as someone saved it."""

    number: int
    time: int
    author: str
    reason: str
    json: str

    @property
    def data(self) -> dict[str, Any]:
        return from_json(self.json)


class Credential(NamedTuple):
    """A token, a sign-in link or a browser's session, without its secret."""

    id: str
    kind: Literal["token", "link", "session"]
    name: str
    role: Role
    created: int
    author: str
    expires: int | None = None
    revoked: int | None = None
    seen_version: int | None = None
    """The version of the scenario that it last read through the API."""
