"""Write a run's folder whole or not at all, and never over anything that is the user's."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from planner.core.errors import InputError
from planner.files.staging import Stage, file_digest, in_turn, recover, staged_in
from planner.files.writers import to_json, write_csv, write_parquet

__all__ = ["Content", "file_digest", "to_json", "write_folder"]

Content: TypeAlias = pd.DataFrame | dict[str, Any] | str | bytes

SUMMARY, HASHES = "summary.json", "hashes.json"


def write_folder(path: str | os.PathLike[str], files: Mapping[str, Content]) -> None:
    """Write `files`, by name, in place of any earlier run in the folder.

    Each file's hash goes in HASHES. That is how a later run tells what it may replace from what
    the user has added or edited since.
    """
    try:
        folder = Path(path).expanduser().resolve()
        recover(folder.parent)  # A folder's first run is staged beside it.
        _refuse_to_replace_inputs(folder, files.get(SUMMARY))
        is_new = not folder.exists()
        with staged_in(folder.parent if is_new else folder) as stage:
            digests = _write_files(stage.new, files)
            (_create if is_new else _replace_run)(folder, stage, digests)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"{os.fspath(path)} cannot be written: {getattr(error, 'strerror', None) or error}. "
            "Free some space, close any of its files that are open, or choose another folder."
        ) from None


def _refuse_to_replace_inputs(folder: Path, summary: Content | None) -> None:
    inputs = summary.get("inputs", {}).values() if isinstance(summary, dict) else ()
    with in_turn(folder):
        is_input = any(file_digest(folder / name) in inputs for name in _earlier_run(folder))
    if is_input:
        raise InputError(
            f"{folder} holds the run that this one was made from, and an earlier run is never "
            "altered. Choose another folder."
        )


def _write_files(folder: Path, files: Mapping[str, Content]) -> dict[str, str]:
    """Returns the hash of every file written."""
    for name, content in files.items():
        _write_file(folder / name, content)
    digests = {name: file_digest(folder / name) for name in sorted(files)}
    _write_file(folder / HASHES, digests)
    return digests | {HASHES: file_digest(folder / HASHES)}


def json_bytes(data: Mapping[str, Any]) -> bytes:
    """As a JSON file of a folder holds it."""
    return (to_json(data) + "\n").encode()


def _write_file(file: Path, content: Content) -> None:
    if isinstance(content, dict):
        content = json_bytes(content)
    if isinstance(content, str):
        content = content.encode(errors="backslashreplace")  # A path need not be valid text.
    if isinstance(content, bytes):
        file.write_bytes(content)
    else:
        {".csv": write_csv, ".parquet": write_parquet}[file.suffix](content, file)


def _create(folder: Path, stage: Stage, digests: Mapping[str, str]) -> None:
    try:
        stage.new.rename(folder)
    except OSError:
        if not folder.is_dir():
            raise
        with staged_in(folder) as inside:  # Another run has made the folder meanwhile.
            inside.new.rmdir()
            stage.new.rename(inside.new)
            _replace_run(folder, inside, digests)


def _replace_run(folder: Path, stage: Stage, digests: Mapping[str, str]) -> None:
    # The summary leaves first and arrives last, so it never describes a mixture of two runs.
    names = sorted(digests, key=lambda name: name == SUMMARY)
    with in_turn(folder):
        earlier = _earlier_run(folder)
        taken = [name for name in names if name not in earlier and os.path.lexists(folder / name)]
        if taken:
            raise InputError(
                *(
                    f"{folder / name} is in the way: no earlier run wrote it, or it has been "
                    "edited since. Move it, or choose another folder."
                    for name in taken
                )
            )
        stage.swap(earlier, {name: digests[name] for name in names})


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
