"""Does this queue keep the limits, and what does it give up?"""

from collections.abc import Iterable

from planner.commands.arguments import DateLike, Figure, Overrides, solver_settings, watched
from planner.commands.check.page import check_page
from planner.commands.check.study import check_queue
from planner.commands.loading import history_window, load_day
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.files.case_file import load_cases
from planner.files.reported import load_decisions
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source


def check(
    decisions: Source,
    scenario: ScenarioSource = None,
    *,
    cases: Source,
    overrides: Overrides = None,
    date: DateLike = None,
    absent: Iterable[str] | None = None,
    history: Source | None = None,
    label_delay: int = 0,
    history_from: DateLike = None,
    base_rate: Figure | None = None,
    gap: float = defaults.GAP,
    time_limit: float | None = None,
) -> Result:
    """Judge a queue. The tables are `violations`, `differences`, `analysts` and `limits`."""
    settings = watched(solver_settings(gap, time_limit))
    window = history_window(label_delay, history_from, base_rate)
    scenario = load_scenario(scenario, overrides)
    loaded, digest = load_cases(cases, scenario)
    day, inputs = load_day(loaded, scenario, date, absent, history, window)
    listing, inputs["decisions"] = load_decisions(decisions, scenario, day.cases, day.roster)
    findings = check_queue(day, listing, settings)
    return Result(stamped(findings, "check", scenario, {"cases": digest, **inputs}), check_page)
