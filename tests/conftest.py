import compileall
import gc
import itertools
import os
import shutil
import signal
from collections import defaultdict
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
FAULTS = Path(__file__).parent / "data" / "faults"
QUICK_SEEDS = 3


def pytest_configure(config):
    # A shell starts background jobs deaf to Ctrl-C, which some tests press.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The workers fill the cores already, and idle BLAS threads spin.
    for library in ("OMP", "OPENBLAS"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # Thousands of collected tests make each full collection slow.
    gc.set_threshold(50_000, 20, 100)
    # Where bytecode is not written, each command that a test starts would compile the package.
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(Path(__file__).parents[1] / "planner", quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A property test is quick on its first few seeds, and slow on the rest."""
    quick_seeds = defaultdict(set)
    for item in items:
        if not hasattr(item, "callspec") or "seed" not in item.callspec.params:
            continue
        seed, quick = item.callspec.params["seed"], quick_seeds[item.function]
        if len(quick) < QUICK_SEEDS:
            quick.add(seed)
        if seed not in quick:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and workloads, which is no part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the outside data folder ../shared is absent")
    return SHARED


@pytest.fixture(scope="module")
def cluster():
    """The address of a Dask cluster of one worker, started on loopback.

    It ends with the module, or its log lines would land among other modules' records.
    """
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local.scheduler_address


@pytest.fixture(scope="session")
def postgres():
    """Each call makes an empty database, and gives its URL. Each pytest worker has a server."""
    from benchmarks import databases

    if databases.initdb() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with databases.postgresql(durable=False) as new:
        yield new


@pytest.fixture
def saved(tmp_path):
    """Saves a result in a new folder, and gives the folder."""
    numbers = itertools.count()

    def save(result):
        folder = tmp_path / f"run-{next(numbers)}"
        result.save(folder, report=False)
        return folder

    return save


@pytest.fixture
def fault(tmp_path, monkeypatch):
    """Makes a copy of one folder of tests/data/faults the working folder."""

    def enter(name):
        monkeypatch.chdir(shutil.copytree(FAULTS / name, tmp_path / name))

    return enter
