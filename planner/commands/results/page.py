"""The page of a week's results."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from planner.commands.results.experiment_page import arms_answer, experiment_blocks
from planner.commands.results.result import ResultsResult
from planner.core.errors import other_command, parameter
from planner.replay.statement import AuditEstimate, Savings, Versus, Work
from planner.report import charts
from planner.report.figure import Axis, Heading, Series
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, in_currency, money, number, policy_name, signed, span

_A_YEAR = 365
_WORK = "Planned", "Done", "Unreported", "Expired", "Unknown"
_SAVINGS = "Realised", "Forecast", "95% range"


def page(result: ResultsResult) -> Page:
    blocks: list[Block] = [
        Facts(list(_work_done(result))),
        Facts(list(_costs(result)), brief=False),
        *experiment_blocks(result),
        _parts(result),
        Table(
            "By day",
            ("Day", *_WORK, *_SAVINGS),
            [(row.day, *_work(row.work), *_savings(row.savings)) for row in result.by_day],
        ),
        *([_analysts(result)] if result.by_analyst else []),
        *_notes(result),
    ]
    answer = " ".join([_answer(result), *_verdicts(result)])
    return Page("Results", answer, blocks, partial(_evidence, result))


def _answer(result: ResultsResult) -> str:
    days, saved = count(result.day_count, "day"), partial(_saved, result.currency)
    if result.unreported and not (result.done or result.blocked):
        return (
            f"Over {days}, no review was reported as made. If all were, the cases with a known "
            f"outcome {saved(result.with_unreported)}."
        )
    if not result.known:
        return f"Over {days}, no review or block has a known outcome yet."
    status = "" if result.final.known == result.known and not result.unknown else ", provisionally"
    answer = f"Over {days}{status}, the cases with a known outcome {saved(result)}."
    if result.measured_saving is not None:
        measured = f"saved {money(result.currency, result.measured_saving)}"
        answer = (
            f"Over {days}{status}, the cases with a known outcome {measured}, by their real "
            f"losses. At the scenario's effectiveness, they would have {saved(result)}."
        )
    if result.forecast_saving is None and result.fair_sample.forecast_saving:
        fair = count(result.fair_sample.known, "case")
        unbiased = f"The {fair} that would be known whichever way they turned out"
        return f"{answer} {unbiased} {saved(result.fair_sample)}."
    return answer


def _saved(currency: str, savings: Savings) -> str:
    saved = f"saved {money(currency, savings.realised_saving)}"
    if savings.forecast_saving is None:
        return f"{saved}, which favours positives and cannot be set against a forecast"
    return (
        f"{saved}, against a forecast of {number(savings.forecast_saving)} "
        f"({span(savings.forecast_low, savings.forecast_high)})"
    )


def _verdicts(result: ResultsResult) -> Iterator[str]:
    """An experiment's days followed both arms, so only its own test may give a verdict."""
    if result.experiment and result.experiment.difference:
        yield from arms_answer(result.experiment, result.experiment.difference, result.currency)
    elif result.done or result.blocked or not (result.unreported or result.still_open):
        yield from (_verdict(name, lead, result) for name, lead in result.versus.items())


def _verdict(name: str, lead: Versus, result: ResultsResult) -> str:
    against = f"Against {policy_name(name)}, held to the same amount of work"
    if result.reports_favour_positives:
        against = f"Against {policy_name(name)}, if both queues were worked"
    against += " and at that effectiveness" * (result.measured_saving is not None)
    if not (lead.low or lead.high):
        return f"{against}, there is no difference."
    size = span(lead.low, lead.high, signed) if lead.unknown_cases else signed(lead.low)
    size = in_currency(result.currency, size)
    if lead.expected.verdict != "not_proven":
        return f"{against}, the plans are {lead.expected.verdict} beyond chance ({size} here)."
    if lead.verdict == "not_proven":
        unknown = count(lead.unknown_cases, "unknown outcome")
        return f"{against}, the plans' lead is {size}, depending on {unknown}."
    is_near = lead.more_days and lead.more_days <= _A_YEAR and not lead.unknown_cases
    more = f"; about {count(lead.more_days or 0, 'more day')} would tell" if is_near else ""
    return f"{against}, the plans' lead is {size}, which may yet be luck{more}."


def _work_done(result: ResultsResult) -> Iterator[tuple[str, str]]:
    yield "Reviews planned", number(result.planned)
    yield "Done", number(result.done)
    if result.escalated:
        yield "Escalated", number(result.escalated)
    yield "Left unfinished", number(result.unfinished)
    yield "Unreported", number(result.unreported)
    yield "Outcome unknown", number(result.unknown)
    yield "Expired, though worth a review", number(result.expired)
    yield "Still open", number(result.still_open)


def _costs(result: ResultsResult) -> Iterator[tuple[str, str]]:
    losses = result.losses
    yield "Known losses and review costs", money(result.currency, losses.total)
    yield "Of which on unreviewed positives", money(result.currency, losses.missed)
    if result.wages is not None:
        yield "Wages", money(result.currency, result.wages)
    if result.timed:
        real, planned = number(result.real_minutes), number(result.planned_minutes)
        yield f"Minutes on {count(result.timed, 'timed review')}", f"{real} ({planned} planned)"


def _work(work: Work) -> Iterator[str]:
    return map(number, (work.planned, work.done, work.unreported, work.expired, work.unknown))


def _savings(savings: Savings) -> tuple[str, str, str]:
    chance = span(savings.forecast_low, savings.forecast_high)
    return number(savings.realised_saving), number(savings.forecast_saving), chance


def _parts(result: ResultsResult) -> Table:
    parts = {"Final": result.final, "Provisional": result.provisional}
    if result.unreported:
        parts["All, if unreported reviews were made"] = result.with_unreported
    rows = [
        (name, number(part.known), *_savings(part), span(part.least_saving, part.most_saving))
        for name, part in parts.items()
        if part.known or part.least_saving or part.most_saving or name == "Final"
    ]
    title = f"Saving as of {result.as_of}" if result.as_of else "Saving"
    return Table(title, ("Part", "Known", *_SAVINGS, "With unknown outcomes"), rows)


def _analysts(result: ResultsResult) -> Table:
    headers = "Timed", "Minutes", "Planned minutes", "Implied speed"

    def minutes(work: Work) -> Iterator[str]:
        return map(number, (work.timed, work.real_minutes, work.planned_minutes, work.speed))

    rows = [
        (row.analyst, *_work(row.work), *(minutes(row.work) if result.timed else ()))
        for row in result.by_analyst
    ]
    return Table("By analyst", ("Analyst", *_WORK, *(headers if result.timed else ())), rows)


def _notes(result: ResultsResult) -> Iterator[Note]:
    if result.run_missing_before:
        dates = ", ".join(map(str, result.run_missing_before))
        text = (
            f"Not among these folders: the run that was carried into {dates}. Cases that it "
            "finished may count as expired. Name each day's last run."
        )
        yield Note(text, warning=True)
    if result.unreported:
        text = (
            f"Nobody reported on {count(result.unreported, 'planned review')}, whose saving is "
            f"left out. If the whole queues were worked, say {parameter('done', 'all')}."
        )
        yield Note(text, warning=True)
    if result.forecast_saving is None:
        yield Note(
            "Some outcomes are known only because they are positive. Report the negatives too, or "
            f"set labels.mature_after and give a later {parameter('as_of')}.",
            brief=True,
        )
    if result.overturned:
        yield Note(
            f"Labels overturned {count(result.overturned, 'verdict')}. Each counts by its label, "
            "at the scenario's catch and error rates, so check that those allow for so many."
        )
    if unknown := result.losses.unknown_cases:
        yield Note(
            f"The losses leave out {count(unknown, 'case')} with no outcome, forecast to put "
            f"{money(result.currency, result.losses.expected_on_unknown)} at stake."
        )
    if result.blocked:
        yield Note(f"The totals include {count(result.blocked, 'blocked case')}, under no analyst.")
    if result.audit:
        yield _audit_note(result.audit)
    if result.fair_sample.within_range is False:
        check = other_command("calibrate")
        text = f"The realised saving is outside the forecast's range. Check it with {check}."
        yield Note(text, warning=True)
    if unmatched := result.unmatched_outcomes:
        text = f"Not counted: {count(unmatched, 'outcome')} for ids in none of these runs"
        examples = ", ".join(map(repr, result.unmatched_examples))
        yield Note(f"{text}, such as {examples}.", warning=True)
    yield Note(
        "Outcomes show which cases were positive. That reviewing or blocking them stopped the loss "
        "rests on the scenario's effectiveness and catch rates, in every figure that is not by "
        f"real losses. A column `loss` in {parameter('labels')} gives those."
    )


def _audit_note(audit: AuditEstimate) -> Note:
    found = f"The audit found {count(audit.positives, 'positive')} in a sample of {audit.sampled:,}"
    if audit.unknown:
        found += f", of which {count(audit.unknown, 'outcome')} did not come"
    passed, low, high = count(audit.covered, "passed case"), round(audit.low), round(audit.high)
    if low == high:
        return Note(f"{found}. Labels show {low:,} among the {passed} that it covers.")
    ends = f"95% interval {span(low, high)}"
    if audit.unknown or not audit.positives or not low <= audit.estimated_positives <= high:
        text = f"{found}. It cannot tell how many of the {passed} that it covers are positive"
        return Note(f"{text} ({ends}).", warning=bool(audit.unknown))
    about = number(round(audit.estimated_positives))
    return Note(f"{found}, which stands for about {about} of the {passed} that it covers ({ends}).")


def _evidence(result: ResultsResult) -> list[Block]:
    """Only the days that can be set against a forecast."""
    days, rows = [], []
    for row in result.by_day:
        saved = row.savings
        forecast = saved.forecast_saving, saved.forecast_high, saved.forecast_low
        if None not in forecast:
            days.append(row.day)
            rows.append((saved.realised_saving, *(each or 0.0 for each in forecast)))
    if not days:
        return []
    realised, *forecasts = zip(*rows, strict=True)
    saving = Axis.money("Saving", result.currency)
    totals = {"Realised": realised, "Forecast": forecasts[0]}
    return [
        charts.lines(
            Heading("cumulative", "Cumulative saving", "On days when negatives were reported too."),
            Axis("Day", "", kind="category"),
            saving,
            [
                Series(name, ["start", *days], [0.0, *accumulate(of)], reference=name == "Forecast")
                for name, of in totals.items()
            ],
        ),
        charts.intervals(
            Heading(
                "differences",
                "Realised less forecast",
                "A day whose interval misses zero fell outside its forecast's 95% range.",
            ),
            saving,
            days,
            *([real - end for real, end in zip(realised, of, strict=True)] for of in forecasts),
        ),
    ]
