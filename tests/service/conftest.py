from contextlib import ExitStack, closing

import psycopg
import pytest

from planner.service.service import Service
from tests.service.support import LEAD, Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/planner.sqlite"


@pytest.fixture(scope="session")
def one_postgres(postgres):
    return postgres()


@pytest.fixture
def postgresql(one_postgres):
    """Emptied for each test, which is far quicker than to make another."""
    with psycopg.connect(one_postgres, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return one_postgres


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def start(database, clock):
    """Each call is another server on the same database. A scenario is saved if one is given."""
    with ExitStack() as stack:

        def started(scenario=None, **more):
            service = stack.enter_context(closing(Service(database, clock, LEAD)))
            if scenario is not None:
                service.change_scenario(scenario, "lead", "To begin with.", **more)
            return service

        yield started
