"""The analyst's page: one case at a time."""

from typing import get_args

from fastapi import APIRouter, Request, Response

from planner.commands.arguments import one_of
from planner.core.scenario import Analyst as Role
from planner.core.scenario import Scenario
from planner.service.errors import ForbiddenError, StateError
from planner.service.guards import Analyst, service_of
from planner.service.pages.responses import Posted, go_to, hours_of, in_use, render
from planner.service.records import Outcome
from planner.service.service import Service

router = APIRouter(prefix="/work")


@router.get("")
def work(request: Request, who: Analyst, last: str = "", empty: bool = False) -> Response:
    service = service_of(request)
    _, scenario = in_use(service)
    case = service.holding(who.name)
    role = next((role for role in scenario.analysts if who.name in role.names), None)
    seniors = _seniors(scenario, role)
    now, loads = (
        service.time(int(service.clock())),
        service.today().loads if seniors or not case else [],
    )
    return render(
        "work.html",
        who,
        case=case,
        at_stake=case and service.stakes([case.case_id]).get(case.case_id),
        now=now,
        load=next((load for load in loads if load.analyst == who.name), None),
        hours=hours_of(scenario, now.date()).get(who.name) if scenario.deadline else None,
        scenario=scenario,
        role=role,
        has_senior_in=any(load.on_shift and load.analyst in seniors for load in loads),
        last=last if last in (*get_args(Outcome), "skipped", "lost") else None,
        is_empty=empty,
        is_in_team=role is not None or not scenario.analysts,
    )


@router.post("/next")
def take(request: Request, who: Analyst) -> Response:
    return _to_next(service_of(request), who.name)


@router.post("/outcome")
def finish(request: Request, who: Analyst, form: Posted) -> Response:
    service, outcome = service_of(request), form["outcome"]
    try:
        if outcome == "skipped":
            service.skip(form["case"], who.name)
        else:
            service.outcome(form["case"], who.name, one_of(outcome, Outcome, "outcome"))
    except (ForbiddenError, StateError):
        if _holds(service, who.name, form["case"]):
            raise
        return go_to("/work", last="lost")
    if form["pause"]:
        return go_to("/work", last=outcome)
    return _to_next(service, who.name, last=outcome)


@router.post("/keep")
def keep(request: Request, who: Analyst, form: Posted) -> Response:
    """Renew the lease of someone who is still at the page, without starting another case."""
    service = service_of(request)
    if not _holds(service, who.name, form["case"]):
        raise StateError("This case has gone back to the queue. Reload the page for your next.")
    case = service.next(who.name) or service.case(form["case"])
    return render("lease.html", who, case=case, now=service.time(int(service.clock())))


def _seniors(scenario: Scenario, role: Role | None) -> set[str]:
    """Those to whom this role escalates."""
    above = role and role.escalates and role.escalates.to
    return {name for each in scenario.analysts if each.name == above for name in each.names}


def _holds(service: Service, analyst: str, case_id: str) -> bool:
    return (held := service.holding(analyst)) is not None and held.case_id == case_id


def _to_next(service: Service, analyst: str, **query: str) -> Response:
    return go_to("/work", **query, **({} if service.next(analyst) else {"empty": "1"}))
