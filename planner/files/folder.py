"""Write a run's folder whole or not at all, and never over anything that is the user's."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from planner.core.errors import InputError
from planner.files.writers import to_json, write_csv, write_parquet

__all__ = ["Content", "to_json", "write_folder"]

Content: TypeAlias = pd.DataFrame | dict[str, Any] | str | bytes

SUMMARY, HASHES = "summary.json", "hashes.json"


def write_folder(path: str | os.PathLike[str], files: Mapping[str, Content]) -> None:
    """Write `files`, by name, in place of any earlier run in the folder.

    Each file's hash goes in HASHES. That is how a later run tells what it may replace from what
    the user has added or edited since.
    """
    try:
        folder = Path(path).expanduser().resolve()
        # Staging beside the target keeps every move on one file system, where it is atomic.
        home = next(place for place in (folder, *folder.parents) if place.exists())
        staging = home / f".planner-{secrets.token_hex(6)}"
        new = staging / "new"
        _refuse_to_replace_inputs(folder, files.get(SUMMARY))
        try:
            new.mkdir(parents=True)
            _write_files(new, files)
            if home == folder:
                _replace_run(folder, new, staging / "old")
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                new.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{os.fspath(path)} cannot be written: {getattr(error, 'strerror', None) or error}. "
            "Close any of its files that are open, or choose another folder."
        ) from None


def _refuse_to_replace_inputs(folder: Path, summary: Content | None) -> None:
    inputs = summary.get("inputs", {}).values() if isinstance(summary, dict) else ()
    for name in _earlier_run(folder):
        if file_digest(folder / name) in inputs:
            raise InputError(
                f"{folder} holds the run that this one was made from, and an earlier run is never "
                "altered. Choose another folder."
            )


def _write_files(folder: Path, files: Mapping[str, Content]) -> None:
    for name, content in files.items():
        _write_file(folder / name, content)
    _write_file(folder / HASHES, {name: file_digest(folder / name) for name in sorted(files)})


def _write_file(file: Path, content: Content) -> None:
    if isinstance(content, dict):
        content = to_json(content) + "\n"
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")  # A path need not be valid text.
    if isinstance(content, bytes):
        file.write_bytes(content)
    else:
        {".csv": write_csv, ".parquet": write_parquet}[file.suffix](content, file)


def _replace_run(folder: Path, new: Path, old: Path) -> None:
    """Swap the runs' files, and put everything back if that is interrupted."""
    earlier = _earlier_run(folder)
    names = sorted((file.name for file in new.iterdir()), key=lambda name: name == SUMMARY)
    if taken := [name for name in names if name not in earlier and os.path.lexists(folder / name)]:
        raise InputError(
            *(
                f"{folder / name} is in the way: no earlier run wrote it, or it has been edited "
                "since. Move it, or choose another folder."
                for name in taken
            )
        )
    old.mkdir()
    # The summary leaves first and arrives last, so it never describes a mixture of two runs.
    moves = [(folder / name, old / name) for name in earlier]
    moves += [(new / name, folder / name) for name in names]
    begun = []
    try:
        for origin, target in moves:
            begun.append((origin, target))
            origin.rename(target)
    except BaseException:
        for origin, target in reversed(begun):
            if not origin.exists():
                target.rename(origin)
        raise


def _earlier_run(folder: Path) -> list[str]:
    """The files that an earlier run wrote here and that are still as it left them."""
    try:
        digests = stored_hashes(folder)
    except (OSError, ValueError):
        return []
    if SUMMARY not in digests:
        return []
    intact = [
        file.name
        for file in folder.iterdir()
        if file.name in digests and file.is_file() and file_digest(file) == digests[file.name]
    ]
    return sorted([*intact, HASHES], key=lambda name: name != SUMMARY)


def stored_hashes(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file of the folder's run, as it was written."""
    digests = json.loads((folder / HASHES).read_bytes())
    return digests if isinstance(digests, dict) else {}


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
