"""Start the service: open its database, bring in the files that were named, and listen."""

import gc
import logging
import os
import socket
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn

from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.files.parsing.contents import read_bytes
from planner.files.scenario_file import load_scenario
from planner.service import demo as example
from planner.service.access import ENVIRONMENT
from planner.service.app import create_app, sign_in_link
from planner.service.errors import StateError, UnavailableError
from planner.service.service import ALL, Service

DATABASE_FILE = "planner.sqlite"
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_AUTHOR, _FROM_A_FILE, _DEMO = "command line", "Read from the file.", "The demo."


def serve(
    folder: Path,
    scenario: str | None,
    history: str | None,
    database: str | None,
    address: tuple[str, int],
    *,
    demo: bool,
    sign_in: bool,
) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if demo and scenario is None:
        scenario, history = str(example.SCENARIO), history or str(example.HISTORY)
    given = None if scenario is None else load_scenario(scenario)
    file = None if history is None else (Path(history).name, bytes(read_bytes(history)))
    try:
        with _listening(*address) as listener, closing(_opened(folder, database)) as service:
            _bring_in(service, given, file, _DEMO if demo else _FROM_A_FILE)
            host, port = listener.getsockname()[:2]
            host = "localhost" if host in ("0.0.0.0", "::") else host
            url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            # An access log would hold each sign-in link.
            config = uvicorn.Config(
                create_app(service),
                access_log=False,
                log_level="warning",
                server_header=False,
                ws="none",
            )
            with example.arriving(service) if demo else nullcontext():
                print(f"Serving on {url}", flush=True)
                if sign_in or not service.access.has_lead():
                    _, code = service.issue("link", "lead", "lead", _AUTHOR)
                    print(f"Sign in, once, at {sign_in_link(url, code)}", flush=True)
                # Open cases are many and form no cycles, so most collections would be in vain.
                gc.freeze()
                gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
                with suppress(KeyboardInterrupt):
                    uvicorn.Server(config).run([listener])
    except UnavailableError as error:
        raise InputError(f"{error}. Check {parameter('database')}, and the disk.") from None


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another "
            f"{parameter('port')} or {parameter('host')}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _opened(folder: Path, database: str | None) -> Service:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if database is None:  # SQLite gives its journal the same permissions.
            (folder / DATABASE_FILE).touch(mode=0o600)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Name a folder.") from None
    url = database or f"sqlite:///{quote(str(folder.resolve() / DATABASE_FILE))}"
    return Service(url, token=os.environ.get(ENVIRONMENT))


def _bring_in(
    service: Service, given: Scenario | None, history: tuple[str, bytes] | None, source: str
) -> None:
    """A file counts only if it has changed, so that a restart does not undo a lead's edits."""
    for attempts_left in reversed(range(3)):
        versions = service.versions(ALL)
        if source == _DEMO and versions and versions[-1].reason != _DEMO:
            raise InputError(
                f"{parameter('demo')} would mix made-up cases into the queue that is kept there. "
                "Give it a folder of its own."
            )
        last = next((each for each in versions if each.reason == source), None)
        is_new = given is not None and (last is None or last.data != given.resolved())
        news = None if history == service.history_file() else history
        if not (is_new or news):
            return
        if (scenario := given if is_new else service.scenario()) is None:
            raise InputError(f"{parameter('history')} needs a {parameter('scenario')} to read it.")
        reason = source if is_new else "A new history file."
        try:
            service.change_scenario(scenario, _AUTHOR, reason, len(versions), news)
            return
        except StateError:  # Another server is starting too.
            if not attempts_left:
                raise
