"""Start a solver's process so that neither it nor its files can outlive this one."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from planner.core.errors import InputError

_SHELL = Path("/bin/sh")
# A killed process runs no clean-up of its own, but the system closes its pipes. This script
# reads the id of a process group, and waits for the end of its input.
_WATCHDOG = 'read group; read end; kill -s KILL -- "-$group"; rm -rf -- "$1"'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. A failure to write in it becomes an `InputError`."""
    try:
        with tempfile.TemporaryDirectory(prefix="planner-", ignore_cleanup_errors=True) as name:
            yield Path(name)
    except OSError as error:
        raise InputError(
            f"The solver cannot use its temporary files: {error.strerror or error}. "
            "Free some space, or name another folder in the environment variable TMPDIR."
        ) from None


@contextmanager
def supervised(
    command: Sequence[str], scratch: Path, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """The running command, which is killed at the end of the block if it has not finished.

    If this process is killed first, so is the command, and `scratch` is removed.
    """
    with (
        _watchdog(scratch) as watchdog,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, **options
        ) as child,
    ):
        try:
            if watchdog and watchdog.stdin:
                watchdog.stdin.write(b"%d\n" % child.pid)
            yield child
        finally:
            if child.poll() != 0:
                kill_family(child)


def kill_family(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


@contextmanager
def _watchdog(scratch: Path) -> Iterator[subprocess.Popen[bytes] | None]:
    """None where there is no POSIX shell."""
    if not _SHELL.exists():
        yield None
        return
    with subprocess.Popen(
        [_SHELL, "-c", _WATCHDOG, "watchdog", scratch],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield watchdog
        finally:
            watchdog.kill()
