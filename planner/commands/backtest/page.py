"""The page of a backtest."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from planner.commands.backtest.result import BacktestResult, LivePolicyScore, PolicyScore
from planner.core.errors import other_command, quoted
from planner.policies.simple import BY_WAITING_TIME, RANKINGS
from planner.replay.intervals import FEW_POSITIVES, Interval
from planner.replay.scoring import Lead
from planner.replay.walk_forward.hindsight import HINDSIGHT
from planner.replay.walk_forward.learning import TUNED
from planner.replay.walk_forward.on_arrival import LIVE, RULE
from planner.report import charts, day_charts
from planner.report.figure import Axis, Heading, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import (
    Spelling,
    count,
    cut_off,
    money,
    number,
    percent,
    policy_name,
    share_within,
    signed,
    span,
)

_MOST_GROUPS, _MOST_REPORTED_GROUPS = 12, 100
_MOST_MORE_DAYS = 1000
_NOT_DRAWN = "top_score", "top_value", "value_per_minute", "earliest_due"
"""They mostly lie on the line of the plan or of a threshold."""
_ANSWERS = {
    "better": "beat the tuned threshold",
    "worse": "did worse than the tuned threshold",
    "not_proven": "is not proven better or worse than the tuned threshold",
}


def page(result: BacktestResult) -> Page:
    blocks: list[Block] = [
        Facts(list(_comparisons(result))),
        Facts(list(_facts(result)), brief=False),
        _savings(result),
        _catches(result),
    ]
    if result.subject == LIVE:
        blocks.insert(3, _waits(result))
    if result.groups is not None:
        blocks.append(_groups(result.groups, result, _MOST_GROUPS))
    blocks += [Note(text, warning=True) for text in _warnings(result)]
    blocks += map(Note, _notes(result))
    return Page("Backtest", _answer(result), blocks, partial(_evidence, result))


def _who(result: BacktestResult) -> str:
    return policy_name(LIVE) if result.subject == LIVE else "the plan"


def _range(interval: Interval) -> str:
    return span(interval.low, interval.high, signed)


def _answer(result: BacktestResult) -> str:
    lead = result.versus[TUNED]
    where = f"On {count(result.split.test_days, 'day')}"
    if result.split.kind == "random":
        where = "On a random half of the cases"
    verdict = f"{_ANSWERS[lead.interval.verdict]}: {_size(result, lead)}"
    if _verdict(lead) == "the same":
        verdict = "saved just what the tuned threshold did"
    answer = f"{where} that it had not seen, {_who(result)} {verdict}."
    if _holds_nothing(result.scores[TUNED]):
        answer += " That threshold sent no case to review."
    if lead.more_days is None:
        return answer
    if lead.more_days > _MOST_MORE_DAYS:
        return f"{answer} At this pace, years more would not tell."
    return f"{answer} At this pace, about {count(lead.more_days, 'more day')} would tell."


def _holds_nothing(score: PolicyScore) -> bool:
    return not (score.held if isinstance(score, LivePolicyScore) else score.reviews)


def _size(result: BacktestResult, lead: Lead) -> str:
    """The difference on the labelled cases is stated only where it speaks for all of them."""
    interval = "too little for an interval"
    if lead.interval.low is not None:
        interval = f"95% interval of its lead: {_range(lead.interval)}"
    if result.weighted and lead.interval.verdict == "not_proven":
        return f"the audit's labels do not settle its lead ({interval})"
    if lead.least_difference < lead.most_difference:
        between = span(lead.least_difference, lead.most_difference, signed)
        return f"unknown labels leave its lead anywhere from {between} ({interval})"
    size = f"{'an estimated ' * result.weighted}{money(result.currency, abs(lead.difference))}"
    return f"it saved {size} {'less' if lead.difference < 0 else 'more'} ({interval})"


def _verdict(lead: Lead) -> str:
    ends = lead.least_difference, lead.most_difference, lead.interval.low, lead.interval.high
    return "the same" if set(ends) == {0} else lead.interval.verdict.replace("_", " ")


def _figure(least: float, most: float, shown: Spelling) -> str:
    """A range, where unknown labels leave it open."""
    return span(least, most, shown) if least < most else shown(least)


def _comparisons(result: BacktestResult) -> Iterator[tuple[str, str]]:
    """Against the user's own thresholds and policies, and the simple rule that did best."""
    plan, in_money = result.scores[result.subject], partial(money, result.currency)
    saved = _figure(plan.least_saving, plan.most_saving, in_money)
    forecast = in_money(plan.forecast_saving)
    yield f"{_who(result).capitalize()} saved", f"{saved}; it had forecast {forecast}"
    if isinstance(plan, LivePolicyScore):
        yield "Reviewed in time", f"{percent(plan.in_time)} of {number(plan.held)} held"
    tuned = cut_off(result.fits[-1].tuned_threshold)
    label = "Last tuned threshold" if len(result.fits) > 1 else "Tuned threshold"
    yield label, f"{tuned}, the best on the earlier days"
    simple = [name for name in result.versus if name in (*RANKINGS, *BY_WAITING_TIME)]
    best = min(simple, key=lambda name: result.versus[name].difference, default=None)
    for name, lead in result.versus.items():
        size = _figure(lead.least_difference, lead.most_difference, signed)
        text = f"{size}: {_verdict(lead)}"
        if name == best:
            yield "Over the best simple rule", f"{text}, against {policy_name(name)}"
        elif name not in (*simple, TUNED, HINDSIGHT):
            yield f"Over {policy_name(name)}", text


def _facts(result: BacktestResult) -> Iterator[tuple[str, str]]:
    plan = result.scores[result.subject]
    if result.split.first_day:
        yield "Test days", f"{result.split.first_day} to {result.split.last_day}"
    yield (
        "Test cases",
        f"{number(result.split.test_cases)}; {number(result.test_positives)} positive",
    )
    if isinstance(plan, LivePolicyScore):
        yield "Expected with foresight, at most", money(result.currency, result.foresight_bound)
    else:
        yield "Largest daily gap to the best", percent(round(plan.largest_gap or 0, 9))


def _shown(result: BacktestResult) -> dict[str, PolicyScore]:
    """Hindsight is a ceiling only where it knew every label."""
    hidden = HINDSIGHT if result.unknown_labels else None
    return {name: score for name, score in result.scores.items() if name != hidden}


def _savings(result: BacktestResult) -> Table:
    rows = []
    for name, policy in _shown(result).items():
        lead = result.versus.get(name)
        forecast = "" if name == HINDSIGHT else number(policy.forecast_saving)
        row = [
            policy_name(name),
            forecast,
            _figure(policy.least_saving, policy.most_saving, number),
        ]
        if isinstance(policy, LivePolicyScore):
            row.insert(2, percent(policy.share_of_bound))
        else:
            row.append("" if result.unknown_labels else percent(policy.share_of_hindsight))
        if lead is None:
            rows.append([*row, "", "", ""])
        else:
            size = _figure(lead.least_difference, lead.most_difference, signed)
            rows.append([*row, size, _range(lead.interval), _verdict(lead)])
    headers = "Policy", "Forecast", "Realised", "To hindsight", "Lead", "95% interval", "Plan is"
    if result.subject == LIVE:
        headers = "Policy", "Forecast", "Of ceiling", "Realised", "Lead", "95% interval", "Live is"
    title = f"Savings and {_who(result)}'s lead, under the same limits"
    return Table(title, headers, rows, text_columns=(0, 6))


def _waits(result: BacktestResult) -> Table:
    rows = [
        (
            policy_name(name),
            *map(number, (row.held, row.expired, row.unreachable)),
            percent(row.in_time),
        )
        for name, row in result.scores.items()
        if isinstance(row, LivePolicyScore)
    ]
    headers = "Policy", "Held", "Expired", "Of those, out of any shift's reach", "In time"
    return Table("Against the deadline", headers, rows)


def _catches(result: BacktestResult) -> Table:
    columns = {
        "Reviews": "reviews",
        **({"No label": "unknown"} if result.unknown_labels else {}),
        **({"Blocks": "blocks"} if result.scenario.auto_block else {}),
        **({} if result.scenario.deadline else {"No room for": "overflow"}),
        **({"Left open": "left_open"} if result.scenario.backlog else {}),
        "Positives caught": "positives_caught",
        "Missed": "positives_missed",
        "Money caught": "money_caught",
    }
    rows = [
        [policy_name(name), *(number(getattr(policy, key)) for key in columns.values())]
        for name, policy in _shown(result).items()
    ]
    return Table("What the labels show", ["Policy", *columns], rows)


def _groups(groups: pd.DataFrame, result: BacktestResult, most: int) -> Table:
    plan = groups[groups.policy == result.subject]
    largest = plan.group[plan.cases.nlargest(most).index]
    shown = groups[groups.group.isin(largest) & groups.policy.isin([result.subject, TUNED])]
    rates = "review_rate", "false_positive_rate", "false_negative_rate"
    rows = [
        (
            row["group"] or "(blank)",
            policy_name(row["policy"]),
            number(row["cases"]),
            number(row["positives"]),
            *(_rate(row[rate], row[f"{rate}_low"], row[f"{rate}_high"]) for rate in rates),
        )
        for row in shown.sort_values("group", kind="stable").to_dict("records")
    ]
    title = f"By {result.by}, with 95% intervals"
    if len(plan) > most:
        title += f": the largest {most} of {len(plan):,} (all are in groups.csv)"
    headers = "Group", "Policy", "Cases", "Positives", "Reviewed", "False positives", "Missed"
    return Table(title, headers, rows, text_columns=(0, 1))


def _rate(share: float, low: float, high: float) -> str:
    if math.isnan(share) and (low, high) != (0, 1):
        return span(low, high, percent)
    return share_within(share, low, high)


def _warnings(result: BacktestResult) -> Iterator[str]:
    for name, lead in result.versus.items():
        is_stated = lead.interval.verdict != "not_proven" or (name == TUNED and not result.weighted)
        if (ids := lead.carried_by) and is_stated and lead.least_difference == lead.most_difference:
            yield (
                f"{'One case carries' if len(ids) == 1 else 'Two cases carry'} the result against "
                f"{policy_name(name)}: without {' and '.join(map(quoted, ids))}, "
                f"{_who(result)}'s lead is "
                f"{signed(lead.without_largest_two)}, not {signed(lead.difference)}."
            )
    if (forecast := result.forecast).overshoots:
        chance = "more than chance explains" if forecast.beyond_chance else "which may be chance"
        where = " on the labelled cases" * bool(result.unknown_labels or result.weighted)
        yield (
            f"{_who(result).capitalize()}'s forecast overshoots{where}: it expected "
            f"{money(result.currency, forecast.forecast)} and realised "
            f"{money(result.currency, forecast.realised)}, {chance}. Check the probabilities with "
            f"{other_command('calibrate')}."
        )
    if unknown := result.unknown_labels:
        yield (
            f"The label is unknown for {count(unknown, 'test case')}. The ranges and verdicts hold "
            "whichever way they turn out."
        )
    if result.weighted and result.audit_positives < FEW_POSITIVES:
        yield (
            f"The audit drew {count(result.audit_positives, 'positive')} on the test days, so the "
            "savings, catches and misses that it stands for may be far off. The intervals allow "
            "for that, and a larger audit would narrow them."
        )
    policies = result.scores.items()
    if short := [
        f"{policy_name(name)} {number(row.shortfall)}" for name, row in policies if row.shortfall
    ]:
        yield f"The rules were not always met. Reviews short: {', '.join(short)}."
    yield from _missed_service(result)


def _missed_service(result: BacktestResult) -> Iterator[str]:
    if (level := result.scenario.service_level) is None:
        return
    missed = [
        f"{policy_name(name)} {percent(row.in_time)}"
        for name, row in result.scores.items()
        if isinstance(row, LivePolicyScore) and row.in_time is not None and row.in_time < level
    ]
    if missed:
        yield f"Below the service level of {percent(level)} on the test days: {', '.join(missed)}."


def _notes(result: BacktestResult) -> Iterator[str]:
    scenario, first = result.scenario, result.fits[0]
    if result.split.kind == "random":
        yield (
            f"The file has no dates, so it was split at random (seed {result.split.seed}). Each "
            "half is one day with a full day's capacity. This cannot show drift or bursts."
        )
    if result.labels:
        yield result.labels
    fitted = (
        f"Probabilities are `{scenario.stated_probability}`, as stated. The threshold was tuned"
    )
    if calibration := first.calibration:
        fitted = f"The threshold and the calibration ({calibration.method}) were fitted"
    again = f", and again every {count(result.refit, 'day')}" if result.refit else ""
    yield f"{fitted} on {count(first.cases, 'earlier case')}{again}."
    if result.subject == LIVE:
        yield (
            "So were the live policy and the exported rule, all three on expected savings, net of "
            "what expiries cost. "
            "The ceiling is the most that a policy could expect if it knew every arrival."
        )
    if scenario.service_level is not None:
        yield (
            "All three were tuned to the service level. Only the live policy sees the queue, so "
            "where cases come in bursts the other two can keep it only by holding "
            "very few."
        )
    if result.weighted:
        yield (
            "Outcomes are weighted by inclusion_probability, so savings and catches are estimates, "
            "and there is no hindsight."
        )
    elif HINDSIGHT in _shown(result):
        yield (
            "To hindsight: the share of the way from the tuned threshold's saving to that of a "
            "plan that knew the labels."
        )
    if scenario.audit:
        yield "Every policy but hindsight spends part of its capacity on an audit sample."
    if scenario.backlog:
        yield (
            "Each policy starts with no backlog and carries its own. Cases left open at the end "
            "count for nothing. Hindsight plans all the days at once, free of the rules' minimums."
        )
    yield (
        "An interval is for the lead to be expected on these cases, with the luck of their labels "
        "averaged out."
    )
    causal = (f"{path} ({value})" for path, value in result.causal_assumptions.items())
    yield (
        "Labels show which cases were caught. That catching them saved money rests on what labels "
        f"cannot confirm: {', '.join(causal)}."
    )


def _evidence(result: BacktestResult) -> list[Block]:
    currency = result.currency
    leads = {name: lead for name, lead in result.versus.items() if name != HINDSIGHT}
    blocks: list[Block] = [
        charts.intervals(
            Heading(
                "differences",
                f"{_who(result).capitalize()}'s lead over each other policy",
                "Totals with their 95% intervals. An interval that crosses zero proves nothing.",
            ),
            Axis.money("Lead in realised saving", currency),
            list(map(policy_name, leads)),
            [lead.difference for lead in leads.values()],
            [lead.interval.low for lead in leads.values()],
            [lead.interval.high for lead in leads.values()],
        )
    ]
    # A sum over the labelled cases alone would draw a lead that the choice of labels made.
    if result.split.test_days > 1 and not result.unknown_labels:
        blocks.insert(0, _cumulative(result.days, currency))
    if result.hours is not None:
        hours = dict(list(result.hours.groupby("policy")))
        blocks += day_charts.the_day(hours[LIVE], policy_name(LIVE))
        blocks.append(day_charts.prices({name: hours[name] for name in (LIVE, RULE)}, currency))
    if result.groups is not None and result.groups.group.nunique() > _MOST_GROUPS:
        blocks.append(_groups(result.groups, result, _MOST_REPORTED_GROUPS))
    return blocks


def _cumulative(days: pd.DataFrame, currency: str | None) -> Block:
    return charts.lines(
        Heading(
            "cumulative_saving",
            "Saving so far",
            "A steady lead widens from day to day. One that comes in a single jump is one case. "
            "The simple rankings are left out.",
        ),
        Axis("Day", "", "date"),
        Axis.money("Cumulative realised saving", currency),
        [
            Series(
                policy_name(str(name)), own.date, own.cumulative_saving, reference=name == HINDSIGHT
            )
            for name, own in days.groupby("policy", sort=False)
            if name not in _NOT_DRAWN
        ],
    )
