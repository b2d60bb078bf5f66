"""The service beside a bare route. PLANNER_BENCH_DATABASE may give the URL of a PostgreSQL."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psycopg

from benchmarks.bare_route import serve_bare
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.serving import Client, KillTrial, Server, payment, running, serving, team
from planner.core.times import DAY
from planner.service.server import DATABASE_FILE
from planner.service.service import Service

_REQUESTS, _BATCH, _ANALYSTS, _OPEN, _STORED = 1200, 500, 50, 100_000, 1_000_000
_MODES = {"daily": False, "deadline": True}


class Timing(NamedTuple):
    rate: float
    """Requests a second."""
    cpu: float
    """The server's seconds for each."""
    median: float
    worst: float
    """The 99th percentile."""


def run(bench: Bench) -> None:
    parts: dict[str, Callable[[], None]] = {
        "intake": partial(_intake, 0),
        "next": partial(_next, 0),
        "what-if": partial(_what_if, 0),
        "million": _million,
        "memory": _memory,
        "kills": _kills,
    }
    for name in bench.chosen(parts):
        parts[name]()


@contextmanager
def _database() -> Iterator[tuple[Path, str]]:
    with tempfile.TemporaryDirectory() as folder:
        if not (url := os.environ.get("PLANNER_BENCH_DATABASE")):
            yield Path(folder), f"sqlite:///{folder}/{DATABASE_FILE}"
            return
        with psycopg.connect(url, autocommit=True) as connection:  # A schema of its own.
            connection.execute("CREATE SCHEMA bench")
            try:
                yield (
                    Path(folder),
                    f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3Dbench",
                )
            finally:
                connection.execute("DROP SCHEMA bench CASCADE")


def _filled(url: str, scenario: dict[str, object], stored: int) -> Service:
    """With that many cases over the 30 days before today."""
    now = [time.time() - 31 * DAY * bool(stored)]
    service = Service(url, lambda: now[0])
    service.change_scenario(scenario, "benchmark", "To measure.")
    for first in range(0, stored, 5000):
        now[0] += 29 * DAY * 5000 / stored
        service.intake([payment(10**7 + first + number) for number in range(5000)])
    # Reviews that carried over would make today another problem than that of an empty store.
    for load in service.today().loads if stored else ():
        while case := service.next(load.analyst):
            service.outcome(case.case_id, load.analyst, "negative")
    now[0] = time.time()
    service.upkeep.run()
    return service


def _timed(server: Server, clients: int, calls: Callable[[int], list[float]]) -> Timing:
    """`calls` makes one client's requests, and gives the seconds of each."""
    cpu, start = server.cpu_seconds, time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        seconds = np.concatenate(list(pool.map(calls, range(clients))))
    rate, cpu = len(seconds) / (time.perf_counter() - start), server.cpu_seconds - cpu
    return Timing(rate, cpu / len(seconds), *np.percentile(seconds, [50, 99]))


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _posting(
    server: Server, clients: int, size: int, requests: int, first: int, token: str = ""
) -> Timing:
    numbers = np.arange(first, first + requests * size).reshape(requests, size).tolist()
    bodies = [json.dumps(list(map(payment, each))).encode() for each in numbers]

    def post(client: int) -> list[float]:
        with closing(Client(server.port, token)) as own:
            send = partial(own.raw, "POST", "/api/cases")
            return [_seconds(partial(send, body)) for body in bodies[client::clients]]

    return _timed(server, clients, post)


def _bare(url: str, *clients: int) -> list[Timing]:
    with running(partial(serve_bare, url)) as server:
        _posting(server, 1, 1, 50, 0)
        return [_posting(server, each, 1, _REQUESTS, 0) for each in clients]


def _intake(stored: int) -> None:
    print_header(
        f"Intake, with {stored:,} cases stored",
        *("scenario", "cases a request", "clients", "cases a second", "bare route's"),
        *("times its rate", "the same by the server's CPU time"),
    )
    for mode, deadline in _MODES.items():
        with _database() as (folder, url):
            with closing(_filled(url, team(_ANALYSTS, deadline, minutes=420), stored)) as service:
                _, token = service.issue("token", "shop", "system", "benchmark")
            alone, many = _bare(url, 1, 8)
            with serving(folder, url) as server:
                _posting(server, 1, 1, 50, 0, token)
                shapes = (1, 1, _REQUESTS, alone), (1, 8, _REQUESTS, many), (_BATCH, 1, 40, alone)
                for number, (size, clients, requests, bare) in enumerate(shapes, 1):
                    ours = _posting(server, clients, size, requests, number * 10**5, token)
                    rates = f"{ours.rate * size:,.0f}", f"{bare.rate:,.0f}"
                    ratios = ours.rate * size / bare.rate, bare.cpu * size / ours.cpu
                    print_row(mode, str(size), str(clients), *rates, *map("{:.2f}".format, ratios))


def _next(stored: int) -> None:
    print_header(
        f"next, with {_OPEN:,} open cases, {_ANALYSTS} analysts and {stored:,} cases stored",
        *("scenario", "at once", "median ms", "99th percentile ms", "bare route's", "times that"),
    )
    for mode, deadline in _MODES.items():
        scenario = team(_ANALYSTS, deadline, minutes=420)
        # Few cases would be held for so small a team, unless a rule or a backlog keeps them.
        more: dict[str, object] = {"backlog": {"days": 3}}
        if deadline:
            more = {"rules": [{"where": "channel == 'app'", "review": "all"}]}
        with _database() as (folder, url):
            with closing(_filled(url, scenario, stored)) as service:
                service.change_scenario(scenario | more, "benchmark", "To keep cases open.")
                service.intake(
                    [payment(n) | {"channel": "app", "score": 0.5} for n in range(_OPEN)]
                )
                names = (f"a-{number + 1}" for number in range(_ANALYSTS))
                tokens = [service.issue("token", name, "analyst", "benchmark")[1] for name in names]
            bare = _bare(url, 1, _ANALYSTS)
            with serving(folder, url) as server:
                _working(server, tokens[:1], 1, 0)
                for clients, peer in zip((1, _ANALYSTS), bare, strict=True):
                    ours = _timed(server, clients, partial(_working, server, tokens, clients))
                    times = (f"{1000 * each:.1f}" for each in (ours.median, ours.worst, peer.worst))
                    print_row(mode, str(clients), *times, f"{ours.worst / peer.worst:.1f}")


def _working(server: Server, tokens: list[str], clients: int, client: int) -> list[float]:
    seconds = []
    for token in tokens[client::clients]:
        with closing(Client(server.port, token)) as own:
            for _ in range(10):
                start = time.perf_counter()
                case = own.send("POST", "/api/next")
                seconds.append(time.perf_counter() - start)
                own.send("POST", f"/api/cases/{case['case_id']}/outcome", {"outcome": "negative"})
    return seconds


def _what_if(stored: int) -> None:
    print_header(
        f"A what-if on 5,000 cases, with {stored:,} stored",
        *("median ms", "bare route's", "times that"),
    )
    with _database() as (folder, url):
        with closing(_filled(url, team(5, False, minutes=420), stored)) as service:
            service.intake([payment(number) for number in range(5000)])
        (bare,) = _bare(url, 1)
        with serving(folder, url) as server, closing(Client(server.port)) as lead:
            asks = ({"overrides": {"costs.review": 1 + step / 10}} for step in range(31))
            send = partial(lead.send, "POST", "/api/what-if")
            median = np.median([_seconds(partial(send, ask)) for ask in asks])
    print_row(f"{1000 * median:.1f}", f"{1000 * bare.median:.2f}", f"{median / bare.median:.1f}")


def _million() -> None:
    for part in _intake, _next, _what_if:
        part(_STORED)


def _memory() -> None:
    print_header(
        "Resident MB over two simulated months of 5,000 cases a day",
        *("scenario", "day 10", "day 20", "day 30", "day 60"),
    )
    for mode, deadline in _MODES.items():
        now, sizes = [time.time()], []
        with _database() as (_, url), closing(Service(url, partial(now.__getitem__, 0))) as service:
            service.change_scenario(team(5, deadline, minutes=420), "benchmark", "To measure.")
            for step in range(600):
                now[0] += DAY / 10
                service.intake([payment(step * _BATCH + number) for number in range(_BATCH)])
                service.upkeep.run()
                for name in ("a-1", "a-2", "a-3") * 3:
                    if case := service.next(name):
                        service.outcome(case.case_id, name, "negative")
                if step + 1 in (100, 200, 300, 600):
                    pages = int(Path("/proc/self/statm").read_text().split()[1])
                    sizes.append(f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f}")
        print_row(mode, *sizes)


def _kills() -> None:
    print_header("kill -9 under load", "kills", "cases acknowledged", "outcomes acknowledged")
    with _database() as (folder, url):
        (trial := KillTrial(folder, url)).run(kills := 100)
    print_row(
        str(kills), f"{len(trial.answers):,}, all found", f"{len(trial.outcomes):,}, all found"
    )
