"""The id column keeps its own name in every output, so no other column there may have that name."""

from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.files.parsing.header import name_key

BESIDE_THE_ID = frozenset(
    {
        *("action", "analyst", "probability", "expected_saving", "minutes", "reason"),
        *("position", "outcome", "done", "inclusion_probability"),
        *("fate", "age", "days_left", "saving_if_reviewed"),
        *("best_action", "saving_if_changed", "change", "from", "to"),
        *("scenarios_reviewing", "depends_on_scenario", "robust_action"),
    }
)


def check_id_column(cases: Cases) -> None:
    """Renaming either column would not do: a queue that is read back would give the wrong one."""
    if name_key(cases.id_column) in map(name_key, BESIDE_THE_ID):
        raise InputError(
            f"{cases.source}: the id column is called {cases.id_column!r}, and so is a column of "
            "the results. Rename it in the file and in columns.id, to 'case_id' for example."
        )
