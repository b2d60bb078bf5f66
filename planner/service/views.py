"""What the service answers. The API's description is derived from these types."""

import datetime
from dataclasses import dataclass

from planner.runs.decisions import REASONS
from planner.service.records import Action, Fields, Outcome, State

WHY = REASONS | {
    "policy": "On arrival, what a review would save was weighed against how busy the team was.",
    "forbidden": REASONS["excluded"],
    "quota": "It helps to meet a rule's minimum.",
    "assigned": "A lead assigned it.",
    "no_senior": "It was escalated, and nobody who can take it is in and has room.",
    "too_old": "It arrived after its last day in the backlog.",
    "too_late": "It was received too long after its date for a review to end by its deadline.",
    "unplanned": "It arrived while no plan could be made, and is held to be safe.",
}
"""Each `reason`, in a sentence."""


@dataclass(slots=True)
class FirstAnswer:
    """What a case is told on arrival."""

    case_id: str
    action: Action
    priority: float
    """What a review is expected to save for each minute. Higher is more urgent."""
    reason: str
    due: datetime.datetime | None
    """When its review must end."""
    warning: str | None = None
    """Sent only if some of the case's columns were not stored."""


@dataclass(frozen=True)
class StoredLabels:
    changed: int
    """How many labels were new, or differed from the stored ones."""
    warning: str | None = None
    """Sent only if some columns were not stored."""


@dataclass(frozen=True)
class CaseView:
    """A case as it stands."""

    case_id: str
    state: State
    analyst: str | None
    """Who holds it or reviewed it. For an open case of a daily plan, in whose queue it is."""
    action: Action
    """Its first answer."""
    reason: str
    why: str
    """The reason, in a sentence."""
    priority: float
    probability: float | None
    arrived: datetime.datetime
    due: datetime.datetime | None
    lease_ends: datetime.datetime | None
    minutes: float | None
    """That its review is planned to take."""
    at_risk: bool
    outcome: Outcome | None
    columns: Fields
    """Its own."""


@dataclass(frozen=True)
class Load:
    """One analyst's day so far."""

    analyst: str
    absent: bool
    on_shift: bool
    """Whether they work at all today."""
    holding: list[str]
    done: int
    minutes: float
    """Planned for the reviews that they have started or done."""
    queued: int
    """In a daily plan, the reviews that they have yet to start."""
    queued_minutes: float
    case_limit: float | None
    minute_limit: float | None


@dataclass(frozen=True)
class Today:
    """`open`, `at_risk` and `in_review` are at present. The other counts are of today's date."""

    now: datetime.datetime
    has_deadline: bool
    open: int
    at_risk: int
    in_review: int
    done: int
    expired: int
    passed: int
    blocked: int
    expected_saving: float | None
    """Of the day's plan, done work and blocks included. None under a deadline."""
    shortfalls: dict[str, int]
    """By rule, the reviews that it demands and the day's plan has no room for."""
    is_stale: bool
    """Whether a newer plan is on its way."""
    problem: str | None
    """Why cases cannot be planned, if they cannot."""
    after_the_arms: str | None
    """The policy that is followed, where an experiment is over and no lead has removed it."""
    loads: list[Load]
