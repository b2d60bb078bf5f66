"""The evidence of a capacity check: the load by day, and by hour under a deadline."""

import pandas as pd

from planner.commands.feasibility.result import FeasibilityResult
from planner.report import charts
from planner.report.day_charts import the_day
from planner.report.figure import Axis, Bars, Heading, Missing, Series
from planner.report.page import Block


def evidence(result: FeasibilityResult) -> list[Block]:
    if (hours := result.hours) is None:
        return _by_day(result.days)
    daily = hours[["arrivals", "alerts", "expired"]] / result.day_count
    mean_day = hours.assign(**daily.rename(columns={"alerts": "held"}))
    return [*the_day(mean_day, "this threshold"), *_by_day(result.days)]


def _by_day(days: pd.DataFrame) -> list[Block]:
    dated = len(days) > 1
    along = Axis("Day", "", "date" if dated else "category")
    labels = days["date"] if dated else ["A day"]
    caption = (
        "The day's reviews as a share of what the team can work. Above the line, some are left."
    )
    blocks: list[Block] = [
        charts.bars(
            Heading("load", "Load against capacity", caption),
            along,
            Axis("Load", "% of capacity", "share"),
            labels,
            [Bars("Load", days["load"])],
            capacity=[1] * len(days),
            missing=Missing("Nobody in who can do the work"),
        ),
        charts.bars(
            Heading("alerts", "Reviews asked for", "With any limit on the day's cases."),
            along,
            Axis("Reviews", "cases"),
            labels,
            [Bars("Reviews", days["reviews"])],
            capacity=days["capacity_cases"] if days["capacity_cases"].notna().any() else None,
        ),
    ]
    if dated and days["backlog"].any():
        caption = "Alerts still waiting each evening, when the oldest are worked first."
        heading = Heading("backlog", "The backlog that builds", caption)
        waiting = Series("Waiting", days["date"], days["backlog"])
        blocks.append(charts.lines(heading, along, Axis("Waiting", "alerts"), [waiting]))
    return blocks
