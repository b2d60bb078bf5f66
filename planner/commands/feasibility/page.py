"""The page of a capacity check: yes or no, the load, and the ways out."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from planner.commands.feasibility.charts import evidence
from planner.commands.feasibility.result import (
    AddAnalysts,
    AutoBlock,
    FeasibilityResult,
    RaiseThreshold,
    ReachableOnly,
    WaysOut,
)
from planner.core.errors import other_command
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import Numeral, count, cut_off, head_counts, money, number, percent, span


def page(result: FeasibilityResult) -> Page:
    # Under a deadline the clock decides, and a day's totals are only background.
    by_day = not result.scenario.deadline
    facts = (
        Facts(list(_daily_totals(result)), brief=by_day and result.day_count <= 1),
        Facts(list(_load_facts(result)), brief=by_day),
        Facts([*_deadline_facts(result), *_verdict_facts(result)]),
        Facts(list(_background(result)), brief=False),
    )
    blocks: list[Block] = [
        each for each in sorted(facts, key=lambda of: not of.brief) if each.items
    ]
    if result.mitigations and any(vars(result.mitigations).values()):
        blocks += _ways_out(result, result.mitigations)
    if result.notes:
        blocks.append(Note(" ".join(result.notes), brief=True))
    return Page("Threshold feasibility", _answer(result), blocks, partial(evidence, result))


def _answer(result: FeasibilityResult) -> str:
    threshold = result.threshold
    source = "These figures give" if threshold is None else f"Threshold {cut_off(threshold)} raises"
    raised, reviews = _rounded(result.alerts_per_day), _rounded(result.reviews_per_day)
    alerts = f"{source} {count(raised, 'alert')} a day"
    if number(reviews) != number(raised):
        alerts += f", which the rules make {count(reviews, 'review')}"
    if result.feasible:
        return f"Feasible. {alerts}, and {result.fit_meaning}."
    if result.expired:
        late = f"{result.expired:,} of {result.held:,}"
        return f"Not feasible. {alerts}, and {late} miss their deadline."
    needed, analysts = result.analysts_needed, result.analysts
    if needed and analysts is not None and needed > analysts:
        return (
            f"Not feasible. {alerts}, and that needs {needed:,} analysts where the team has "
            f"{analysts:,}."
        )
    return f"Not feasible. {alerts}, and the team cannot work them all."


def _daily_totals(result: FeasibilityResult) -> Iterator[tuple[str, str]]:
    minutes, roles = result.minutes_per_day, result.scenario.analysts
    basis = " at speed 1" if any(role.speed != 1 for role in roles) else ""
    demand = _amounts({"reviews": result.reviews_per_day, "minutes": minutes}, basis)
    yield "Demand a day", demand
    capacity = _amounts(vars(result.capacity), basis)
    if capacity and result.scenario.audit:
        capacity += ", after the audit sample"
    yield "Capacity a day", capacity or ("each analyst's own" if roles else "unlimited")


def _load_facts(result: FeasibilityResult) -> Iterator[tuple[str, str]]:
    days = result.day_count
    if (load := result.highest_staffed_load) is not None:
        worst = f" on {result.worst_day}" * (days > 1 and not result.unstaffed_days)
        staffed = " of the staffed days" * bool(result.unstaffed_days)
        reason = _behind(load, result.days, named=days > 1)
        yield f"Highest load{staffed}", f"{_load(load)} capacity{worst}{reason}"
    if days > 1:
        share = percent(result.overloaded_share)
        name = "Days with an expiry" if result.scenario.deadline else "Overloaded days"
        yield name, f"{result.overloaded_days:,} of {days:,} ({share})"


def _deadline_facts(result: FeasibilityResult) -> Iterator[tuple[str, str]]:
    if result.in_time is not None:
        level = result.service_level
        yield "In time", percent(result.in_time) + f", against {percent(level)}" * bool(level)
    if result.expired and result.unreachable is not None:
        queued = result.expired - result.unreachable
        yield "Expired", f"{result.unreachable:,} that no shift can reach, {queued:,} in the queue"


def _verdict_facts(result: FeasibilityResult) -> Iterator[tuple[str, str]]:
    if (team := result.team_needed) is not None:
        mix = f" ({head_counts(team)})" if len(team) > 1 else ""
        found = "" if result.team_proven else "; the fewest found, not proven"
        needed = f"{result.analysts_needed:,}{mix}, against {result.analysts:,}{found}"
        yield "Analysts needed", needed
    if result.cases is not None:
        lowest = result.lowest_feasible_threshold
        end = "Highest" if result.lower_is_riskier else "Lowest"
        yield f"{end} feasible threshold", "none" if lowest is None else cut_off(lowest)


def _background(result: FeasibilityResult) -> Iterator[tuple[str, str]]:
    backlog, days = result.backlog, result.day_count
    if result.required_per_day:
        yield "Required by rules", f"{number(_rounded(result.required_per_day))} a day"
    if backlog.expired is not None:
        waiting = number(_rounded(backlog.highest))
        yield "Backlog", f"{waiting} at its highest; {number(_rounded(backlog.expired))} expire"
    elif backlog.highest:
        final, highest = number(_rounded(backlog.final)), number(_rounded(backlog.highest))
        built = f"{highest} at its highest, {final} at the end" if days > 1 else f"{final} a day"
        yield "Backlog that builds", built
    if result.basis:
        precision = _rate(result.precision, result.precision_low, result.precision_high)
        recall = _rate(result.recall, result.recall_low, result.recall_high)
        caught = "an unknown number"
        if result.caught_per_day is not None:
            caught = f"{number(_rounded(result.caught_per_day))} a day"
        rates = f"precision {precision}, recall {recall}"
        yield "Positives flagged", f"{caught} by the {result.basis}: {rates}"
    if not result.feasible:
        yield "Feasible would mean", result.fit_meaning


def _rate(value: float | None, low: float | None, high: float | None) -> str:
    return span(low, high, percent) if value is None else percent(value)


def _behind(load: float, by_day: pd.DataFrame, *, named: bool) -> str:
    """The day's own figures, or why its load is more than their ratio."""
    day = by_day[by_day["load"] == load].iloc[-1]
    pairs = {"minutes": ("minutes", "capacity_minutes"), "reviews": ("reviews", "capacity_cases")}
    ratios = {unit: day[of] / day[limit] for unit, (of, limit) in pairs.items() if day[limit] > 0}
    if not ratios:
        return ""
    unit = max(ratios, key=ratios.__getitem__)
    demand, capacity = (number(_rounded(day[key])) for key in pairs[unit])
    if math.isclose(ratios[unit], load, rel_tol=1e-3):
        return f" ({demand} of {capacity} {unit})" * named
    return f" for the busiest roles; the whole team has {demand} of {capacity} {unit}"


def _ways_out(result: FeasibilityResult, ways: WaysOut) -> Iterator[Block]:
    verb, side = ("Lower", "less") if result.lower_is_riskier else ("Raise", "more")
    raised, blocked, added = ways.raise_threshold, ways.auto_block, ways.add_analysts
    described = [
        (_tightened(raised, verb), raised) if raised else None,
        (_tiered(blocked, side), blocked) if blocked else None,
        (_added(added), added) if added else None,
        (_within_reach(reach), reach) if (reach := ways.reachable_only) else None,
    ]
    rows = [
        (
            words,
            _mean_cell(way.reviews_per_day),
            _mean_cell(way.caught_per_day),
            number(way.saving_per_day),
        )
        for words, way in filter(None, described)
    ]
    if rows:
        yield Table("Ways out, a day", ("", "Reviews", "Caught", "Saving"), rows, brief=True)
    if plan := ways.rank_better:
        days = f" over the last {plan.days} days" * (plan.days > 1)
        better = "the live policy" if result.scenario.deadline else other_command("plan")
        yield Note(
            f"{'Or rank' if rows else 'Rank'} better. With the same team, {better} is expected "
            f"to save {money(result.currency, plan.expected_saving_per_day)} a day{days}, "
            f"against {number(plan.threshold_expected_saving_per_day)} for working this threshold "
            "from the top. These two figures count every cost and rule.",
            brief=True,
        )
    if added and added.shifts:
        shifts = (
            f"{name} ({'every day' if isinstance(hours, str) else ', '.join(hours)})"
            for name, hours in added.shifts.items()
        )
        yield Note(f"The larger team has new shifts: {'; '.join(shifts)}.")
    if blocked and blocked.saving_per_day is None:
        yield Note("To price blocking, set costs.false_block and give labels or probabilities.")


def _tightened(way: RaiseThreshold, verb: str) -> str:
    to = way.threshold
    action = "Flag nothing" if to is None else f"{verb} the threshold to {cut_off(to)}"
    lost = way.positives_lost_per_day
    return action if lost is None else f"{action}, losing {count(_rounded(lost), 'positive')}"


def _tiered(way: AutoBlock, side: str) -> str:
    blocked = number(_rounded(way.blocked_per_day))
    action = f"Block {blocked} at {cut_off(way.block_threshold)} or {side}"
    wrong = way.false_blocks_per_day
    return action if wrong is None else f"{action}, {number(_rounded(wrong))} of them wrongly"


def _within_reach(way: ReachableOnly) -> str:
    short = f", still only {percent(way.in_time)} in time" * (not way.feasible)
    return f"Pass what no shift can reach{short}"


def _added(way: AddAnalysts) -> str:
    if way.capacity:
        return f"Raise capacity to {_amounts(way.capacity)}"
    if not way.added:
        return "Lift the team's own limit, `capacity`"
    wages = way.wages_per_day
    cost = "" if wages is None else f", before {number(wages)} in wages"
    return f"Add {count(way.added, 'analyst')}, making {way.analysts:,}{cost}"


def _amounts(amounts: Mapping[str, float | None], basis: str = "") -> str:
    """`basis` follows the minutes."""
    return ", ".join(
        f"{number(_rounded(amount))} {unit}{basis * (unit == 'minutes')}"
        for unit, amount in amounts.items()
        if amount is not None
    )


def _load(load: float) -> str:
    return f"{percent(load)} of" if load < 2 else f"{load:,.1f} times"


def _mean_cell(mean: float | None) -> str:
    """It keeps its exact value, for a column that is shown with decimals."""
    return number(mean) if mean is None else Numeral.of(mean, number(_rounded(mean)))


def _rounded(mean: Any) -> Any:
    """A mean count needs no decimals once it is large."""
    return mean if mean is None or mean < 10 else round(mean)
