"""Saving against the size of the team, and what the hours that nobody covers are worth."""

from planner.commands.staffing.result import StaffingResult, TeamTotals
from planner.report import charts
from planner.report.figure import INK, Axis, Bars, Heading, Point, Series
from planner.report.page import Block

_BEST_MIX = "Best mix tried"


def charts_of(result: StaffingResult) -> list[Block]:
    curve = result.staffing
    if result.teams is None:
        along, axis = "capacity_share", Axis("Capacity", "% of today's", "share")
        lines = {"Saving": curve}
    else:
        along, axis = "analysts", Axis("Head count", "analysts", "count")
        roles = list(curve.groupby("role", sort=False))
        lines = {str(role): rows for role, rows in roles}
        if len(roles) > 1:
            # Among teams of one size, the best is listed first.
            lines[_BEST_MIX] = result.teams.drop_duplicates("analysts")
    caption = "Each point is a fresh plan."
    caption += " Along a role's line, only that role changes." * (result.teams is not None)
    marked = [("Today", result.today), ("Best team", result.best_team)]
    titles = {"expected_saving": "Expected saving", "net_saving": "Saving after wages"}
    blocks: list[Block] = [
        charts.lines(
            Heading(key, f"{title} against {axis.label.lower()}", caption),
            axis,
            Axis.money(f"{title} a day", result.currency),
            [
                Series(name, rows[along], rows[key], colour=INK if name == _BEST_MIX else None)
                for name, rows in lines.items()
            ],
            points=[_point(name, team, key) for name, team in marked if team],
        )
        for key, title in titles.items()
        if key in curve
    ]
    if hours := result.uncovered_hours:
        costs = result.hours["daily_cost"]
        caption = "With one more person for that hour alone."
        if has_costs := costs.notna().all():
            caption += " Each tick is what the hour costs."
        blocks.append(
            charts.bars(
                Heading("uncovered_hours", "What each uncovered hour is worth", caption),
                Axis("Hour", "local time", "category"),
                Axis.money("Worth a day", result.currency),
                [each.shift for each in hours],
                [Bars("Worth", result.hours["worth"])],
                horizontal=True,
                tick="Cost",
                capacity=costs if has_costs else None,
            )
        )
    return blocks


def _point(name: str, team: TeamTotals, figure: str) -> Point:
    """Without a roster, today's team stands at 100% of its own capacity."""
    return Point(name, 1 if team.analysts is None else team.analysts, getattr(team, figure))
