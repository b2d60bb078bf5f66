"""The day's integer program as an MPS or LP file, with a key to its names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from planner.core.errors import InputError
from planner.core.problem import Problem
from planner.files.staging import file_digest, in_turn, is_staged, staged_in
from planner.files.writers import write_csv
from planner.solver.general import Key, export
from planner.solver.model import Model


def check_export_path(path: Path) -> None:
    if path.suffix.lower() not in (".mps", ".lp"):
        raise InputError(f"Cannot export the model to {path}: the name must end in .mps or .lp.")


@contextmanager
def held_back(path: Path) -> Iterator[Path]:
    """Where to write the model and its key. They move to `path` only if the block succeeds."""
    check_export_path(path)
    if is_staged(path):  # The caller holds it back already, and knows the user's name for it.
        yield path
        return
    try:
        target = path.absolute()
        if target.is_dir() or _key_file(target).is_dir():
            raise IsADirectoryError("a folder has that name")
        with staged_in(target.parent) as stage:
            yield stage.new / target.name
            names = _key_file(target).name, target.name
            arriving = {name: file_digest(stage.new / name) for name in names}
            with in_turn(target.parent):
                leaving = [name for name in names if os.path.lexists(target.with_name(name))]
                stage.swap(leaving, arriving)
    except OSError as error:
        raise InputError(
            f"Cannot export the model to {path}: {error.strerror or error}. Choose another path."
        ) from None


def export_model(problem: Problem, model: Model, shortfall: float, path: Path) -> None:
    """Write `path`, and beside it PATH.key.csv, which names each variable's case and analyst."""
    with held_back(path) as draft:
        key = export(model, draft, shortfall)
        write_csv(_key_table(key, problem), _key_file(draft))


def _key_table(key: Key, problem: Problem) -> pd.DataFrame:
    first_case = problem.items.combine(np.minimum, np.arange(len(problem)))
    variables = pd.DataFrame(
        {
            "name": key.names,
            "case": problem.cases.ids[first_case[key.items]],
            "analyst": np.array(problem.team.roster.names)[key.analysts],
        }
    )
    rows = pd.DataFrame({"name": list(key.rows), "limit": list(key.rows.values())}, dtype="str")
    return pd.concat([rows, variables])


def _key_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.key.csv")
