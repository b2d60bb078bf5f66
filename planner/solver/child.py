"""Run a general solver in a process of its own, which can be killed when it overruns."""

import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from planner.solver.process import scratch_folder, supervised
from planner.solver.program import Answer, Backend, Request

_GRACE = 0.5
"""Seconds past the deadline, or past Ctrl-C, in which the solver may still hand in its best."""

_OVERRUN = 1.08
"""With the grace, it keeps a time limit to within a tenth and a second."""

_CANNOT_WRITE = 74
"""The exit status for an input or output error, as in sysexits.h."""


def run_in_child(backend: Backend, request: Request) -> Answer:
    """`backend(request)`, or an empty answer if that takes too long or runs out of memory."""
    with scratch_folder() as folder:
        name = str(folder)
        (folder / "request").write_bytes(pickle.dumps((backend, request)))
        # multiprocessing would run the user's script again in the child.
        with supervised(
            [sys.executable, "-P", "-m", __name__, name],
            folder,
            env=os.environ | {"TMPDIR": name, "TMP": name, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as child:
            interrupted = _wait(child, request.deadline)
        if child.returncode == _CANNOT_WRITE:
            raise OSError("its answer could not be written")
        if child.returncode > 0 and not interrupted and time.monotonic() < request.deadline:
            raise RuntimeError(f"The solver's process failed with status {child.returncode}.")
        outcome = Answer() if child.returncode else pickle.loads((folder / "answer").read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return replace(outcome, interrupted=interrupted)


def _wait(child: subprocess.Popen[bytes], deadline: float) -> bool:
    """Give the child its time. Say whether Ctrl-C was pressed."""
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
    return interrupted


def _serve(folder: Path) -> None:
    backend, request = pickle.loads((folder / "request").read_bytes())
    try:
        outcome = backend(request)
    except MemoryError:
        outcome = Answer()
    except Exception as error:
        outcome = error
    try:
        (folder / "answer").write_bytes(pickle.dumps(outcome))
    except OSError:
        sys.exit(_CANNOT_WRITE)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
