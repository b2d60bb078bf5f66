"""The JSON API. Each route checks a role, and calls one method of `Service`."""

import datetime
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic_core import from_json

from planner.commands.figures import ProvenTotals
from planner.core.errors import InputError, spelling_parameters
from planner.service.access import LONGEST_NAME
from planner.service.errors import NotFoundError, NotSignedInError, TooLargeError
from planner.service.guards import check_role, service_of
from planner.service.records import Action, EventKind, Outcome, Role, Version
from planner.service.versions import LONGEST_REASON
from planner.service.views import CaseView, FirstAnswer, StoredLabels

MOST_ROWS = 10_000
MOST_COLUMNS = 500
MOST_EVENTS = 1000

_Rows = Annotated[list[dict[str, Any]], Body()]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class ReportedOutcome(_Body):
    outcome: Outcome


class NewVersion(BaseModel):
    """What `GET` gave can be sent back, with a new scenario and reason."""

    scenario: dict[str, Any]
    reason: Annotated[str, Field(min_length=1, max_length=LONGEST_REASON)]
    version: Annotated[int, Field(strict=True)] | None = None
    """The version that was changed. By default, the one that this token last read."""


class Trial(_Body):
    overrides: dict[str, Any]
    """From paths to values, as in `{"costs.miss": 500}`."""
    gap: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    """Stop when proven this close to the best."""


class Grant(_Body):
    name: Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
    role: Role


@dataclass(frozen=True)
class Refusal:
    detail: str


@dataclass(frozen=True)
class Saved:
    scenario: dict[str, Any]
    version: int
    author: str
    reason: str
    time: datetime.datetime


@dataclass(frozen=True)
class Logged:
    seq: int
    time: datetime.datetime
    event: EventKind
    case_id: str | None
    action: Action | None
    analyst: str | None
    outcome: str | None
    reason: str | None
    author: str | None


@dataclass(frozen=True)
class Granted:
    id: str
    kind: Literal["token", "link", "session"]
    name: str
    role: Role


@dataclass(frozen=True)
class NewToken(Granted):
    token: str


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Python's own parser lets in NaN and half characters, which cannot be stored."""
        try:
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(422, f"The request is not JSON: {error}.") from None


class _GuardedRoute(APIRoute):
    """Its tags are the roles that may call it. They are checked before the body is read."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        roles: list[Any] = self.tags

        async def guarded(request: Request) -> Response:
            scheme, _, secret = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                raise NotSignedInError("Send a token, as in `Authorization: Bearer TOKEN`.")
            access = service_of(request).access
            if access.may_wait:
                caller = await run_in_threadpool(access.identify, "token", secret.strip())
            else:
                caller = access.identify("token", secret.strip())
            request.state.caller = check_role(caller, *roles)
            if self.body_field and "json" not in request.headers.get("content-type", ""):
                raise InputError("Send JSON, with `Content-Type: application/json`.")
            with spelling_parameters(_as_in_a_scenario):
                return await handle(_StrictRequest(request.scope, request.receive))

        return guarded


router = APIRouter(
    route_class=_GuardedRoute,
    responses={status: {"model": Refusal} for status in (401, 403, 404, 409, 413, 422, 503)},
)
_ANSWERS = TypeAdapter(list[FirstAnswer])
_TEXT: dict[str, Any] = {"schema": {"type": "string"}}


@router.post("/api/cases", tags=["system"], response_model=list[FirstAnswer])
async def add_cases(request: Request, cases: _Rows) -> Response:
    """Store all of the cases or none. The same case again gets its first answer."""
    answers = await run_in_threadpool(service_of(request).intake, _within_limits(cases))
    text = _ANSWERS.dump_json(answers, exclude_defaults=True)
    return Response(text, media_type="application/json")


@router.post("/api/next", tags=["analyst"], responses={204: {"description": "Nothing to do."}})
async def next_case(request: Request) -> dict[str, Any]:
    """Lease the case to work, with its own columns. Asking again gives the same one."""
    case = await run_in_threadpool(service_of(request).next, request.state.caller.name)
    if case is None:
        return Response(status_code=204)  # type: ignore[return-value]
    return case.columns | vars(case)


@router.post("/api/cases/{case_id:path}/outcome", tags=["analyst"])
def report_outcome(request: Request, case_id: str, verdict: ReportedOutcome) -> CaseView:
    """Finish a case that you hold. It is safe to repeat."""
    return service_of(request).outcome(case_id, request.state.caller.name, verdict.outcome)


@router.post("/api/cases/{case_id:path}/skip", tags=["analyst"])
def skip_case(request: Request, case_id: str) -> dict[str, str]:
    """Put back a case that you hold, for someone else."""
    service_of(request).skip(case_id, request.state.caller.name)
    return {"case_id": case_id}


@router.get("/api/cases/{case_id:path}", tags=["system", "analyst"])
def get_case(request: Request, case_id: str) -> CaseView:
    """Where a case stands, and why. An analyst sees only their own."""
    caller = request.state.caller
    return service_of(request).case(case_id, caller.name if caller.role == "analyst" else None)


@router.post("/api/labels", tags=["system"], response_model_exclude_none=True)
def add_labels(request: Request, labels: _Rows) -> StoredLabels:
    """Store what proved true, as `case_id`, `label` and any `loss`. The latest label counts."""
    return service_of(request).label(_within_limits(labels), request.state.caller.name)


@router.get("/api/events", tags=["system"])
def get_events(
    request: Request,
    after: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=MOST_EVENTS)] = MOST_EVENTS,
) -> list[Logged]:
    """The log, in order. Ask again with the last `seq` as `after`, until the page is empty."""
    service = service_of(request)
    return [Logged(e.seq, service.time(e.time), *e[2:]) for e in service.events(after, limit)]


@router.get(
    "/api/history",
    tags=["lead"],
    response_class=Response,
    responses={200: {"content": {"text/csv": _TEXT}}},
)
def get_history(request: Request, days: Annotated[int, Query(ge=0, le=36_500)] = 0) -> Response:
    """The stored cases with their labels, as the commands read them: all, or the last days'."""
    return Response(service_of(request).history_csv(days), media_type="text/csv")


@router.get("/api/scenario", tags=["lead"])
def get_scenario(request: Request) -> Saved:
    """The scenario in use, with who last changed it and why."""
    if not (versions := service_of(request).versions(1)):
        raise NotFoundError("There is no scenario yet.")
    return _seen(request, versions[0])


@router.put("/api/scenario", tags=["lead"])
def change_scenario(request: Request, change: NewVersion) -> Saved:
    """Save a new version. One that someone else has saved since you read it gives 409."""
    caller = request.state.caller
    base = caller.seen_version if change.version is None else change.version
    version = service_of(request).change_scenario(change.scenario, caller.name, change.reason, base)
    return _seen(request, version)


@router.post("/api/what-if", tags=["lead"])
def try_change(request: Request, trial: Trial) -> ProvenTotals:
    """What today's plan would come to under a changed scenario. Nothing is stored."""
    return service_of(request).what_if_totals(trial.overrides, trial.gap)


@router.post("/api/tokens", tags=["lead"])
def add_token(request: Request, grant: Grant) -> NewToken:
    """The token is shown only this once. An analyst's name is their name in the roster."""
    author = request.state.caller.name
    made, token = service_of(request).issue("token", grant.name, grant.role, author)
    return NewToken(*made[:4], token)


@router.get("/api/tokens", tags=["lead"])
def get_tokens(request: Request) -> list[Granted]:
    """The tokens, sign-in links and sessions that are valid."""
    return [Granted(*each[:4]) for each in service_of(request).access.credentials()]


@router.delete("/api/tokens/{token_id}", tags=["lead"], status_code=204)
def revoke_token(request: Request, token_id: str) -> None:
    """It stops working at once, on every server."""
    service_of(request).access.revoke(token_id)


@router.get(
    "/metrics",
    tags=["system"],
    response_class=Response,
    responses={200: {"content": {"text/plain": _TEXT}}},
)
def get_metrics(request: Request) -> Response:
    """Today's counts, in Prometheus's text format."""
    service = service_of(request)
    lines = ["# TYPE planner_set_up gauge", f"planner_set_up {len(service.versions(1))}"]
    if service.scenario():
        today = service.today()
        states = ("open", "in_review", "done", "expired", "passed", "blocked")
        lines += [
            "# TYPE planner_cases gauge",
            *(f'planner_cases{{state="{state}"}} {getattr(today, state)}' for state in states),
            "# TYPE planner_cases_at_risk gauge",
            f"planner_cases_at_risk {today.at_risk}",
            "# TYPE planner_planning_failed gauge",
            f"planner_planning_failed {int(today.problem is not None)}",
            "# TYPE planner_experiment_over gauge",
            f"planner_experiment_over {int(today.after_the_arms is not None)}",
        ]
    return Response("\n".join(lines) + "\n", media_type="text/plain; version=0.0.4")


def _as_in_a_scenario(name: str, value: object) -> str:
    """A caller of the API has no flags. What a message would override, they set in the scenario."""
    if name == "history":
        return "`planner serve --history`, or on the page /reports/scores"
    if not isinstance(value, Mapping):
        return f"`{name}`"
    return ", ".join(
        f"`{key}`" if to is ... else f"the scenario's `{key}: {to}`" for key, to in value.items()
    )


def _within_limits(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if len(rows) > MOST_ROWS or len(set().union(*rows)) > MOST_COLUMNS:
        raise TooLargeError(f"Send up to {MOST_ROWS:,} rows, of up to {MOST_COLUMNS} columns.")
    return rows


def _seen(request: Request, version: Version) -> Saved:
    service = service_of(request)
    service.access.note_version(request.state.caller, version.number)
    time = service.time(version.time)
    return Saved(version.data, version.number, version.author, version.reason, time)
