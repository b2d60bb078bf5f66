"""Charts of an average day under a deadline. Each takes tables with a row for each `hour`."""

from collections.abc import Mapping

import pandas as pd

from planner.report import charts
from planner.report.figure import BLUE, GREY, RED, Axis, Bars, Heading, Series
from planner.report.page import Chart
from planner.report.words import policy_name

_HOUR = Axis("Hour of the day", "local time", "count", span=(-0.5, 23.5))


def the_day(hours: pd.DataFrame, whose: str) -> list[Chart]:
    """From the columns `arrivals`, `held`, `expired`, `waiting_minutes` and `analysts`."""
    cases = Axis("Cases", "a day")
    return [
        charts.bars(
            Heading("arrivals_by_hour", "When cases arrive", "All of them, on an average day."),
            _HOUR,
            cases,
            hours["hour"],
            [Bars("Arrivals", hours["arrivals"], GREY)],
        ),
        charts.bars(
            Heading(
                "expiries_by_hour",
                f"Held and expired, under {whose}",
                "By the hour of arrival. Expiries mark the hours that the team cannot cover.",
            ),
            _HOUR,
            cases,
            hours["hour"],
            [Bars("Held", hours["held"], BLUE), Bars("Expired", hours["expired"], RED)],
        ),
        charts.bars(
            Heading(
                "waiting_by_hour",
                f"Work waiting against who is in, under {whose}",
                "The line is an hour's work for those who are in. A bar above it takes longer.",
            ),
            _HOUR,
            Axis("Work", "minutes"),
            hours["hour"],
            [Bars("Waiting", hours["waiting_minutes"], BLUE)],
            capacity=None if hours["analysts"].isna().all() else 60 * hours["analysts"],
        ),
    ]


def prices(hours: Mapping[str, pd.DataFrame], currency: str | None) -> Chart:
    """From each policy's column `price`."""
    return charts.lines(
        Heading(
            "price_by_hour",
            "The price of a minute, by hour",
            "The gain a minute of the cheapest case that was held, on the median day. More hands "
            "would pay most where it is highest.",
        ),
        _HOUR,
        Axis.money("Gain a minute", currency),
        [Series(policy_name(name), own["hour"], own["price"]) for name, own in hours.items()],
    )
