"""Who changed what and why, going back to an earlier version, and who may get in."""

from itertools import zip_longest
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from planner.commands.arguments import one_of
from planner.core.errors import InputError
from planner.files.scenario_file import load_scenario
from planner.service.errors import NotFoundError
from planner.service.guards import Lead, service_of
from planner.service.pages.fields.names import changes_between
from planner.service.pages.responses import Posted, go_to, render
from planner.service.records import Credential, Role
from planner.service.service import Service

router = APIRouter()

_VERSIONS_SHOWN = 20
_MOST_VERSIONS = 10_000


@router.get("/changes")
def changes(request: Request, who: Lead, saved: int = 0, show: int = _VERSIONS_SHOWN) -> Response:
    service, show = service_of(request), min(max(show, 1), _MOST_VERSIONS)
    versions = service.versions(show + 1)
    scenarios = [load_scenario(version.data) for version in versions]
    entries = [
        (version, old and changes_between(old, new))
        for version, new, old in zip_longest(versions, scenarios, scenarios[1:])
    ]
    return render(
        "changes.html",
        who,
        entries=entries[:show],
        has_more=len(versions) > show,
        saved=saved,
        time=service.time,
    )


@router.post("/changes")
def go_back(request: Request, who: Lead, form: Posted) -> Response:
    service, number, base = service_of(request), form.whole("version"), form.whole("base")
    if not form["reason"]:
        raise InputError("Say why you are going back.")
    found = [each for each in service.versions(_MOST_VERSIONS) if each.number == number]
    if not found:
        raise NotFoundError(f"There is no version {number}. Reload the page.")
    reason = f"Back to version {number}: {form['reason']}"
    version = service.change_scenario(found[0].data, who.name, reason, base)
    return go_to("/changes", saved=version.number)


@router.get("/access")
def access(request: Request, who: Lead) -> Response:
    return _access_page(service_of(request), who, issued=None)


@router.post("/access")
def issue(request: Request, who: Lead, form: Posted) -> Response:
    """The secret is in this answer alone, and never in an address."""
    service, role = service_of(request), one_of(form["role"], Role, "role")
    kind = one_of(form["kind"], Literal["link", "token"], "kind")
    if (kind, role) == ("link", "system"):
        raise InputError("A system has no pages to sign in to. Make it a token.")
    issued, secret = service.issue(kind, form["name"], role, who.name)
    link = request.url_for("sign_in").include_query_params(code=secret)
    shown = link if kind == "link" else secret
    return _access_page(service, who, issued=issued, secret=shown)


@router.post("/access/revoke")
def revoke(request: Request, who: Lead, form: Posted) -> Response:
    service_of(request).access.revoke(form["id"])
    return go_to("/access")


def _access_page(service: Service, who: Credential, **context: Any) -> Response:
    scenario = service.scenario()
    return render(
        "access.html",
        who,
        credentials=service.access.credentials(),
        names=[name for role in scenario.analysts for name in role.names] if scenario else [],
        time=service.time,
        **context,
    )
