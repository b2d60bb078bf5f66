from contextlib import ExitStack, closing

import pytest

from tests.service.support import LEAD, Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/planner.sqlite"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    given = request.getfixturevalue(request.param)
    return given() if callable(given) else given


@pytest.fixture
def start(database, clock):
    """Each call is another server on the same database. A scenario is saved if one is given."""
    from planner.service.service import Service

    with ExitStack() as stack:

        def started(scenario=None, **more):
            service = stack.enter_context(closing(Service(database, clock, LEAD)))
            if scenario is not None:
                service.change_scenario(scenario, "lead", "To begin with.", **more)
            return service

        yield started
