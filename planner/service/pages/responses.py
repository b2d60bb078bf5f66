"""What every page shares: reading a form, and answering with a page, a file or an error."""

import datetime
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from planner.core.errors import InputError, printable
from planner.core.roster import hours_on
from planner.core.scenario import Scenario
from planner.core.scenario.hours import written
from planner.report import words
from planner.report.html import environment, without_code
from planner.report.page import Block, Note
from planner.service.errors import StateError
from planner.service.guards import MOST_UPLOAD_BYTES
from planner.service.pages.fields.names import in_form_words, label_of, made_up
from planner.service.records import Credential
from planner.service.service import Service

_MOST_FIELDS = 50_000
"""The largest team and the most rules fit."""
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; img-src 'self' data: blob:; style-src 'self'"
)
_HEADINGS = {
    401: "Sign in to go on",
    403: "This page is not for your role",
    404: "Not found",
    409: "That cannot be done now",
    503: "The service is not available",
}


class Form(dict[str, str]):
    """The fields that were sent, without spaces at either end. A missing one is blank."""

    upload: UploadFile | None = None

    def __missing__(self, name: str) -> str:
        return ""

    def file(self) -> tuple[str, bytes]:
        """Its name and contents."""
        if self.upload is None or not self.upload.filename:
            raise InputError("Choose a file first.")
        return printable(self.upload.filename), self.upload.file.read()

    def whole(self, name: str) -> int:
        if not (self[name].isdecimal() and len(self[name]) < 10):
            raise InputError("The form is incomplete. Reload the page.")
        return int(self[name])


async def _read_form(request: Request) -> AsyncIterator[Form]:
    try:
        sent = await request.form(max_files=1, max_fields=_MOST_FIELDS)
    except ClientDisconnect:  # Each keystroke cancels the request of the one before.
        raise InputError("The form was not sent in full. Send it again.") from None
    form = Form({name: text.strip() for name, text in sent.items() if isinstance(text, str)})
    form.upload = file if isinstance(file := sent.get("file"), UploadFile) else None
    try:
        yield form
    finally:
        await sent.close()


Posted = Annotated[Form, Depends(_read_form)]
"""It stands after the caller among a route's parameters, so a stranger's form is never read."""


def render(
    template: str,
    who: Credential | None,
    status: int = 200,
    *,
    has_charts: bool = False,
    **context: Any,
) -> Response:
    html = _templates().get_template(template).render(who=who, has_charts=has_charts, **context)
    policy = _POLICY + " 'unsafe-inline'" * has_charts  # Plotly writes its own styles.
    return HTMLResponse(html, status, {"content-security-policy": policy})


def go_to(path: str, **query: object) -> Response:
    return RedirectResponse(f"{path}?{urlencode(query)}" if query else path, 303)


def download(name: str, contents: bytes | str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(contents, headers=headers, media_type="application/octet-stream")


def error_page(request: Request, status: int, message: str) -> Response:
    """htmx gets only the words, which are shown beside the form that is still filled in."""
    message = without_code(in_form_words(message))
    if "hx-request" in request.headers:
        return PlainTextResponse(message, status)
    heading = _HEADINGS.get(status, "That did not work")
    return render("error.html", None, status, code=status, heading=heading, message=message)


def in_use(service: Service) -> tuple[int, Scenario]:
    """The scenario with its version. That is read first, so it can err only by being old."""
    versions, scenario = service.versions(1), service.scenario()
    if not versions or scenario is None:
        raise StateError("The queue has not been set up. A lead does that on the first page.")
    return versions[0].number, scenario


def hours_of(scenario: Scenario, day: datetime.date) -> dict[str, str]:
    """Of each person who has a shift that day."""
    return {
        name: written(spans)
        for role in scenario.analysts
        if (spans := hours_on(day, role))
        for name in role.names
    }


def _worded(blocks: Sequence[Block]) -> list[Block]:
    return [
        replace(block, text=in_form_words(block.text)) if isinstance(block, Note) else block
        for block in blocks
    ]


def _clock(time: datetime.datetime, now: datetime.datetime | None = None) -> str:
    """With its day, unless that is the day of `now`."""
    if now and now.date() == time.date():
        return f"{time:%H:%M}"
    return f"{time.day} {time:%b %Y, %H:%M}"


def _due(time: datetime.datetime, now: datetime.datetime) -> str:
    """Midnight is the end of the day before it."""
    if time.time() != datetime.time.min:
        return _clock(time, now)
    day = time.date() - datetime.timedelta(days=1)
    return "Today" if day == now.date() else f"{day:%a} {day.day} {day:%b}"


def cell_text(value: Any) -> str:
    """A number gets no separators, since it may be a code."""
    if isinstance(value, bool | list | Mapping | None):
        return words.as_written(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


@cache
def _templates() -> Environment:
    """With the report's own macros, so that a result looks as the commands draw it."""
    shared = environment()
    assert shared.loader is not None
    templates = shared.overlay(loader=ChoiceLoader([PackageLoader(__package__), shared.loader]))
    templates.filters = shared.filters | {
        "clock": _clock,
        "due": _due,
        "cell": cell_text,
        "worded": _worded,
        "made_up": made_up,
        "label_of": label_of,
    }
    templates.globals = {**shared.globals, "words": words, "most_bytes": MOST_UPLOAD_BYTES}
    return templates
