"""A real server on loopback, a client for it, and the trial that kills it under load."""

import http.client
import json
import multiprocessing
import os
import random
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from planner.service.server import serve

LEAD = secrets.token_urlsafe()


class Client:
    """One connection. It does little itself, since it shares the machine with the server."""

    def __init__(self, port: int, token: str = LEAD) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def raw(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self._connection.request(method, path, body, self._headers)
        response = self._connection.getresponse()
        text = response.read()
        assert response.status < 300, (response.status, text)
        return text

    def send(self, method: str, path: str, data: object = None) -> Any:
        body = None if data is None else json.dumps(data).encode()
        return json.loads(self.raw(method, path, body) or "null")

    def token(self, name: str, role: str = "analyst") -> str:
        return self.send("POST", "/api/tokens", {"name": name, "role": role})["token"]

    def events(self, known: Sequence[dict[str, Any]] = ()) -> list[dict[str, Any]]:
        events = list(known)
        while page := self.send("GET", f"/api/events?after={len(events)}"):
            events += page
        return events

    def close(self) -> None:
        self._connection.close()


@dataclass(frozen=True)
class Server:
    process: BaseProcess
    port: int

    @property
    def cpu_seconds(self) -> float:
        times = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(serve: Callable[[], None]) -> Iterator[Server]:
    """A server that prints its address first. It is killed, never asked to stop.

    It is forked from a process that has made the imports, which are most of a start's time.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    ours, theirs = context.Pipe(duplex=False)
    (process := context.Process(target=_printing_to, args=[theirs, serve])).start()
    theirs.close()
    try:
        with ours, open(ours.fileno(), closefd=False) as output:
            address = re.search(r"127\.0\.0\.1:(\d+)", output.readline())
            assert address, "The server did not start."
            yield Server(process, int(address[1]))
    finally:
        process.kill()
        process.join()


def serving(folder: Path, database: str | None) -> AbstractContextManager[Server]:
    return running(partial(_serve, folder, database, LEAD))


def _serve(folder: Path, database: str | None, token: str) -> None:
    os.environ["PLANNER_TOKEN"] = token
    serve(folder, None, None, database, ("127.0.0.1", 0), demo=False, sign_in=False)


def _printing_to(pipe: Connection, serve: Callable[[], None]) -> None:
    with open(pipe.fileno(), "w", closefd=False) as output, redirect_stdout(output):
        serve()


def team(people: int, deadline: bool, **limits: float) -> dict[str, Any]:
    return {
        "probability": "score",
        "costs": {"miss": "amount", "review": 1},
        "handling_minutes": "4 + log1p(amount)",
        "analysts": [{"name": "a", "count": people, **limits}],
        "deadline": {"minutes": 1440} if deadline else None,
    }


def payment(number: int) -> dict[str, Any]:
    """The same for the same number."""
    score, amount = (number * 7919 % 1000 / 1000) ** 3, 5.0 + number * 104729 % 997
    return {"case_id": f"TX-{number:08}", "score": score, "amount": amount, "channel": "web"}


@dataclass
class KillTrial:
    """Cases and outcomes pour in, the server is killed, and what it acknowledged is looked for."""

    folder: Path
    database: str | None
    analysts: Sequence[str] = ("a-1", "a-2", "a-3")
    answers: dict[str, Any] = field(default_factory=dict)
    outcomes: set[str] = field(default_factory=set)
    leases: dict[str, Any] = field(default_factory=dict)
    """By analyst, the case that they were given and have not tried to finish."""
    _events: list[dict[str, Any]] = field(default_factory=list)
    _tokens: dict[str, str] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=count)

    def run(self, kills: int) -> None:
        """Raises AssertionError if anything was lost, or happened twice."""
        pauses = random.Random(0)
        for round_ in range(kills + 1):
            with (
                serving(self.folder, self.database) as server,
                closing(Client(server.port)) as lead,
            ):
                if not round_:
                    scenario = team(len(self.analysts), deadline=True)
                    scenario["rules"] = [{"where": "amount > 500", "review": "all"}]
                    lead.send("PUT", "/api/scenario", {"scenario": scenario, "reason": "A trial."})
                    self._tokens = {name: lead.token(name) for name in self.analysts}
                if round_ == kills:
                    self._events = []  # The last check reads the whole log again.
                self._check(lead, server.port)
                if round_ < kills:
                    self._load_and_kill(server, pauses.uniform(0.02, 0.2))

    def _load_and_kill(self, server: Server, seconds: float) -> None:
        busy = threading.Event()
        with ThreadPoolExecutor(8) as pool:
            jobs = [pool.submit(self._send, server.port, size) for size in (1, 1, 20)]
            jobs += [pool.submit(self._work, server.port, name, busy) for name in self.analysts]
            busy.wait(30)
            time.sleep(seconds)
            server.process.kill()
        for job in jobs:
            job.result()

    def _send(self, port: int, size: int) -> None:
        with suppress(OSError, http.client.HTTPException), closing(Client(port)) as client:
            for _ in range(10_000):
                cases = [payment(next(self._numbers)) for _ in range(size)]
                answers = client.send("POST", "/api/cases", cases)
                self.answers |= {each["case_id"]: each for each in answers}

    def _work(self, port: int, name: str, busy: threading.Event) -> None:
        client = Client(port, self._tokens[name])
        with suppress(OSError, http.client.HTTPException), closing(client):
            for _ in range(10_000):
                if case := client.send("POST", "/api/next"):
                    self.leases[name] = case
                    time.sleep(0.01)
                    client.send("GET", f"/api/cases/{case['case_id']}")
                    del self.leases[name]
                    path = f"/api/cases/{case['case_id']}/outcome"
                    client.send("POST", path, {"outcome": "negative"})
                    self.outcomes.add(case["case_id"])
                    busy.set()

    def _check(self, lead: Client, port: int) -> None:
        events = self._events = lead.events(self._events)
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        arrived = [(e["case_id"], e["action"]) for e in events if e["event"] == "arrived"]
        finished = [event["case_id"] for event in events if event["event"] == "finished"]
        assert len(dict(arrived)) == len(arrived) and len(set(finished)) == len(finished)
        assert {(key, each["action"]) for key, each in self.answers.items()} <= set(arrived)
        assert self.outcomes <= set(finished)
        latest = list(self.answers.values())[-200:]
        again = [payment(int(each["case_id"][3:])) for each in latest]
        assert lead.send("POST", "/api/cases", again) == latest
        for name, case in self.leases.items():
            with closing(Client(port, self._tokens[name])) as client:
                assert client.send("POST", "/api/next") == case
