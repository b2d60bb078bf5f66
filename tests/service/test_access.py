"""Closed by default."""

import re
from contextlib import closing
from pathlib import Path

import pytest
import schemathesis
from fastapi.routing import iter_route_contexts
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from planner.service.app import create_app, sign_in_link
from planner.service.service import Service
from tests.service.support import DAILY, LEAD, bearer, case, cases, client

ROLES = {
    "POST /api/cases": {"system", "lead"},
    "GET /api/cases/x": {"system", "analyst", "lead"},
    "POST /api/next": {"analyst"},
    "POST /api/cases/x/outcome": {"analyst"},
    "POST /api/cases/x/skip": {"analyst"},
    "POST /api/labels": {"system", "lead"},
    "GET /api/events": {"system", "lead"},
    "GET /api/history": {"lead"},
    "GET /api/scenario": {"lead"},
    "PUT /api/scenario": {"lead"},
    "POST /api/what-if": {"lead"},
    "POST /api/tokens": {"lead"},
    "GET /api/tokens": {"lead"},
    "DELETE /api/tokens/x": {"lead"},
    "GET /metrics": {"system", "lead"},
}
OPEN = {"GET /healthz", "GET /openapi.json", "HEAD /openapi.json"}
HERE = {"Origin": "http://testserver"}


@pytest.fixture
def service(sqlite, clock):
    with closing(Service(sqlite, clock, LEAD)) as service:
        service.change_scenario(DAILY, "lead", "To begin with.")
        yield service


def signed_in(service, name, role):
    browser = client(service, None)
    link = sign_in_link("", service.issue("link", name, role, "lead")[1])
    browser.head(link)  # As a mail program checks it.
    assert browser.get(link).status_code == 303
    return browser, link


@pytest.mark.slow
def test_every_route_against_every_role(service):
    api = client(service, None)
    routes = {
        f"{method} {re.sub('{.*?}', 'x', route.path)}"
        for route in iter_route_contexts(api.app.routes)
        for method in route.methods or ()
    }
    assert routes >= ROLES.keys()
    tokens = {role: bearer(service, "ana", role) for role in ("system", "analyst", "lead")}
    browser, _ = signed_in(service, "kim", "lead")
    for route in routes - OPEN:
        for stranger in {}, {"Authorization": "Bearer "}, {"Authorization": "Bearer wrong"}:
            assert api.request(*route.split(), headers=stranger | HERE).status_code == 401, route
        statuses = {
            role: api.request(*route.split(), headers=token | HERE).status_code
            for role, token in tokens.items()
        }
        let_in = {role for role, status in statuses.items() if status not in (401, 403)}
        assert let_in == ROLES.get(route, set()), route
        if route in ROLES:  # A cookie would be sent from any site, so the API takes none.
            assert browser.request(*route.split(), headers=HERE).status_code == 401


def test_a_token_is_revoked_on_every_server(start):
    here, there = client(start(DAILY)), client(start(), None)
    made = here.post("/api/tokens", json={"name": "shop", "role": "system"}).json()
    shop = {"Authorization": f"Bearer {made['token']}"}
    assert there.get("/api/events", headers=shop).status_code == 200
    assert made["token"] not in here.get("/api/tokens").text
    assert here.delete(f"/api/tokens/{made['id']}").status_code == 204
    assert there.get("/api/events", headers=shop).status_code == 401
    stranger = here.post("/api/tokens", json={"name": "anna", "role": "analyst"})
    assert "Did you mean 'ana'" in stranger.json()["detail"]


def test_a_link_works_once_and_a_session_ends(service, clock):
    browser, link = signed_in(service, "kim", "lead")
    assert client(service, None).get(link).status_code == 401
    for elsewhere in {}, {"Origin": "http://other.test"}, HERE | {"Sec-Fetch-Site": "same-site"}:
        assert browser.post("/sign-out", headers=elsewhere).status_code == 403
    cookies = dict(browser.cookies)
    assert browser.post("/sign-out", headers=HERE).status_code == 303
    browser.cookies.update(cookies)
    assert browser.post("/sign-out", headers=HERE).status_code == 401

    browser, _ = signed_in(service, "kim", "lead")
    late = sign_in_link("", service.issue("link", "lee", "lead", "kim")[1])
    clock.wait(days=3)
    assert browser.get(late).status_code == 401
    clock.wait(days=27)
    assert browser.post("/sign-out", headers=HERE).status_code == 401


def test_no_secret_is_stored(service, tmp_path):
    token, code = (service.issue(kind, "kim", "lead", "lead")[1] for kind in ("token", "link"))
    cookie = client(service, None).get(sign_in_link("", code)).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    stored = b"".join(map(Path.read_bytes, tmp_path.iterdir()))
    assert b"kim" in stored
    for secret in LEAD, token, code, re.split("[=;]", cookie)[1]:
        assert secret.encode() not in stored


def test_limits(service):
    api = client(service)
    api.headers["Content-Type"] = "application/json"
    chunks = (b" " * 10**6 for _ in range(6))
    for body in {"content": b" " * 5_000_001}, {"content": chunks}, {"json": [{}] * 10_001}:
        assert api.post("/api/cases", **body).status_code == 413
    wide = case(1, **{f"column {number}": 0 for number in range(500)})
    assert api.post("/api/cases", json=[wide]).status_code == 413
    for text in '[{"score": NaN}]', '[{"case_id": "\\ud800"}]', "[" * 10**5, "", "{}", "[1]":
        assert api.post("/api/cases", content=text).status_code == 422


def test_a_wrong_method_or_kind_of_body_is_told_the_right_one(service):
    api = client(service)
    assert {"GET", "PUT"} <= set(api.options("/api/scenario").headers["allow"].split(", "))
    assert "application/json" in api.post("/api/cases", data={"a": 1}).json()["detail"]


@pytest.mark.slow
def test_the_api_keeps_to_its_description(service):
    service.intake(cases(100, 200))
    schema = schemathesis.openapi.from_asgi("/openapi.json", create_app(service, upkeep=False))
    wanted = [
        *(not_a_server_error, checks.status_code_conformance),
        *(checks.content_type_conformance, checks.response_schema_conformance),
    ]
    tokens = {role: bearer(service, "ana", role) for role in ("lead", "analyst")}
    for found in schema.get_all_operations():
        operation = found.ok()
        role = "analyst" if operation.tags == ["analyst"] else "lead"

        @settings(
            max_examples=3,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy())
        def check(token, request):
            request.call_and_validate(headers=token, checks=wanted)

        check(tokens[role])
