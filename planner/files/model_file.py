"""The day's integer program as an MPS or LP file, with a key to its names."""

from pathlib import Path

import numpy as np
import pandas as pd

from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.files.writers import write_csv
from planner.policies.modelling import as_model
from planner.solver.general import check_export_path, export

__all__ = ["check_export_path", "export_model"]


def export_model(evaluation: Evaluation, path: Path) -> None:
    """Write `path`, and beside it PATH.key.csv, which names each variable's case and analyst."""
    problem = evaluation.problem
    key = export(as_model(problem), path, evaluation.shortfall)
    first_case = problem.items.combine(np.minimum, np.arange(len(problem)))
    variables = pd.DataFrame(
        {
            "name": key.names,
            "case": problem.cases.ids[first_case[key.items]],
            "analyst": np.array(problem.team.roster.names)[key.analysts],
        }
    )
    rows = pd.DataFrame({"name": list(key.rows), "limit": list(key.rows.values())}, dtype="str")
    key_file = path.with_name(f"{path.name}.key.csv")
    try:
        write_csv(pd.concat([rows, variables]), key_file)
    except OSError as error:
        raise InputError(f"{key_file} cannot be written: {error.strerror or error}.") from None
