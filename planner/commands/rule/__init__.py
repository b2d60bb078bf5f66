"""Tune the policy `rule` on a history, and export it for production."""

from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command

if TYPE_CHECKING:
    from planner.commands.rule.result import RuleResult

JOB = Job.DECIDE

SqlTable = Annotated[str, Option("The table or view that rule.sql reads.", "NAME")]
Dialect = Annotated[str, Option("Of rule.sql: postgres, sqlite or duckdb.", "NAME")]


@command
def rule(
    history: options.History,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    table: SqlTable = "cases",
    dialect: Dialect = "postgres",
    start: options.FirstTestDay = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
) -> "RuleResult":
    """What rule should production run on each case?

    It is tuned on the days before `start`, and tested on the rest. The history needs labels only
    where the scenario states no `probability`.
    """
    from planner.commands import arguments
    from planner.commands.rule.study import Export
    from planner.exported.rule import known_dialect, table_parts
    from planner.files.case_file import load_history
    from planner.files.scenario_file import load_scenario

    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    first, dialect = arguments.as_date(start, "start"), known_dialect(dialect)
    table_parts(table)
    scenario = load_scenario(scenario, overrides)
    past, digest = load_history(history, scenario, need_labels=window.calibrates(scenario))
    export = Export(past, scenario, window, first)
    return export.run(table, dialect).read_from({"history": digest}, past.cases, rows=export.rows)
