"""Leases: who holds which case, and what ends that. Each function runs inside a turn."""

import math
from collections.abc import Callable
from typing import TypeVar

from pydantic_core import to_json

from planner.core.errors import InputError, quoted
from planner.core.escalation import share_and_minutes
from planner.core.scope import Scope
from planner.core.times import HOUR, MINUTE
from planner.service.desks.by_day import DailyDesk
from planner.service.desks.desk import Desk, Start
from planner.service.errors import ForbiddenError, NotFoundError, StateError, UnavailableError
from planner.service.records import Case, EscalatedReview, Outcome
from planner.service.replica import Replica

SHORTEST_LEASE = 10 * MINUTE
LEASE_FACTOR = 3
"""A lease lasts this many times the planned minutes."""
HANDOVER_LEASE = 4 * HOUR
"""For a case that a lead gives to someone who may not be at their desk."""
_NOT_HELD = {
    "open": "is waiting in the queue, to which a case goes back when its lease runs out",
    "done": "has been reviewed",
    "expired": "expired before its review ended",
    "passed": "has been passed",
    "blocked": "has been blocked",
}

Value = TypeVar("Value")


def next_case(replica: Replica, analyst: str) -> Case | None:
    """The case that they hold or, failing that, the one that they should start."""
    if not replica.held.get(analyst):
        _fix_sample(replica)
        _lease(replica, planning(replica, lambda desk: desk.take(analyst, replica.now)), analyst)
    if (case := replica.in_hand(analyst)) is None:
        return None
    if (case.lease or 0) < replica.now + SHORTEST_LEASE / 2:  # They are still at it.
        replica.log("renewed", case.id, analyst=analyst)
        replica.change(case := case._replace(lease=replica.now + SHORTEST_LEASE))
    return case


def finish(replica: Replica, case_id: str, analyst: str, outcome: Outcome) -> Case:
    case = found(replica, case_id)
    if case.state == "done" and case.analyst == analyst:
        if case.outcome != outcome:
            raise StateError(
                f"The case {quoted(case_id)} already has the outcome {quoted(case.outcome)}."
            )
        return case
    if outcome == "escalated" and any(step.analyst == analyst for step in case.escalations):
        return case
    _check_holder(case, analyst)
    # Where the scenario has no escalation, such a case has left the queue for somewhere else.
    if outcome == "escalated" and replica.forecast.scenario.escalates:
        return _escalate(replica, case, analyst)
    replica.log("finished", case_id, analyst=analyst, outcome=outcome)
    case = case._replace(state="done", outcome=outcome, finished=replica.now, lease=None)
    replica.change(case := case._replace(closed=replica.today.day))
    return case


def skip(replica: Replica, case_id: str, analyst: str) -> Case:
    case = found(replica, case_id)
    if analyst in case.skippers and not (case.state == "in_review" and case.analyst == analyst):
        return case
    _check_holder(case, analyst)
    skippers = to_json(sorted({*case.skippers, analyst})).decode()
    return replica.release(case._replace(skipped_by=skippers), "skipped")


def reassign(replica: Replica, case_id: str, analyst: str, author: str) -> Case:
    case = found(replica, case_id)
    if case.closed is not None:
        raise StateError(f"The case {quoted(case_id)} is {case.state}, so nobody can take it.")
    if case.state == "in_review":
        case = replica.release(case, "released", author=author)
    if (start := planning(replica, lambda desk: desk.hand(case, analyst, replica.now))) is None:
        raise StateError(
            f"{analyst} cannot take {quoted(case_id)}: they are not in, do not handle it, or have "
            "no room for it within the limits and its deadline."
        )
    _lease(replica, [start], analyst, author)
    return replica.cases[case_id]


def release_the_absent(replica: Replica, author: str) -> None:
    """After a change to the team, nobody who is off keeps a case."""
    if desk := replica.working_desk:
        for analyst, cases in replica.held.items():
            for case in list(cases.values()):
                at, shifts = desk.position(analyst), desk.timetable.roster(case.shift or 0).shifts
                if at is None or not shifts[at].present:
                    replica.release(case, "released", author=author)


def found(replica: Replica, case_id: str) -> Case:
    if (case := replica.find(case_id)) is None:
        raise NotFoundError(f"There is no case {quoted(case_id)}.")
    return case


def planning(replica: Replica, decide: Callable[[Desk], Value]) -> Value:
    """A fault in planning makes this request unavailable, and no other."""
    desk = replica.desk
    try:
        return decide(desk)
    except Exception as error:
        replica.failed(error)
        replica.forget()
        raise UnavailableError(
            f"Cases are kept, but cannot be planned. {replica.problem}"
        ) from None


def _escalate(replica: Replica, case: Case, analyst: str) -> Case:
    scenario = replica.forecast.scenario
    role = next(role for role in scenario.analysts if analyst in role.names)
    if role.escalates is None:
        raise InputError(f"{analyst} has no role to escalate to. Give another outcome.")
    assert case.started is not None and case.minutes is not None and case.shift is not None
    needs = share_and_minutes(role, Scope(replica.forecast.reader.cases([case]), scenario))[1]
    step = EscalatedReview(
        analyst, case.started, case.minutes, case.shift, role.escalates.to, float(needs[0])
    )
    steps = to_json(list(map(tuple, [*case.escalations, step]))).decode()
    return replica.release(case._replace(escalated=steps), "escalated")


def _fix_sample(replica: Replica) -> None:
    """The audit's draw is stored before anyone works, so that no later plan can draw again."""
    desk, audit = replica.desk, replica.forecast.scenario.audit
    if replica.today.sampled or not (isinstance(desk, DailyDesk) and audit and audit.share):
        return
    if covered := planning(replica, lambda _: list(desk.sample())):
        replica.change(*covered)
        replica.save_day(replica.today._replace(sampled=True), "sampled")


def _lease(replica: Replica, starts: list[Start], analyst: str, author: str | None = None) -> None:
    planned = 0.0
    for case_id, time, minutes, shift in starts:
        planned += minutes * MINUTE
        length = max(
            math.ceil(LEASE_FACTOR * planned), HANDOVER_LEASE if author else SHORTEST_LEASE
        )
        # An analyst works their cases in order of their starts.
        held = replica.held.get(analyst, {}).values()
        time = max([time, *(each.started + 1 for each in held if each.started)])
        standing, case = replica.desk.standing(case_id), replica.cases[case_id]
        replica.log("started", case_id, analyst=analyst, author=author)
        case = case._replace(state="in_review", analyst=analyst, lease=replica.now + length)
        chosen_for = "assigned" if author else standing.reason if standing else None
        is_planned = standing and standing.analyst and standing.reason not in ("audit", "escalated")
        if is_planned and not replica.today.inherited:  # It stands for no other case.
            case = case._replace(chance=0.0, drawn=False)
        if standing and standing.entered:
            case = case._replace(entered=True)
        replica.change(
            case._replace(started=time, minutes=minutes, shift=shift, chosen_for=chosen_for)
        )


def _check_holder(case: Case, analyst: str) -> None:
    if case.state == "in_review" and case.analyst != analyst:
        raise ForbiddenError(
            f"Someone else holds the case {quoted(case.id)}. Nothing was stored. Ask for the next."
        )
    if case.state != "in_review":
        raise StateError(
            f"You do not hold the case {quoted(case.id)}, or no longer: it "
            f"{_NOT_HELD[case.state]}. Nothing was stored. Ask for the next."
        )
