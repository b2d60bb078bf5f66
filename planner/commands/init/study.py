"""Draft a scenario, and check that it can read the file that it was drafted from."""

from pathlib import Path

from planner.commands.init.column_roles import COMMON_NAMES, guess_roles
from planner.commands.init.first_command import first_command
from planner.commands.init.result import InitResult
from planner.commands.init.starter import StarterScenario, completed, placeholders
from planner.core.accounting import RowCount
from planner.core.scenario import Scenario
from planner.core.scenario.draft import walk
from planner.core.sources import TableSource
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario
from planner.files.tables import read_table
from planner.files.yaml_text import parse_yaml


def draft_scenario(source: TableSource, settings: Scenario) -> InitResult:
    """`settings` holds what the user already knows, such as a column's name."""
    table = read_table(source, settings.input, [*COMMON_NAMES, *settings.columns.names])
    path = table.source if table.file_digest and source != "-" else None
    if path and settings.name == Scenario().name:
        stem = Path(path).name.partition(".")[0].strip().encode(errors="replace").decode()
        settings = settings.override({"name": stem[:100] or None})
    starter = StarterScenario(table, path, guess_roles(table, settings.columns), settings)
    body = starter.text()
    drafted = _loaded(body)
    # Whatever would stop a plan from reading the file is better reported now.
    cases, digest = load_cases(table, drafted)
    command = first_command(table, cases, drafted, path)
    text = completed(body, dict(walk(parse_yaml(body, str))), command)
    result = InitResult(
        scenario=_loaded(text),
        draft=text,
        roles=dict(starter.roles),
        unused_columns=starter.unused_columns,
        plan_with=command,
        placeholders=placeholders(text),
    )
    return result.read_from({"cases": digest}, cases, rows=RowCount(len(cases), len(cases)))


def _loaded(text: str) -> Scenario:
    return load_scenario(parse_yaml(text, lambda line: f"the draft, line {line}"))
