"""The page of a staffing study: the best team, and what a little more capacity is worth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from planner.commands.staffing.charts import charts_of
from planner.commands.staffing.result import MarginalWorth, NewShift, StaffingResult, TeamTotals
from planner.core.scenario import WEEKDAYS
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, head_counts, money, number, percent, signed, span

_CHANGES = {
    "analyst": "One more person like {}",
    "overtime": "An hour's overtime: {}",
    "review": "One more review",
}
_MOST_NAMED = 3
"""More roles than this would swamp the answer."""
_PAYS = {True: "yes", False: "no", None: "not proven"}


def page(result: StaffingResult) -> Page:
    blocks: list[Block] = [Facts(list(_facts(result))), _margins(result)]
    if result.new_shifts and result.uncovered_hours:
        blocks.append(_uncovered(result, "One more person when nobody is in", result.new_shifts))
        paying = [each.shift for each in result.uncovered_hours if each.pays]
        if result.days > 1 and result.uncovered_hours[0].daily_cost is not None:
            blocks.append(
                Note(f"Hours that clearly pay on their own: {', '.join(paying) or 'none'}.")
            )
    blocks.append(Note(_basis(result), brief=True))
    return Page("Staffing", _answer(result), blocks, partial(_evidence, result))


def _basis(result: StaffingResult) -> str:
    grown = f", with arrivals changed by {signed(100 * result.growth)}%" if result.growth else ""
    basis = f"These are expected savings on the mean of {result.days:,} days{grown}."
    if result.days == 1:
        basis = f"These are expected savings on one day's cases{grown}. Try other days too."
    if result.scenario.deadline:
        basis += " Each team follows the live policy, with prices learned from the same arrivals."
        basis += " Luck in who is free moves each figure."
        if result.days == 1:
            basis += " One day cannot tell by how much."
        elif result.best_team and not result.best_team.current:
            basis += " The best team was picked on these same days, which flatters its gain."
    return basis


def _uncovered(result: StaffingResult, title: str, shifts: Sequence[NewShift]) -> Table:
    rows = [
        (
            each.shift,
            "every day" if each.weekdays == ", ".join(WEEKDAYS) else each.weekdays,
            signed(each.worth),
            span(each.low, each.high),
            number(each.daily_cost),
            _pays(each, result),
        )
        for each in shifts
    ]
    headers = "Hours", "Days", "Worth a day", "95% interval", "Daily cost", "Pays"
    return _priced(Table(title, headers, rows, text_columns=(0, 1, 5), brief=True))


def _priced(table: Table) -> Table:
    """Its last two columns say nothing unless some row has a daily cost."""
    if any(row[-1] for row in table.rows):
        return table
    return replace(table, headers=table.headers[:-2], rows=[row[:-2] for row in table.rows])


def _answer(result: StaffingResult) -> str:
    if (shift := _better_shift(result)) is None:
        return _on_todays_shifts(result)
    worth = f"one more person then is worth {money(result.currency, shift.worth)} a day"
    if shift.daily_cost is not None:
        worth += f", against {number(shift.daily_cost)} in wages"
    rest = _on_todays_shifts(result)
    return f"Cover {shift.shift} first: {worth}. On today's shifts, {rest[0].lower()}{rest[1:]}"


def _better_shift(result: StaffingResult) -> NewShift | None:
    """An uncovered stretch that clearly pays, and does more than any change to today's shifts."""
    shifts = result.new_shifts or ()
    if (best := result.best_team) is None:
        most = max(margin.worth for margin in result.margins)
        better = [each for each in shifts if (each.low or 0) > 0 and each.worth > most]
        return max(better, key=lambda each: each.worth, default=None)
    better = [each for each in shifts if each.pays and (each.net or 0) > best.gain]
    return max(better, key=lambda each: each.net or 0, default=None)


def _required(result: StaffingResult, a_day: float) -> str:
    """Over all the days, since a part of a review means little."""
    made = count(round(a_day * result.days, 6), "more required review")
    return f"makes {made}" + f" in {result.days} days" * (result.days > 1)


def _on_todays_shifts(result: StaffingResult) -> str:
    if (best := result.best_team) is None:
        most = max(result.margins, key=lambda margin: margin.worth)
        is_unclear = result.scenario.deadline and not (most.low or 0) > 0
        doubt = ", which is not proven" if is_unclear else ""
        return (
            f"{_change(most, result)} is worth {money(result.currency, most.worth)} a day{doubt}."
        )
    size, roles = count(sum(best.counts.values()), "analyst"), head_counts(best.counts)
    if best.current:
        return f"Keep the team at {size}: no change found pays."
    answer = f"The best team found has {size}" + f" ({roles})" * (len(best.counts) <= _MOST_NAMED)
    net = f"{money(result.currency, abs(best.gain))} a day {'less' if best.gain < 0 else 'more'}"
    if (removed := result.today.shortfall - best.shortfall) > 0:
        return f"{answer}, which {_required(result, removed)}, and saves {net} after wages."
    if best.gain < 0:
        why = "does more of the required work"
        if result.scenario.deadline:
            why = "comes closer to the service level"
        return f"{answer}, which {why}, and saves {net} after wages."
    proven = "" if best.pays else ", which is not proven"
    return f"{answer}, a gain of {money(result.currency, best.gain)} a day after wages{proven}."


def _facts(result: StaffingResult) -> Iterator[tuple[str, str]]:
    def saving(team: TeamTotals) -> str:
        people = "" if team.analysts is None else f"{count(team.analysts, 'analyst')}, "
        wages = f", {number(team.net_saving)} after wages" if team.wages is not None else ""
        in_time = "" if team.in_time is None else f", {percent(team.in_time)} in time"
        saved = money(result.currency, team.expected_saving)
        return f"{people}{count(team.reviews, 'review')}, saving {saved}{wages}{in_time}"

    yield "Today's team", saving(result.today)
    if (best := result.best_team) and not best.current:
        yield "Best team", saving(best) + "; the search was cut short" * (not best.settled)
        if len(best.counts) > _MOST_NAMED:
            yield "Who is in it", head_counts(best.counts)


def _margins(result: StaffingResult) -> Table:
    rows = [
        (
            _change(margin, result),
            signed(margin.worth),
            span(margin.low, margin.high),
            number(margin.daily_cost),
            _pays(margin, result),
        )
        for margin in result.margins
    ]
    doubt = "95% interval" if result.scenario.deadline else "Proven range"
    headers = "", "Worth a day", doubt, "Daily cost", "Pays"
    return _priced(Table("What more capacity is worth", headers, rows, (0, 4), brief=True))


def _pays(margin: MarginalWorth | NewShift, result: StaffingResult) -> str:
    if margin.shortfall_removed > 0:
        return _required(result, margin.shortfall_removed)
    return "" if margin.daily_cost is None else _PAYS[margin.pays]


def _evidence(result: StaffingResult) -> list[Block]:
    curve = result.staffing.assign(role="Saving") if result.teams is None else result.staffing
    hours = result.uncovered_hours
    uncovered = [_uncovered(result, "Each uncovered hour on its own", hours)] if hours else []
    return [*charts_of(result), *uncovered, _plans_table(curve)]


def _plans_table(curve: pd.DataFrame) -> Table:
    headers = {"count": "Count", "cases": "Cases", "minutes": "Minutes", "reviews": "Reviews"}
    headers |= {"expected_saving": "Saving", "net_saving": "After wages"}
    if "shortfall" in curve and curve["shortfall"].any():
        headers["shortfall"] = "Short of the rules"
    keys = [key for key in headers if key in curve]
    rows = [(row["role"], *(number(row[key]) for key in keys)) for row in curve.to_dict("records")]
    return Table("The plans on the curves", ("", *(headers[key] for key in keys)), rows)


def _change(margin: MarginalWorth, result: StaffingResult) -> str:
    if margin.change == "analyst" and (
        margin.role == "analyst" or len(result.scenario.analysts) < 2
    ):
        return "One more analyst"
    return _CHANGES[margin.change].format(margin.role or "the team")
