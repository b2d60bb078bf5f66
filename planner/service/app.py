"""The web application: the API, signing in, and how errors are answered."""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse

from planner.core.errors import InputError
from planner.core.times import MINUTE
from planner.core.version import __version__
from planner.service import api
from planner.service.access import LIFETIMES
from planner.service.errors import UnavailableError
from planner.service.guards import COOKIE, NO_PAGES, Anyone, Guard, service_of
from planner.service.pages import add_pages
from planner.service.service import Service

_logger = logging.getLogger(__name__)

_PROBLEMS_LISTED = 5
_SIGN_IN = "/sign-in"

_door = APIRouter()


def create_app(service: Service, *, upkeep: bool = True) -> FastAPI:
    """Without `upkeep` nothing happens between requests, as suits a simulated clock."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.upkeep.running() if upkeep else nullcontext():
            yield

    app = FastAPI(
        title="queue-planner",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own documentation pages load scripts from other sites.
        redoc_url=None,
        telemetry={"exclude": lambda scope: scope["path"] == _SIGN_IN},  # A trace has the query.
    )
    app.state.service = service
    app.add_middleware(Guard)
    app.include_router(api.router)
    app.include_router(_door)
    add_pages(app)
    for kind in InputError, UnavailableError, RequestValidationError:
        app.add_exception_handler(kind, refuse)
    app.add_exception_handler(405, _refuse_method)
    _describe_tokens(app)
    return app


def sign_in_link(base_url: object, code: str) -> str:
    return f"{str(base_url).rstrip('/')}{_SIGN_IN}?code={code}"


def refuse(request: Request, error: Exception) -> Response:
    """`app.state.error_page(request, status, message)`, if it is set, answers for the pages."""
    status, message = getattr(error, "status", 422), str(error)
    if isinstance(error, RequestValidationError):
        problems = error.errors()[:_PROBLEMS_LISTED]
        message = "\n".join(f"{_place(each['loc'])}: {each['msg']}." for each in problems)
    elif isinstance(error, UnavailableError) and error.__cause__:
        _warn_once(message, minute=int(time.monotonic() / MINUTE))
        message = "The database is not available. Try again shortly."
    path, page = request.url.path, getattr(request.app.state, "error_page", None)
    if page and not path.startswith(NO_PAGES):
        return page(request, status, message)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"detail": message}, status, headers)


def _refuse_method(request: Request, error: Any) -> Response:
    """Starlette names the methods of only the first route that has the path."""
    described = request.app.openapi()["paths"].get(request.url.path, ())
    allowed = sorted({*error.headers["Allow"].split(", "), *map(str.upper, described)})
    return JSONResponse({"detail": error.detail}, 405, {"Allow": ", ".join(allowed)})


@_door.get("/healthz", responses={503: {"model": api.Refusal}})
def check_health(request: Request) -> dict[str, str]:
    """Whether the database answers."""
    service_of(request).check_health()
    return {"status": "ok"}


@_door.get(_SIGN_IN, include_in_schema=False)
def sign_in(request: Request, code: str = "") -> Response:
    if request.method == "HEAD":  # A program that checks links must not spend one.
        return Response()
    _, secret = service_of(request).access.sign_in(code)
    response = RedirectResponse("/", 303)
    is_tls = request.url.scheme == "https"
    response.set_cookie(COOKIE, secret, LIFETIMES["session"], secure=is_tls, httponly=True)
    return response


@_door.post("/sign-out", include_in_schema=False)
def sign_out(request: Request, caller: Anyone) -> Response:
    service_of(request).access.revoke(caller.id)
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response


@lru_cache(16)
def _warn_once(message: str, minute: int) -> None:
    _logger.warning("%s", message)


def _place(location: tuple[Any, ...]) -> str:
    return ", ".join(f"row {part + 1}" if isinstance(part, int) else part for part in location)


def _describe_tokens(app: FastAPI) -> None:
    """The routes check tokens themselves, so FastAPI does not know of them."""
    derive = app.openapi

    def described() -> dict[str, Any]:
        spec = derive()
        spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for methods in spec["paths"].values():
            for operation in methods.values():
                operation["security"] = [{"token": []}] if operation.get("tags") else []
        return spec

    app.openapi = described  # type: ignore[method-assign]
