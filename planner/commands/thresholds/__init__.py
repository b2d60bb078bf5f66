"""What does each cut-off catch and cost, and which is best?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

from planner.commands import options
from planner.commands.arguments import (
    as_date,
    as_fit,
    as_number,
    as_positive,
    as_share,
    as_volume,
    listed,
    one_of,
    plain,
)
from planner.commands.declaration import Option, command
from planner.commands.thresholds.counts import without_a_file
from planner.commands.thresholds.loading import cases_a_day, check_percent_thresholds, load_sample
from planner.commands.thresholds.page import thresholds_page
from planner.commands.thresholds.question import Counts, Objective, Question
from planner.commands.thresholds.study import evaluate_thresholds
from planner.commands.untyped import Result, stamped
from planner.core.errors import InputError, parameter
from planner.core.sources import NumberLike, TableSource
from planner.files.scenario_file import load_scenario

_MOST_THRESHOLDS = 1000


@command
def thresholds(
    history: Annotated[
        TableSource | None,
        Option("Scored cases with their labels; - for standard input.", "HISTORY"),
    ] = None,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    at: Annotated[
        NumberLike | Iterable[NumberLike] | None,
        Option("A threshold to show, or a range such as 0.1:0.9:9.", "T", many=True),
    ] = None,
    min_recall: Annotated[
        NumberLike | None, Option("Show the cheapest cut-off with this recall.", "SHARE")
    ] = None,
    min_precision: Annotated[
        NumberLike | None, Option("Show the cheapest cut-off with this precision.", "SHARE")
    ] = None,
    beta: Annotated[
        NumberLike | Iterable[NumberLike] | None,
        Option("Show the best F-beta too.", "B", many=True),
    ] = None,
    volume: options.Volume = None,
    base_rate: options.AssumedBaseRate = None,
    fit: options.Fit = "1",
    date: options.RosterDate = None,
    score: Annotated[
        str | Iterable[str] | None,
        Option("The score. Repeat it to compare models.", "COLUMN", many=True),
    ] = None,
    objective: Annotated[
        str | None, Option("What picks each model's cut-off. By default, cost.", "cost|f1|f2")
    ] = None,
    counts: Annotated[
        Iterable[str | Sequence[float]] | None,
        Option("Cost an operating point, with no file.", "TP,FP,FN,TN", many=True),
    ] = None,
) -> Result:
    """What does each cut-off catch and cost, and which is best?

    Scan every cut-off of a labelled history. With no history, cost `counts` or the break-even.

    The tables are `cutoffs` (those named in the summary) and `scan` (all of them), with `models`
    and `overlap` for several scores, and `counts`.
    """
    asked_volume, at = as_volume(volume), listed(at)
    betas = (as_positive(plain(each, "beta"), parameter("beta")) for each in listed(beta))
    question = Question(
        at=_thresholds(at),
        min_recall=as_share(min_recall, "min_recall", ends="[]"),
        min_precision=as_share(min_precision, "min_precision", ends="[]"),
        betas=tuple(dict.fromkeys(betas)),
        base_rate=as_share(base_rate, "base_rate", ends="()"),
        fit=as_fit(fit),
        date=as_date(date, "date"),
        scores=tuple(dict.fromkeys(map(str, listed(score)))),
        objective=None if objective is None else one_of(objective, Objective, "objective"),
        counts=tuple(map(_counts, listed(counts))),
    )
    scenario = load_scenario(scenario, overrides)
    if history is None:
        _refuse_scan_options(question)
        question = replace(question, volume=cases_a_day(asked_volume, None))
        findings, inputs = without_a_file(scenario, question), {}
    else:
        if question.scores:
            scenario = scenario.override({"columns.score": question.scores[0]})
        sample, digest = load_sample(history, scenario, question.date, question.scores[1:])
        ends = [end for each in at for end in str(each).split(":")]
        check_percent_thresholds(ends, parameter("at"), sample.cases)
        question = replace(question, volume=cases_a_day(asked_volume, sample.cases))
        findings, inputs = evaluate_thresholds(sample, scenario, question), {"history": digest}
    return Result(stamped(findings, "thresholds", scenario, inputs), thresholds_page)


def _thresholds(given: list[NumberLike]) -> tuple[float, ...]:
    values: list[float] = []
    for each in given:
        is_range = isinstance(each, str) and ":" in each
        values += _range(str(each)) if is_range else [as_number(each, "at")]
        if len(values) > _MOST_THRESHOLDS:
            raise InputError(
                f"{parameter('at')} takes at most {_MOST_THRESHOLDS:,} thresholds. The table "
                "`scan` has every cut-off."
            )
    return tuple(values)


def _range(text: str) -> list[float]:
    low, high, *points = (as_number(part, "at") for part in text.split(":"))
    if len(points) != 1 or points[0] not in range(2, _MOST_THRESHOLDS + 1):
        raise InputError(
            f"{parameter('at')}: {text!r} is not a range. Write low:high:points, such as "
            f"0.1:0.9:9, with from 2 to {_MOST_THRESHOLDS:,} points."
        )
    # In floats, the third of 0.1:0.9:9 would be just over 0.3, and miss a score of 0.3.
    start, step = Decimal(repr(low)), (Decimal(repr(high)) - Decimal(repr(low)))
    return [float(start + step * point / int(points[0] - 1)) for point in range(int(points[0]))]


def _counts(given: str | Sequence[float]) -> Counts:
    parts = given.split(",") if isinstance(given, str) else listed(given)
    numbers = [as_number(plain(part, "counts"), parameter("counts")) for part in parts]
    if len(numbers) != 4 or not any(numbers) or not all(_is_count(each) for each in numbers):
        raise InputError(
            f"{parameter('counts')}: {given!r} is not a confusion matrix. Give four whole numbers "
            "as TP,FP,FN,TN, such as 42,24,7,100, with no thousands separators."
        )
    return Counts(*map(int, numbers))


def _is_count(number: float) -> bool:
    return 0 <= number <= 1e15 and number.is_integer()


def _refuse_scan_options(question: Question) -> None:
    options = {
        parameter("at"): question.at,
        parameter("score"): question.scores,
        parameter("min_recall"): question.min_recall is not None,
        parameter("min_precision"): question.min_precision is not None,
    }
    if given := [option for option, value in options.items() if value]:
        raise InputError(f"{given[0]} needs scores. Give a file of labelled cases.")
