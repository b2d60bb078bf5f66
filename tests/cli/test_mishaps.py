"""The real command, when it is killed or the disk is full."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from planner import examples

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")

PLAN = ["plan", examples.CARD_CASES, "--set", "probability=score", "--set", "costs.miss=amount"]
PLAN += ["--set", "capacity.cases=40", "--no-report"]


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tmp").mkdir()

    def start(*words, **options):
        env = os.environ | {
            "TMPDIR": str(tmp_path / "tmp"),
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        return subprocess.Popen([sys.executable, *words], cwd=tmp_path, env=env, **options)

    return start


@pytest.mark.slow
@pytest.mark.parametrize("words", [[*PLAN, "--json"], PLAN, ["--help"]])
def test_a_full_standard_output(start, words):
    with Path("/dev/full").open("w") as full:
        command = start("-m", "planner", *words, stdout=full, stderr=subprocess.PIPE, text=True)
    (message,) = command.communicate()[1].splitlines()
    assert command.returncode == 2
    assert "No space left on device" in message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--solver", "cbc"], "temporary files"),
        (["--export", "models/day.mps"], "Cannot export the model to models/day.mps"),
        (["--xlsx", "-o", "runs/a"], "runs/a cannot be written"),
    ],
)
def test_a_disk_that_takes_only_a_kilobyte(start, tmp_path, words, cause):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    options = {"preexec_fn": limit, "stderr": subprocess.PIPE, "text": True}
    command = start("-B", "-m", "planner", *PLAN, *words, **options)
    (message,) = command.communicate()[1].splitlines()
    assert command.returncode == 2
    assert cause in message
    assert list(tmp_path.rglob("*")) == [tmp_path / "tmp"]


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for listed in lists for child in listed.read_text().split()]
    return children + [below for child in children for below in descendants(child)]


def command_line(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except OSError:
        return ""


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


CBC = """
from planner.solver import mip
from tests.solver.test_general import crowded_model, solved
import time
mip._MOST_COLUMNS_IN_PROCESS = {}
solved(crowded_model(0, analysts=10, items=100, minutes=60), "cbc", time.monotonic() + 90, gap=0)
"""
WORKERS = """
import pathlib, time
from planner.core.parallel import Workers
Workers(2).map(lambda _: [pathlib.Path("busy").touch(), time.sleep(90)], [1, 2], 1, "Step")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "ending"),
    [
        (CBC.format(5_000), signal.SIGTERM),
        (CBC.format(0), signal.SIGKILL),
        (WORKERS, signal.SIGKILL),
    ],
    ids=["cbc", "cbc in a child", "workers"],
)
def test_nothing_outlives_a_killed_run(start, tmp_path, script, ending):
    def is_working():
        lines = map(command_line, descendants(run.pid))
        return (tmp_path / "busy").exists() or any("model.mps" in line for line in lines)

    with start("-c", script, stderr=subprocess.DEVNULL) as run:
        try:
            wait_for(is_working)
            family = descendants(run.pid)
        finally:
            run.send_signal(ending)
    assert len(family) >= 2
    wait_for(lambda: not any(map(command_line, family)))
    assert not list((tmp_path / "tmp").iterdir())
