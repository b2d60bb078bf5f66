"""The parts of a comparison, put together."""

import datetime
from collections.abc import Sequence

from planner.commands.compare.differences import compare_assumptions
from planner.commands.compare.plans import compare_plans
from planner.commands.compare.thresholds import compare_thresholds
from planner.core.cases import History
from planner.core.findings import Findings
from planner.core.scenario import Scenario
from planner.core.summary import Summary
from planner.replay.day import Day
from planner.solver.model import Settings


def compare(
    scenarios: Sequence[Scenario],
    day: Day | None,
    history: History | None,
    date: datetime.date | None,
    settings: Settings,
) -> Findings:
    """Plans need the probabilities of a `day`, and thresholds the labels of a `history`."""
    parts = [compare_assumptions(scenarios)]
    if day is not None:
        parts.append(compare_plans(scenarios, day, settings))
    if history is not None:
        parts.append(compare_thresholds(scenarios, history, date))
    summary: Summary = {"plans_skipped": day is None, "regret": None, "robust": None}
    for part in parts:
        seconds = summary.get("seconds", {}) | part.summary.get("seconds", {})
        summary |= part.summary | {"seconds": seconds}
    return Findings(summary, {name: table for part in parts for name, table in part.tables.items()})
