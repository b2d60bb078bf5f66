"""What stands before every route: who is calling, from where, and how much they may send."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from planner.service.errors import ForbiddenError, NotSignedInError
from planner.service.records import Credential, Role
from planner.service.service import Service

NO_PAGES = "/api/", "/metrics", "/healthz"
"""The starts of the paths that answer programs, and take no cookie."""
COOKIE = "planner_session"
MOST_BODY_BYTES = 5_000_000
MOST_UPLOAD_BYTES = 50_000_000

_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"x-frame-options", b"SAMEORIGIN"),
]


def service_of(request: Request) -> Service:
    return request.app.state.service


def check_role(caller: Credential, *roles: Role) -> Credential:
    """A lead may do what `system` may."""
    if caller.role not in roles and not (caller.role == "lead" and "system" in roles):
        raise ForbiddenError(
            f"This is for the role {' or '.join(roles)}, and yours is {caller.role}."
        )
    return caller


def signed_in(*roles: Role) -> Callable[[Request], Credential]:
    """A page's dependency. The API takes no cookie, and pages take no token."""

    def caller(request: Request) -> Credential:
        if not (secret := request.cookies.get(COOKIE)):
            raise NotSignedInError("You are not signed in. Ask a lead for a sign-in link.")
        return check_role(service_of(request).access.identify("session", secret), *roles)

    return caller


Lead = Annotated[Credential, Depends(signed_in("lead"))]
Analyst = Annotated[Credential, Depends(signed_in("analyst"))]
Anyone = Annotated[Credential, Depends(signed_in("lead", "analyst", "system"))]


class Guard:
    """Refuses cross-site forms and oversize bodies before they are read, and sets safe headers."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, is_api, received = Headers(scope=scope), scope["path"].startswith(NO_PAGES), 0
        is_upload = not is_api and COOKIE in headers.get("cookie", "")
        most = MOST_UPLOAD_BYTES if is_upload else MOST_BODY_BYTES
        too_large = f"The request is over {most // 10**6} MB. Send it in parts."

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:  # A body that is sent in chunks declares no length.
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message.get("headers", [])
                names = {name for name, _ in own}
                message["headers"] = [*own, *(each for each in _HEADERS if each[0] not in names)]
            await send(message)

        app = self._app
        if int(headers.get("content-length") or 0) > most:
            app = JSONResponse({"detail": too_large}, 413)
        elif not (is_api or scope["method"] in ("GET", "HEAD") or _is_from_here(headers)):
            app = JSONResponse({"detail": "This form did not come from the service's pages."}, 403)
        return await app(scope, counted, with_headers)


def _is_from_here(headers: Headers) -> bool:
    """Browsers set both headers themselves, and no page can. Over plain HTTP there is only one."""
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    return headers.get("origin", "").partition("://")[2] == headers.get("host")
