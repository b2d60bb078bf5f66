"""The lead's day: what is open, at risk and done, each analyst's load, and single cases."""

from dataclasses import replace
from itertools import compress

import pandas as pd
from fastapi import APIRouter, Request, Response

from planner.core.errors import InputError
from planner.files.writers import csv_bytes
from planner.service.guards import Anyone, Lead, service_of
from planner.service.pages.fields.names import made_up
from planner.service.pages.outcomes import OutcomeFile
from planner.service.pages.responses import Posted, download, go_to, hours_of, in_use, render
from planner.service.pages.uploads import (
    MADE_ID,
    arriving_now,
    count_overdue,
    has_outcomes,
    is_stored,
    too_late,
    uploaded,
)

router = APIRouter()

_CASES_SHOWN = 10
_MOST_CASES = 500
_QUEUE_COLUMNS = ("case_id", "state", "analyst", "reason", "probability", "minutes", "due")


@router.get("/")
def home(who: Anyone) -> Response:
    return go_to("/work" if who.role == "analyst" else "/today")


@router.get("/today")
def today(
    request: Request,
    who: Lead,
    cases: int | None = None,
    labels: int | None = None,
    others: int = 0,
    overdue: int = 0,
    at_once: bool = False,
    labelled: bool = False,
    show: int = _CASES_SHOWN,
    analyst: str = "",
    at_risk: bool = False,
) -> Response:
    """The first six tell of what an upload has just brought. The rest choose the list."""
    service = service_of(request)
    if service.scenario() is None:
        return go_to("/set-up")
    base, scenario = in_use(service)
    if analyst or at_risk:
        every = service.queue()
        queue = [case for case in every if (case.at_risk if at_risk else case.analyst == analyst)]
    else:
        queue = service.queue(min(max(show, 1), _MOST_CASES))
    ids = [case.case_id for case in queue[:_MOST_CASES]]
    day, stakes = service.today(), service.stakes(ids)
    return render(
        "today.html",
        who,
        today=day,
        hours=hours_of(scenario, day.now.date()),
        others=others,
        at_once=at_once,
        has_made_ids=scenario.columns.id == MADE_ID,
        overdue=overdue,
        labelled=labelled,
        queue=queue[:_MOST_CASES],
        stakes=[stakes[each] for each in ids] if stakes else [],
        base=base,
        show=show,
        most=_MOST_CASES,
        part="At risk" if at_risk else analyst and f"For {analyst}",
        in_part=len(queue),
        scenario=scenario,
        cases=cases,
        labels=labels,
    )


@router.post("/today/cases")
def add_cases(request: Request, who: Lead, form: Posted) -> Response:
    service = service_of(request)
    table, (_, scenario) = uploaded(service, form), in_use(service)
    if form["arrive_now"]:
        table = arriving_now(table, scenario.columns)
    is_new = ~is_stored(table, scenario.columns.id, service)
    new = replace(table, cells=table.cells[is_new])
    if count_overdue(new, scenario, service.clock()) == len(new) > 0:
        raise InputError(
            f"Every new case in {table.source} is past its deadline, so none was taken in. To "
            "review them all the same, tick “Start their deadlines now”."
        )
    # A made id is of the whole row, so there the stored case cannot differ from this one.
    if scenario.columns.id == MADE_ID:
        overdue = too_late(service.intake(new))
    else:
        overdue = too_late(compress(service.intake(table), is_new))
    others, labelled = len(table) - len(new), int(has_outcomes(new, scenario.columns))
    return go_to("/today", cases=len(new), others=others, overdue=overdue, labelled=labelled)


@router.post("/today/labels/columns")
def outcome_columns(request: Request, who: Lead, form: Posted) -> Response:
    service = service_of(request)
    file = OutcomeFile(uploaded(service, form), in_use(service)[1], form)
    return render("outcome_columns.html", who, file=file)


@router.post("/today/labels")
def add_labels(request: Request, who: Lead, form: Posted) -> Response:
    service = service_of(request)
    table = uploaded(service, form)
    outcomes = OutcomeFile(table, in_use(service)[1], form).of_stored_cases(service)
    stored = service.label(outcomes, who.name).changed
    return go_to("/today", labels=stored, others=len(table) - len(outcomes))


@router.post("/today/confirm")
def confirm_placeholders(request: Request, who: Lead, form: Posted) -> Response:
    service = service_of(request)
    _, scenario = in_use(service)
    reason = f"Confirmed as right: {'; '.join(made_up(scenario))}."
    confirmed = scenario.model_copy(update={"placeholders": {}})
    service.change_scenario(confirmed, who.name, reason, form.whole("base"))
    return go_to("/today")


@router.post("/today/absent")
def mark_absent(request: Request, who: Lead, form: Posted) -> Response:
    service_of(request).mark_absent(form["analyst"], bool(form["absent"]), who.name)
    return go_to("/today")


@router.get("/today/queue.csv")
def queue_file(request: Request, who: Lead) -> Response:
    service = service_of(request)
    queue, id_column = service.queue(), in_use(service)[1].columns.id
    ours = pd.DataFrame({name: [getattr(case, name) for case in queue] for name in _QUEUE_COLUMNS})
    own = pd.DataFrame([case.columns for case in queue]).drop(columns=id_column, errors="ignore")
    own = own.rename(columns={name: f"case_{name}" for name in _QUEUE_COLUMNS})
    return download("queue.csv", csv_bytes(pd.concat([ours, own], axis="columns")))


@router.get("/today/history.csv")
def history_file(request: Request, who: Lead) -> Response:
    return download("history.csv", service_of(request).history_csv())


@router.get("/case")
def case(request: Request, who: Lead, id: str = "") -> Response:
    service = service_of(request)
    seen, today = service.case(id.strip()), service.today()
    return render(
        "case.html",
        who,
        case=seen,
        now=today.now,
        scenario=in_use(service)[1],
        at_stake=service.stakes([seen.case_id]).get(seen.case_id),
        analysts=[load.analyst for load in today.loads if load.on_shift],
    )


@router.post("/case")
def reassign(request: Request, who: Lead, form: Posted) -> Response:
    service_of(request).reassign(form["case"], form["analyst"], who.name)
    return go_to("/case", id=form["case"])
