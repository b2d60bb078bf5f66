"""The queue as people see it. Each function runs inside a turn."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

import numpy as np

from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.scope import Scope
from planner.service.desks.by_day import DailyDesk
from planner.service.desks.day_plan import DayPlan, Snapshot
from planner.service.desks.desk import OWED, Standing
from planner.service.errors import UnavailableError
from planner.service.reading import Reader
from planner.service.records import Case
from planner.service.replica import Replica
from planner.service.views import WHY, CaseView, Load, Today
from planner.service.work import planning


def view(replica: Replica, case: Case, standing: Standing | None = None) -> CaseView:
    desk, time = replica.working_desk, replica.forecast.reader.time
    standing = standing or (desk.standing(case.id) if desk else None)
    reason = case.chosen_for or (
        standing.reason if standing else "escalated" if case.escalated else case.reason
    )
    if case.escalated and reason in OWED:
        reason = "no_senior"
    queued = standing.analyst if standing else None
    state = "open" if standing and standing.is_wanted else case.state
    return CaseView(
        case.id,
        state=state,
        analyst=queued if case.started is None else case.analyst,
        action=case.action,
        reason=reason,
        why=WHY[reason],
        priority=case.priority,
        probability=case.probability,
        arrived=time(case.arrived),
        due=None if case.due is None else time(case.due),
        lease_ends=None if case.lease is None else time(case.lease),
        minutes=(standing.minutes or None) if standing else case.minutes,
        at_risk=bool(standing and standing.at_risk and state == "open"),
        outcome=case.outcome,
        columns=case.fields,
    )


def queue(replica: Replica, most: int | None) -> list[CaseView]:
    held = [case for cases in replica.held.values() for case in cases.values()]
    standings = _standings(replica)
    cases = [*held, *map(replica.cases.__getitem__, _in_turns(standings)[:most])][:most]
    return [view(replica, case, standings.get(case.id)) for case in cases]


def stakes(replica: Replica, ids: Sequence[str]) -> dict[str, float]:
    """Empty where the scenario gives a case no one loss, as with classes."""
    stored, scenario = replica.stored(list(ids)), replica.forecast.scenario
    if scenario.costs.miss is None or not stored:
        return {}
    try:
        cases = Reader(scenario).cases([stored[each] for each in sorted(stored)])
        losses = Scope(cases, scenario).number(scenario.costs.miss, "costs.miss")
    except InputError:  # An old case may lack a column that the costs now use.
        return {}
    return dict(zip(cases.ids, np.broadcast_to(losses, len(cases)).tolist(), strict=True))


def today(replica: Replica) -> Today:
    scenario, standings, desk = replica.forecast.scenario, _standings(replica), replica.working_desk
    counts = "SELECT state, count(*) FROM cases WHERE closed = ? GROUP BY state"
    states = Counter(dict(replica.tables.run(counts, replica.today.day).fetchall()))
    waiting = (case for case in replica.cases.values() if case.closed is None)
    states.update(case.state for case in waiting if case.id not in standings)
    plan = desk.plan if isinstance(desk, DailyDesk) else None
    return Today(
        replica.forecast.reader.time(replica.now),
        has_deadline=scenario.deadline is not None,
        open=len(standings),
        at_risk=sum(standing.at_risk for standing in standings.values()),
        **{state: states[state] for state in ("in_review", "done", "expired", "passed", "blocked")},
        expected_saving=_expected_saving(replica, plan) if plan else None,
        shortfalls=_shortfalls(plan.evaluation) if plan else {},
        is_stale=isinstance(desk, DailyDesk) and desk.is_stale,
        problem=replica.problem,
        after_the_arms=replica.forecast.after_the_arms(replica.today.day),
        loads=_loads(replica, standings),
    )


def _expected_saving(replica: Replica, plan: DayPlan) -> float | None:
    saving = plan.evaluation.expected_saving
    if blocked := [case for case in replica.blocked_today() if case.id not in plan.position_of]:
        theirs = Snapshot.of(blocked, replica.forecast, replica.desk.timetable, replica.today)
        try:
            saving += float(theirs.day().as_given().unreviewed_saving.sum())
        except InputError:  # The costs now use a column that those cases lack.
            return None
    return saving


def _shortfalls(plan: Evaluation) -> dict[str, int]:
    uses = plan.reviewed, plan.analysts, plan.minutes
    rules = (limit for limit in plan.problem.limits if limit.lower)
    return {rule.name: round(short) for rule in rules if (short := rule.shortfall(rule.use(*uses)))}


def _standings(replica: Replica) -> dict[str, Standing]:
    """With the open cases that no plan has a place for."""
    try:
        standings = dict(planning(replica, lambda desk: desk.standings(replica.now)))
    except UnavailableError:
        standings = {}
    for case in replica.cases.values():
        if case.state == "open" and case.id not in standings:
            standings[case.id] = Standing(case.reason, at_risk=True)
    return standings


def _in_turns(standings: Mapping[str, Standing]) -> list[str]:
    """Everyone's next case, then everyone's second, and last those that are nobody's."""
    queues: dict[str | None, list[str]] = {}
    for case_id, standing in standings.items():
        queues.setdefault(standing.analyst, []).append(case_id)
    nobodys = queues.pop(None, [])
    return [*filter(None, chain(*zip_longest(*queues.values()))), *nobodys]


def _loads(replica: Replica, standings: Mapping[str, Standing]) -> list[Load]:
    if (desk := replica.working_desk) is None:
        return []
    shifts, absent = desk.timetable.roster(replica.today.day).shifts, replica.today.absent
    begun: list[list[Case]] = [[] for _ in shifts]
    queued: list[list[float]] = [[] for _ in shifts]
    for case in replica.cases.values():
        counts = case.shift == replica.today.day or case.state == "in_review"
        if counts and (at := desk.position(case.analyst)) is not None:
            begun[at].append(case)
        for step in case.escalations:
            if step.shift == replica.today.day and (at := desk.position(step.analyst)) is not None:
                begun[at].append(case._replace(state="done", minutes=step.minutes))
    for standing in standings.values():
        if standing.analyst and (at := desk.position(standing.analyst)) is not None:
            queued[at].append(standing.minutes)
    return [
        Load(
            shift.name,
            absent=shift.name in absent or shift.role.name in absent,
            on_shift=shift.present,
            holding=[case.id for case in cases if case.state == "in_review"],
            done=sum(case.state == "done" for case in cases),
            minutes=sum(case.minutes or 0.0 for case in cases),
            queued=len(minutes),
            queued_minutes=sum(minutes),
            case_limit=_finite(shift.allowance.cases) if shift.present else None,
            minute_limit=_finite(shift.allowance.minutes) if shift.present else None,
        )
        for shift, cases, minutes in zip(shifts, begun, queued, strict=True)
    ]


def _finite(limit: float) -> float | None:
    return limit if math.isfinite(limit) else None
