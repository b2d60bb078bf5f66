"""Draft a scenario from a case file's own columns."""

from functools import partial
from pathlib import Path

from planner.commands import options
from planner.commands.declaration import command
from planner.commands.init.column_roles import COMMON_NAMES, guess_roles
from planner.commands.init.page import init_page
from planner.commands.init.starter import Starter, placeholders
from planner.commands.untyped import Result, stamped
from planner.core.errors import InputError, parameter
from planner.core.findings import Findings
from planner.core.scenario import Scenario
from planner.files.case_file import load_cases
from planner.files.scenario_file import DRAFT_FILE, load_scenario
from planner.files.tables import read_table
from planner.files.yaml_text import parse_yaml

_TAKEN_OVER = ("name", "currency", "columns", "input", "labels", "lower_is_riskier")


@command
def init(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
) -> Result:
    """Draft a commented scenario from this file's columns.

    Draft a commented scenario that runs as written. Its text is `summary["draft"]`.
    """
    settings = load_scenario(scenario, overrides)
    if unused := [key for key in overrides or () if key.split(".")[0] not in _TAKEN_OVER]:
        raise InputError(
            f"{parameter('overrides', {unused[0]: ...})}: init takes only "
            f"{', '.join(_TAKEN_OVER)}. Edit the draft instead."
        )
    table = read_table(cases, settings.input, [*COMMON_NAMES, *settings.columns.names])
    path = table.source if table.file_digest and cases != "-" else None
    if path and settings.name == Scenario().name:
        stem = Path(path).name.partition(".")[0].strip().encode(errors="replace").decode()
        settings = settings.override({"name": stem[:100] or None})
    starter = Starter(table, path, guess_roles(table, settings.columns), settings)
    text = starter.text()
    drafted = load_scenario(parse_yaml(text, lambda line: f"the draft, line {line}"))
    # Whatever would stop a plan from reading the file is better reported now.
    digest = load_cases(table, drafted).digest
    summary = {
        "draft": text,
        "roles": dict(starter.roles),
        "unused_columns": starter.unused_columns,
        "plan_with": starter.command(),
        "replace": [
            {"line": line, "setting": setting, "with": meaning}
            for line, setting, meaning in placeholders(text)
        ],
    }
    findings = stamped(Findings(summary, {}), "init", drafted, {"cases": digest})
    return Result(findings, init_page, partial(dict, {DRAFT_FILE: text}))
