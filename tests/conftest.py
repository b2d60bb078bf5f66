import itertools
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
FAULTS = Path(__file__).parent / "data" / "faults"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and workloads, which is no part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the outside data folder ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def cluster():
    """The address of a Dask cluster of one worker, started on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local.scheduler_address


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
