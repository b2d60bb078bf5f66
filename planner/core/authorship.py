"""Who made a run, when and why. None of it bears on a decision."""

import datetime
import getpass
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, kw_only=True, eq=False)
class Stamp:
    created_at: datetime.datetime | None = None
    """In UTC. None in a run that was saved without it."""
    author: str | None = None
    """As given, or else `PLANNER_AUTHOR`, or else the name of the user's account."""
    note: str | None = None
    """Why the run was made, or what changed."""

    @classmethod
    def now(cls, author: object = None, note: object = None) -> Self:
        name = _text(author) or _text(os.environ.get("PLANNER_AUTHOR"))
        with suppress(KeyError, OSError):  # A container's user may have no name.
            name = name or getpass.getuser()
        return cls(created_at=datetime.datetime.now(datetime.UTC), author=name, note=_text(note))


def _text(given: object) -> str | None:
    """Bytes of a command line that are not UTF-8 could not be saved."""
    text = "" if given is None else str(given)
    return text.encode(errors="replace").decode().strip() or None
