"""Run a general solver in a process of its own, which can be killed when it overruns."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from planner.solver.program import Answer, Backend, Request

_GRACE = 0.5
"""Seconds past the deadline, or past Ctrl-C, in which the solver may still hand in its best."""

_OVERRUN = 1.08
"""With the grace, it keeps a time limit to within a tenth and a second."""


def run_in_child(backend: Backend, request: Request) -> Answer:
    """`backend(request)`, or an empty answer if that takes too long or runs out of memory."""
    with tempfile.TemporaryDirectory(prefix="planner-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "request").write_bytes(pickle.dumps((backend, request)))
        # multiprocessing would run the user's script again in the child.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, name],
            env=os.environ | {"TMPDIR": name, "TMP": name, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        interrupted = _wait(child, request.deadline)
        if child.returncode > 0 and not interrupted and time.monotonic() < request.deadline:
            raise RuntimeError(f"The solver's process failed with status {child.returncode}.")
        outcome = Answer() if child.returncode else pickle.loads((folder / "answer").read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return replace(outcome, interrupted=interrupted)


def _wait(child: subprocess.Popen[bytes], deadline: float) -> bool:
    """See the child ended, with any solver that it started. Say whether Ctrl-C was pressed."""
    interrupted = False
    try:
        try:
            child.wait(_OVERRUN * (deadline - time.monotonic()) + _GRACE)
        except KeyboardInterrupt:
            interrupted = True
            if sys.platform != "win32":
                child.send_signal(signal.SIGINT)
                child.wait(_GRACE)
    except subprocess.TimeoutExpired:
        pass
    finally:
        if child.returncode != 0:
            kill_family(child)
    return interrupted


def kill_family(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _serve(folder: Path) -> None:
    backend, request = pickle.loads((folder / "request").read_bytes())
    try:
        outcome = backend(request)
    except MemoryError:
        outcome = Answer()
    except Exception as error:
        outcome = error
    (folder / "answer").write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
