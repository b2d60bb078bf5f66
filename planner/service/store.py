"""The database: SQLite or PostgreSQL, with one writer at a time across every server."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic_core import from_json, to_json

from planner.core.errors import InputError, parameter
from planner.service import schema
from planner.service.errors import UnavailableError
from planner.service.records import Case, Event, Version

_PATIENCE_SECONDS = 10
_WRITERS_LOCK = 0x706C616E
"""The key of PostgreSQL's advisory lock. It spells "plan"."""
_IDS_AT_ONCE, _ROWS_AT_ONCE = 10_000, 100
"""SQLite takes up to 32,766 values in one statement."""
_MANY = 5
_POSTGRES = {
    "connect_timeout": 3,
    "tcp_user_timeout": _PATIENCE_SECONDS * 1000,
    "keepalives_idle": _PATIENCE_SECONDS,
}
_OUTAGES = (
    *(sa.exc.DBAPIError, sa.exc.TimeoutError),  # SQLAlchemy only connects and migrates.
    sqlite3.DatabaseError,  # A damaged file is no `OperationalError`.
    *(psycopg.OperationalError, psycopg.InterfaceError),
    psycopg.InternalError,  # Among these is a write to a standby, after a failover.
)
_CHANGING = Case._fields[Case._fields.index("action") :]


class WorkingDay(NamedTuple):
    day: int
    absent: tuple[str, ...] = ()
    sampled: bool = False
    """Whether a daily plan's audit sample has been drawn."""
    inherited: bool = False
    """Whether that sample is of the cases that passed on an earlier day."""


class Store:
    def __init__(self, url: str) -> None:
        """Connect, and bring the tables up to date."""
        self.engine = _engine(url)
        self.is_sqlite = self.engine.name == "sqlite"
        # SQLite's own lock has no queue: a writer who waits for it polls, and can starve.
        self._writer = threading.Lock() if self.is_sqlite else nullcontext()
        with (
            self._available(),
            self.engine.connect() as connection,
            Tables(connection.connection.driver_connection).alone(),
        ):
            _migrate(connection)

    @contextmanager
    def reading(self) -> Iterator["Tables"]:
        """Each statement sees what was committed when it began."""
        with self._available(), closing(self.engine.raw_connection()) as connection:
            try:
                yield Tables(connection.driver_connection)
            except _OUTAGES:
                connection.invalidate()  # SQLAlchemy has not seen the driver's error.
                raise

    @contextmanager
    def snapshot(self) -> Iterator["Tables"]:
        """Every statement sees the same moment, and no writer waits for it."""
        with self.reading() as tables:
            tables.run("BEGIN" if tables.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            yield tables

    @contextmanager
    def writing(self) -> Iterator["Tables"]:
        """A transaction that excludes every other writer, and is on disk when the block ends."""
        with self._writer, self.reading() as tables, tables.alone():
            yield tables

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _available(self) -> Iterator[None]:
        try:
            yield
        except _OUTAGES as error:
            self.engine.dispose()  # The other pooled connections have most likely gone too.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise UnavailableError(f"The database is not available: {cause}") from error


class Tables:
    """The statements, in SQL that both databases share.

    They go straight to the driver: SQLAlchemy's own work would double the time of a request.
    """

    def __init__(self, driver: Any) -> None:
        self._driver, self.is_sqlite = driver, isinstance(driver, sqlite3.Connection)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """If the block raises, the pool rolls back as it takes the connection back."""
        lock = f"BEGIN; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
        self.run("BEGIN IMMEDIATE" if self.is_sqlite else lock)
        yield
        ended = self.run("COMMIT")
        # After a failed statement, PostgreSQL answers COMMIT by rolling back, with no error.
        if not self.is_sqlite and ended.statusmessage != "COMMIT":
            raise psycopg.OperationalError("the transaction was rolled back")

    def run(self, sql: str, *values: object) -> Any:
        return self._driver.execute(self._spelt(sql), values)

    def insert(self, table: sa.Table, rows: Sequence[Sequence[object]]) -> None:
        """Each row has a value for every column, in their order."""
        names = table.name
        if len(rows) >= _MANY:  # The drivers take longer over a NULL than over a value.
            given = zip(table.c.keys(), zip(*rows, strict=True), strict=True)
            columns = {name: of for name, of in given if of.count(None) < len(of)}
            names += f" ({', '.join(columns)})"
            rows = list(zip(*columns.values(), strict=True))
        if len(rows) >= _MANY and not self.is_sqlite:
            with self._driver.cursor().copy(f"COPY {names} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        # `executemany` would give up the interpreter's lock at each row, and then wait for it.
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            places = ",".join([f"({_places(len(part[0]))})"] * len(part))
            self.run(f"INSERT INTO {names} VALUES {places}", *chain.from_iterable(part))

    def update(self, cases: Sequence[Case]) -> None:
        sql = f"UPDATE cases SET {' = ?, '.join(_CHANGING)} = ? WHERE id = ?"
        rows = [(*case[-len(_CHANGING) :], case.id) for case in cases]
        if len(rows) == 1:
            self.run(sql, *rows[0])
        else:
            self._driver.cursor().executemany(self._spelt(sql), rows)

    def cases(self, where: str, *values: object) -> list[Case]:
        """`where` is our own SQL, never a user's text."""
        rows = self.run(f"SELECT * FROM cases WHERE {where}", *values)
        return list(map(Case._make, rows))

    def find(self, ids: Sequence[str]) -> dict[str, Case]:
        if len(ids) > 1 and not self.is_sqlite:
            return {case.id: case for case in self.cases("id = ANY(?)", list(ids))}
        parts = (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))
        found = (self.cases(f"id IN ({_places(len(part))})", *part) for part in parts)
        return {case.id: case for cases in found for case in cases}

    def events(self, after: int, most: int) -> list[Event]:
        rows = self.run("SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?", after, most)
        return list(map(Event._make, rows))

    def last_seq(self) -> int:
        return self.run("SELECT max(seq) FROM events").fetchone()[0] or 0

    def versions(self, most: int) -> list[Version]:
        """The latest first."""
        rows = self.run("SELECT * FROM versions ORDER BY number DESC LIMIT ?", most)
        return list(map(Version._make, rows))

    def last_history(self) -> int:
        return self.run("SELECT max(number) FROM histories").fetchone()[0] or 0

    def history(self, number: int) -> tuple[str, bytes] | None:
        """A file's name and contents."""
        return self.run("SELECT name, contents FROM histories WHERE number = ?", number).fetchone()

    def working_day(self) -> WorkingDay | None:
        row = self.run("SELECT * FROM days ORDER BY day DESC LIMIT 1").fetchone()
        return row and WorkingDay(row[0], tuple(from_json(row[1])), *map(bool, row[2:]))

    def save_day(self, today: WorkingDay) -> None:
        self.run("DELETE FROM days WHERE day = ?", today.day)
        self.insert(schema.days, [(today.day, to_json(today.absent).decode(), *today[2:])])

    def _spelt(self, sql: str) -> str:
        return sql if self.is_sqlite else sql.replace("?", "%s")


def _migrate(connection: sa.Connection) -> None:
    config, folder = Config(), str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    connection.begin()  # Or Alembic would commit, and let go of the lock.
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise InputError(
            "The database was written by a later version, or by another program. "
            "Upgrade queue-planner, or give it a database of its own."
        ) from None


def _places(count: int) -> str:
    return ",".join("?" * count)


def _engine(url: str) -> sa.Engine:
    """Connections commit each statement, unless `writing` has begun a transaction."""
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = sa.URL.create("unknown")
    options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if address.get_backend_name() in ("postgres", "postgresql"):
        waits = {key: value for key, value in _POSTGRES.items() if key not in address.query}
        address = address.set(drivername="postgresql+psycopg")
        # A connection beyond the pool's size would be made and closed for each request.
        pool = {"pool_size": 10, "max_overflow": 0, "pool_timeout": _PATIENCE_SECONDS}
        engine = sa.create_engine(address, connect_args=waits, **pool, **options)
        # A server that hangs inside a transaction must not keep the others waiting for ever.
        settings = [
            f"SET lock_timeout = '{_PATIENCE_SECONDS}s'",
            "SET idle_in_transaction_session_timeout = '5min'",
            "SET default_transaction_isolation = 'read committed'",
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'",
        ]
    elif address.get_backend_name() == "sqlite" and address.database not in (None, "", ":memory:"):
        waits = {"timeout": _PATIENCE_SECONDS}
        engine = sa.create_engine(address, connect_args=waits, max_overflow=-1, **options)
        # With anything less than FULL, a power cut can undo a commit in WAL mode. On macOS it can
        # even then, without `fullfsync`.
        settings = [
            "PRAGMA journal_mode = WAL",
            "PRAGMA synchronous = FULL",
            "PRAGMA fullfsync = ON",
        ]
    else:
        raise InputError(
            f"{parameter('database')} is a URL such as postgresql://USER@HOST/NAME, or "
            "sqlite:///PATH."
        )

    @sa.event.listens_for(engine, "connect")
    def configure(driver: Any, _: object) -> None:
        for setting in settings:
            driver.execute(setting)

    return engine
