"""The service beside a bare route, on SQLite and PostgreSQL. A part is named as in `sqlite/next`.

Each speed is measured in turns on three servers: the bare route, the service with nothing stored,
and the service with a million cases stored.
"""

import json
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import databases
from benchmarks.bare_route import serve_bare
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.serving import LEAD, Client, KillTrial, Server, payment, running, serving, team
from planner.core.times import DAY
from planner.service import schema
from planner.service.service import Service
from planner.service.store import Store

_DATABASES = {"sqlite": databases.sqlite, "postgresql": databases.postgresql}
_MODES = {"daily": False, "deadline": True}
_BATCH, _ANALYSTS, _OPEN, _STORED, _DAYS = 500, 50, 100_000, 1_000_000, 30
_TURNS = 5
_numbers = count()

Calls = Callable[[Server], list[float]]
"""Makes one client's requests, and gives the seconds of each."""


class Timing(NamedTuple):
    rate: float
    """Requests a second."""
    cpu: float
    """The server's seconds for each. PostgreSQL's own are not counted."""
    median: float
    worst: float
    """The 99th percentile."""


@dataclass
class _Stores:
    name: str
    new: databases.NewDatabase
    _months: dict[bool, str] = field(default_factory=dict)

    @contextmanager
    def servers(self, deadline: bool, fill: Callable[[Service], object]) -> Iterator[list[Server]]:
        if deadline not in self._months:
            self._months[deadline] = _a_month(self.new(), deadline)
        urls = self.new(), self.new(self._months[deadline])
        for url in urls:
            with closing(Service(url)) as service:
                fill(service)
        os.sync()  # Or writing out the copy would slow the commits that are timed.
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            starts = running(partial(serve_bare, urls[0])), *(serving(folder, url) for url in urls)
            yield [stack.enter_context(each) for each in starts]


def run(bench: Bench) -> None:
    parts: dict[str, Callable[[_Stores], None]] = {
        "intake": _intake,
        "next": _next,
        "what-if": _what_if,
        "memory": _memory,
        "kills": _kills,
    }
    for name, database in _DATABASES.items():
        if chosen := bench.chosen(f"{name}/{part}" for part in parts):
            with database() as new:
                stores = _Stores(name, new)
                for part in chosen:
                    parts[part.partition("/")[2]](stores)


def _a_month(url: str, deadline: bool) -> str:
    """One day goes through the service, and is copied to the others, which is far quicker."""
    now = [time.time() - (_DAYS + 2) * DAY]
    with closing(Service(url, lambda: now[0])) as service:
        service.change_scenario(team(5, deadline, minutes=420), "benchmark", "To measure.")
        service.intake(_payments(-(-_STORED // _DAYS)))
        # Reviews that carried over would make today another problem than that of an empty store.
        for _ in range(2):
            for load in service.today().loads:
                while case := service.next(load.analyst):
                    service.outcome(case.case_id, load.analyst, "negative")
            now[0] += DAY + 1
        assert not service.today().open
    with closing(Store(url)) as store:
        with store.writing() as tables:
            last = tables.last_seq()
            moved = {"id": " || '-' || n", "case_id": " || '-' || n", "seq": f" + n * {last}"}
            moved |= dict.fromkeys(["day", "closed", "shift"], " + n")
            times = "time", "arrived", "due", "started", "finished"
            moved |= dict.fromkeys(times, f" + n * {int(DAY)}")
            later = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(1, _DAYS))
            for table in schema.cases, schema.events:
                columns = ", ".join(name + moved.get(name, "") for name in table.c.keys())  # noqa: SIM118
                rows = f"SELECT {columns} FROM ({later}) AS later CROSS JOIN {table.name}"
                tables.run(f"INSERT INTO {table.name} {rows}")
        with store.reading() as tables:
            assert tables.run("SELECT count(*) FROM cases").fetchone()[0] >= _STORED
            if not tables.is_sqlite:
                tables.run("VACUUM ANALYZE")  # As autovacuum would have, over a month.
    return url


def _payments(how_many: int) -> list[dict[str, Any]]:
    return list(map(payment, islice(_numbers, how_many)))


def _in_turns(sides: Sequence[tuple[Server, Callable[[], Sequence[Calls]]]]) -> list[Timing]:
    """Each side has a server, and gives the calls that its clients make at once in a turn."""
    each: list[list[float]] = [[] for _ in sides]
    wall, cpu = np.zeros((2, len(sides)))
    for _ in range(_TURNS):
        for side, (server, prepared) in enumerate(sides):
            clients = prepared()
            with ThreadPoolExecutor(len(clients)) as pool:
                wall[side] -= time.perf_counter()
                cpu[side] -= server.cpu_seconds
                for job in [pool.submit(calls, server) for calls in clients]:
                    each[side] += job.result()
                wall[side] += time.perf_counter()
                cpu[side] += server.cpu_seconds
    return [
        Timing(len(seconds) / elapsed, used / len(seconds), *np.percentile(seconds, [50, 99]))
        for seconds, elapsed, used in zip(each, wall, cpu, strict=True)
    ]


def _sending(path: str, bodies: Sequence[object], token: str = LEAD) -> Calls:
    encoded = [json.dumps(body).encode() for body in bodies]

    def send(server: Server) -> list[float]:
        with closing(Client(server.port, token)) as client:
            return [_timed(client.raw, "POST", path, body)[0] for body in encoded]

    return send


def _posting(clients: int, size: int, requests: int, token: str = LEAD) -> list[Calls]:
    bodies = [_payments(size) for _ in range(requests)]
    return [_sending("/api/cases", bodies[client::clients], token) for client in range(clients)]


def _timed(call: Callable[..., Any], *arguments: object) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call(*arguments)
    return time.perf_counter() - start, answer


def _token(server: Server, name: str, role: str) -> str:
    with closing(Client(server.port)) as lead:
        return lead.token(name, role)


def _using(scenario: dict[str, Any], cases: list[dict[str, Any]], service: Service) -> None:
    service.change_scenario(scenario, "benchmark", "To measure.")
    service.intake(cases)


def _intake(stores: _Stores) -> None:
    print_header(
        f"Intake, on {stores.name}",
        *("scenario", "cases a request", "clients", "cases a second", "bare route's"),
        *("times its rate", "by CPU time", "slowed by a million", "by CPU time"),
    )
    for mode, deadline in _MODES.items():
        fill = partial(_using, team(_ANALYSTS, deadline, minutes=420), [])
        with stores.servers(deadline, fill) as (bare, *ours):
            tokens = [_token(server, "shop", "system") for server in ours]
            for server, token in zip((bare, *ours), (LEAD, *tokens), strict=True):
                _posting(1, 1, 50, token)[0](server)
            for size, clients, requests in (1, 1, 240), (1, 8, 240), (_BATCH, 1, 8):
                sides = [(bare, partial(_posting, clients, 1, 240))]
                sides += [
                    (server, partial(_posting, clients, size, requests, token))
                    for server, token in zip(ours, tokens, strict=True)
                ]
                peer, empty, full = _in_turns(sides)
                rates = f"{empty.rate * size:,.0f}", f"{peer.rate:,.0f}"
                ratios = [empty.rate * size / peer.rate, peer.cpu * size / empty.cpu]
                ratios += empty.rate / full.rate, full.cpu / empty.cpu
                print_row(mode, size, clients, *rates, *map("{:.2f}".format, ratios))


def _next(stores: _Stores) -> None:
    print_header(
        f"next, with {_OPEN:,} open cases and {_ANALYSTS} analysts, on {stores.name}",
        *("scenario", "at once", "median ms", "99th percentile ms", "bare route's", "times that"),
        "slowed by a million",
    )
    cases = [each | {"channel": "app", "score": 0.5} for each in _payments(_OPEN)]
    for mode, deadline in _MODES.items():
        # Few cases would be held for so small a team, unless a rule or a backlog keeps them.
        more: dict[str, object] = {"backlog": {"days": 3}}
        if deadline:
            more = {"rules": [{"where": "channel == 'app'", "review": "all"}]}
        fill = partial(_using, team(_ANALYSTS, deadline, minutes=420) | more, cases)
        with stores.servers(deadline, fill) as (bare, *ours):
            names = [f"a-{number + 1}" for number in range(_ANALYSTS)]
            tokens = [[_token(server, name, "analyst") for name in names] for server in ours]
            for server, own in zip(ours, tokens, strict=True):
                _work(own[:1], server)
            for clients in 1, _ANALYSTS:
                sides = [(bare, partial(_posting, clients, 1, 200))]
                sides += [
                    (server, partial(_working, clients, own))
                    for server, own in zip(ours, tokens, strict=True)
                ]
                peer, empty, full = _in_turns(sides)
                times = (f"{1000 * each:.1f}" for each in (empty.median, empty.worst, peer.worst))
                ratios = empty.worst / peer.worst, full.worst / empty.worst
                print_row(mode, clients, *times, *map("{:.2f}".format, ratios))


def _working(clients: int, tokens: list[str]) -> list[Calls]:
    return [partial(_work, tokens[client::clients]) for client in range(clients)]


def _work(tokens: list[str], server: Server) -> list[float]:
    seconds = []
    for token in tokens:
        with closing(Client(server.port, token)) as own:
            for _ in range(3):
                took, case = _timed(own.send, "POST", "/api/next")
                seconds.append(took)
                own.send("POST", f"/api/cases/{case['case_id']}/outcome", {"outcome": "negative"})
    return seconds


def _what_if(stores: _Stores) -> None:
    print_header(
        f"A what-if on 5,000 cases, on {stores.name}",
        *("median ms", "bare route's", "times that", "by CPU time", "slowed by a million"),
    )
    asks = [{"overrides": {"costs.review": 1 + step / 10}} for step in range(12)]
    fill = partial(_using, team(5, False, minutes=420), _payments(5000))
    with stores.servers(False, fill) as (bare, *ours):
        asking = [(server, lambda: [_sending("/api/what-if", asks)]) for server in ours]
        peer, empty, full = _in_turns([(bare, partial(_posting, 1, 1, 240)), *asking])
    ratios = empty.median / peer.median, empty.cpu / peer.cpu, full.median / empty.median
    print_row(*map("{:.2f}".format, (1000 * empty.median, 1000 * peer.median, *ratios)))


def _memory(stores: _Stores) -> None:
    print_header(
        f"Resident MB over a simulated month of 5,000 cases a day, on {stores.name}",
        *("scenario", *(f"day {day}" for day in range(5, 36, 5))),
    )
    for mode, deadline in _MODES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
            print_row(mode, *fresh.submit(_sizes_in_a_month, stores.new(), deadline).result())


def _sizes_in_a_month(url: str, deadline: bool) -> list[int]:
    now, sizes = [time.time()], []
    with closing(Service(url, lambda: now[0])) as service:
        service.change_scenario(team(5, deadline, minutes=420), "benchmark", "To measure.")
        for quarter in range(1, 4 * 35 + 1):
            now[0] += DAY / 4
            service.intake(_payments(1250))
            service.upkeep.run()
            for name in ("a-1", "a-2", "a-3", "a-4", "a-5") * 4:
                if case := service.next(name):
                    service.outcome(case.case_id, name, "negative")
            if not quarter % (4 * 5):
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                sizes.append(pages * os.sysconf("SC_PAGE_SIZE") // 10**6)
    return sizes


def _kills(stores: _Stores) -> None:
    print_header(
        f"kill -9 under load, on {stores.name}",
        *("kills", "cases acknowledged", "outcomes acknowledged"),
    )
    with tempfile.TemporaryDirectory() as folder:
        (trial := KillTrial(Path(folder), stores.new())).run(kills := 100)
    print_row(kills, f"{len(trial.answers):,}, all found", f"{len(trial.outcomes):,}, all found")
