"""Put several files into a folder as one step, even if the process is killed half way.

They are first written to a hidden *stage* in that folder, so that every move is within one file
system, where it is atomic. A stage holds:

    lock      locked for as long as its process lives, which tells a leftover from a run under way
    new/      the files that are to arrive
    old/      the files that have left
    journal   exists only during the swap, and lists the arrivals, so that anyone can undo it
"""

import hashlib
import json
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_STAGE_NAME = re.compile(r"\.planner-[0-9a-f]{12}")


@dataclass(frozen=True)
class Stage:
    path: Path

    @property
    def new(self) -> Path:
        return self.path / "new"

    @property
    def _old(self) -> Path:
        return self.path / "old"

    @property
    def _journal(self) -> Path:
        return self.path / "journal"

    def swap(self, leaving: Sequence[str], arriving: Mapping[str, str]) -> None:
        """Move files in the order given. `arriving` has their hashes. Call it under `in_turn`."""
        folder, draft = self.path.parent, self.path / "journal.draft"
        self._old.mkdir()
        draft.write_text(json.dumps(arriving), encoding="ascii")
        draft.replace(self._journal)
        try:
            for name in leaving:
                (folder / name).rename(self._old / name)
            for name in arriving:
                (self.new / name).rename(folder / name)
            self._journal.unlink()
        except BaseException:
            self.undo()
            raise

    def undo(self) -> None:
        """Take back an unfinished swap. It is safe to repeat, and spares what was edited since."""
        if not self._journal.exists():
            return
        folder = self.path.parent
        arriving = json.loads(self._journal.read_bytes())
        for file in list(folder.iterdir()):
            has_arrived = file.name in arriving and not (self.new / file.name).exists()
            if has_arrived and file.is_file() and file_digest(file) == arriving[file.name]:
                file.rename(self.new / file.name)
        for file in list(self._old.iterdir()):
            if not os.path.lexists(folder / file.name):
                file.rename(folder / file.name)
        self._journal.unlink()

    def remove(self) -> None:
        # While there is a journal, the stage holds the only copy of the files that left.
        if not self._journal.exists():
            shutil.rmtree(self.path, ignore_errors=True)


@contextmanager
def staged_in(folder: Path) -> Iterator[Stage]:
    """A stage in `folder`. Any folders made for it are removed again if they are left empty."""
    stage = Stage(folder / f".planner-{secrets.token_hex(6)}")
    with ExitStack() as cleanup:
        for made in reversed(list(takewhile(lambda p: not p.exists(), (folder, *folder.parents)))):
            cleanup.callback(_remove_if_empty, made)
        folder.mkdir(parents=True, exist_ok=True)
        cleanup.callback(stage.remove)
        with in_turn(folder):  # So that nobody takes it for a leftover before it is locked.
            stage.new.mkdir(parents=True)
            _try_lock(cleanup.enter_context((stage.path / "lock").open("ab")))
        yield stage


def is_staged(file: Path) -> bool:
    return bool(_STAGE_NAME.fullmatch(file.parent.parent.name))


def recover(folder: Path) -> None:
    """Before a folder is read: wait for a swap under way, and undo one that was killed.

    A folder that is missing or read-only is left for its reader to report on.
    """
    with suppress(OSError, ValueError):
        if _stages(folder):
            with in_turn(folder):
                pass


@contextmanager
def in_turn(folder: Path) -> Iterator[None]:
    """Have the folder to oneself, cleared of what killed runs left in it."""
    with ExitStack() as held:
        if sys.platform != "win32":
            with suppress(OSError):  # Some network file systems cannot lock a folder.
                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        for stage in _stages(folder):
            if _is_abandoned(stage):
                stage.undo()
                stage.remove()
        yield


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _stages(folder: Path) -> list[Stage]:
    named = (path for path in folder.glob(".planner-*") if _STAGE_NAME.fullmatch(path.name))
    return [Stage(path) for path in named if not path.is_symlink()]


def _is_abandoned(stage: Stage) -> bool:
    try:
        with (stage.path / "lock").open("ab") as lock:
            return _try_lock(lock)
    except OSError:  # It has just gone, or is another user's.
        return False


def _try_lock(file: BinaryIO) -> bool:
    """The system lets go when the file is closed or the process dies."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
