import logging
import socket
import sys
from itertools import accumulate

import pytest

from planner import InputError
from planner.core import parallel
from planner.core.parallel import Workers

STEPS = [1, 2, 3, 4, 5, 6, 7]
TOTALS_WITHIN_THREES = [1, 3, 6, 4, 9, 15, 7]


def running_totals(workers):
    return workers.map(accumulate, STEPS, 3, "Step")


@pytest.mark.parametrize("jobs", [1, 2])
def test_state_is_carried_within_a_chunk_and_no_further(jobs):
    assert running_totals(Workers(jobs)) == TOTALS_WITHIN_THREES


def test_a_cluster_gives_the_same_results(cluster):
    assert running_totals(Workers(cluster=cluster)) == TOTALS_WITHIN_THREES


def test_progress_counts_steps(caplog):
    with caplog.at_level(logging.INFO, "planner.progress"):
        running_totals(Workers())
    news = [each.message for each in caplog.records if each.name == "planner.progress"]
    assert news == [f"Step {step} of 7" for step in STEPS]


@pytest.mark.parametrize("jobs", [0, -2, 1.5])
def test_a_bad_number_of_jobs_is_refused(jobs):
    with pytest.raises(InputError, match="`jobs`"):
        Workers(jobs)


def test_a_missing_extra_is_named(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="`cluster` extra"):
        running_totals(Workers(cluster=closed_port))


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch, closed_port):
    pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="no Dask scheduler answers"):
        running_totals(Workers(cluster=closed_port))


@pytest.fixture
def closed_port():
    """A loopback port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"
