"""Nothing lost, nothing twice."""

import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import planner
from benchmarks.serving import KillTrial, payment, team
from planner.live.dispatcher import Dispatcher
from planner.service import schema
from planner.service.desks import day_plan
from planner.service.errors import UnavailableError
from planner.service.forecast import QueueForecast
from planner.service.service import Service
from planner.service.store import Store
from tests.service.support import DAILY, LEAD, LIVE, bearer, case, cases, client, logged

STORED = Path(__file__).parents[1] / "data" / "service_0001.sql"

pytestmark = pytest.mark.slow


def test_what_was_acknowledged_survives_kill_9(database, tmp_path):
    (trial := KillTrial(tmp_path, database)).run(kills=3)
    assert trial.answers and trial.outcomes


@pytest.mark.parametrize("deadline", [False, True], ids=["daily", "deadline"])
def test_fifty_analysts_on_two_servers(start, deadline):
    rules = [{"name": "small", "where": "amount < 700", "at_most": 30}]
    scenario = team(50, deadline, cases=3, minutes=25) | {"capacity": {"cases": 90}, "rules": rules}
    servers, arrivals = [start(scenario), start()], list(map(payment, range(1000, 1500)))
    servers[0].intake(arrivals[:450])

    def work(number):
        name, taken = f"a-{number + 1}", []
        servers[number % 2].intake([arrivals[450 + number]])
        for turn in range(number, number + 5):
            if given := servers[turn % 2].next(name):
                assert servers[1 - turn % 2].next(name) == given
                taken.append(servers[1 - turn % 2].outcome(given.case_id, name, "negative"))
        return taken

    with ThreadPoolExecutor(50) as pool:
        by_analyst = list(pool.map(work, range(50)))
    done = [each for own in by_analyst for each in own]
    assert Counter(logged(servers[0], "started")) == Counter({each.case_id for each in done})
    assert 70 < len(done) <= 90 and sum(each.columns["amount"] < 700 for each in done) <= 30
    assert all(len(own) <= 3 and sum(each.minutes for each in own) <= 25 for own in by_analyst)


def test_a_full_disk_gives_503_and_then_recovers(sqlite, clock, caplog):
    with closing(Service(sqlite, clock, LEAD)) as service:
        service.change_scenario(LIVE, "lead", "To begin with.")
        api, engine, batch = client(service), service._store.engine, cases(*range(100, 400))

        def fill(driver, *_):  # SQLite then reports what it does on a full disk.
            driver.execute("PRAGMA max_page_count = 1")

        sa.event.listen(engine, "checkout", fill)
        refusal = api.post("/api/cases", json=batch)
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
        assert service.next("ana") is None and "disk is full" in caplog.text
        sa.event.remove(engine, "checkout", fill)
        engine.dispose()
        assert api.post("/api/cases", json=batch).status_code == 200
        assert len(logged(service, "arrived")) == 300


def test_a_servers_own_writers_queue_and_never_poll_sqlite(sqlite, monkeypatch):
    monkeypatch.setattr("planner.service.store._PATIENCE_SECONDS", 0)
    with closing(Service(sqlite)) as service, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: service.access.issue("token", name, "system", "lead"), "a" * 20))
        assert len(service.access.credentials()) == 20


def test_a_damaged_file_gives_503(sqlite, tmp_path, clock):
    with closing(Service(sqlite, clock, LEAD)) as service:
        service.change_scenario(LIVE, "lead", "To begin with.")
        service.close()
        whole = (file := tmp_path / "planner.sqlite").read_bytes()
        file.write_bytes(whole[:-20_000] + b"?" * 20_000)
        assert client(service).get("/api/tokens").status_code == 503


def test_a_server_that_is_starting_keeps_no_other_waiting(start, monkeypatch):
    busy, late, learn = start(LIVE), start(), QueueForecast.with_past

    def meanwhile(*arguments):
        busy.intake([case(1)])
        return learn(*arguments)

    monkeypatch.setattr(QueueForecast, "with_past", meanwhile)
    assert late.next("ana").case_id == "c1"


def test_a_database_that_is_away_gives_503_and_then_recovers(postgresql, clock):
    url = postgresql
    name = sa.make_url(url).database
    with (
        closing(Service(url, clock, LEAD)) as service,
        psycopg.connect(url, dbname="postgres", autocommit=True) as admin,
    ):
        service.change_scenario(LIVE, "lead", "To begin with.")
        api, ana = client(service), bearer(service, "ana")
        service.intake([case(1)])
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        sessions = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(sessions, [name])
        away = api.post("/api/cases", json=[case(2)]), api.post("/api/next", headers=ana)
        assert {each.status_code for each in (*away, api.get("/healthz"))} == {503}
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert api.post("/api/next", headers=ana).json()["case_id"] == "c1"
        assert logged(service, "arrived") == ["c1"]


@pytest.mark.parametrize("scenario", [DAILY, LIVE], ids=["daily", "deadline"])
def test_a_planning_error_never_stops_intake(start, monkeypatch, scenario):
    def broken(*_):
        raise ZeroDivisionError

    api = client(service := start(scenario))
    with monkeypatch.context() as patch:
        patch.setattr(day_plan, "recommended", broken)
        patch.setattr(Dispatcher, "arrive", broken)
        assert api.post("/api/cases", json=[case(1)]).json()[0]["action"] == "review"
        assert api.post("/api/next", headers=bearer(service, "ana")).status_code == 503
        assert api.post("/api/cases", json=[case(2)]).json()[0]["action"] == "review"
        assert api.post("/api/cases", json=[case(3, -1)]).status_code == 422
        assert service.today().problem and service.today().open == 2
    service.upkeep.run()
    assert service.next("ana").case_id in ("c1", "c2") and not service.today().problem


def test_a_fault_in_tuning_stops_no_start_and_is_logged_once_a_minute(
    start, clock, monkeypatch, caplog
):
    start(LIVE)
    monkeypatch.delattr(Dispatcher, "__init__")
    service = start()
    assert service.intake([case(1)])[0].reason == "unplanned"
    for _ in range(8):
        service.upkeep.run()
        clock.wait(minutes=0.25)
    assert [each.levelname for each in caplog.records].count("ERROR") == 2


def test_an_overdue_case_that_cannot_be_planned_is_held_for_its_whole_time(start, monkeypatch):
    service = start(LIVE)
    monkeypatch.delattr(Dispatcher, "arrive")
    rows = [case(1, date="2027-01-11T08:30:00Z"), case(2, date="2027-01-11T07:00:00Z")]
    assert [f"{each.due:%H:%M}" for each in service.intake(rows)] == ["09:30", "10:00"]


def test_a_commit_that_postgresql_rolls_back_is_not_acknowledged(postgresql):
    with (
        closing(Store(postgresql)) as store,
        pytest.raises(UnavailableError, match="rolled back"),
        store.writing() as tables,
        suppress(psycopg.DataError),
    ):
        tables.run("SELECT 1 / 0")


def test_commits_wait_for_the_disk_whatever_the_databases_default(postgresql):
    hasty = sa.make_url(postgresql).update_query_dict({"options": "-csynchronous_commit=off"})
    with closing(Store(hasty.render_as_string(False))) as store, store.reading() as tables:
        assert tables.run("SHOW synchronous_commit").fetchone() == ("on",)


def test_the_migrations_lead_to_todays_tables(database):
    with closing(Store(database)) as store, store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        for table in schema.metadata.tables.values():  # Rows are written by position.
            found = sa.inspect(connection).get_columns(table.name)
            assert [column["name"] for column in found] == table.columns.keys()


def test_the_first_versions_database_opens(sqlite, tmp_path, clock):
    with closing(sqlite3.connect(tmp_path / "planner.sqlite")) as stored:
        stored.executescript(STORED.read_text())
    with closing(Service(sqlite, clock)) as service:
        states = [service.case(f"c{number}").state for number in range(1, 5)]
        assert states == ["done", "in_review", "open", "passed"]
        assert (service.next("ana").case_id, service.next("bo").case_id) == ("c2", "c3")
    with closing(sqlite3.connect(tmp_path / "planner.sqlite")) as stored, stored:
        stored.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(planner.InputError, match="later version"):
        Service(sqlite)


def test_a_server_goes_on_from_a_backup_that_is_restored_under_it(sqlite, tmp_path, clock):
    with (
        closing(Service(sqlite, clock)) as service,
        closing(sqlite3.connect(tmp_path / "planner.sqlite")) as stored,
        closing(sqlite3.connect(":memory:")) as backup,
    ):
        service.change_scenario(LIVE, "lead", "To begin with.")
        service.intake([case(1)])
        stored.backup(backup)
        service.intake([case(2, 900), case(3, 800)])
        backup.backup(stored)
        assert service.next("ana").case_id == "c1"
        assert [each.seq for each in service.events()] == [1, 2, 3]
