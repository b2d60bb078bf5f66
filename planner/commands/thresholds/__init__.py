"""What does each cut-off catch and cost, and which is best?"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core.sources import NumberLike, TableSource

if TYPE_CHECKING:
    from planner.commands.thresholds.result import ThresholdsResult

JOB = Job.DECIDE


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
) -> "ThresholdsResult":
    """What does each cut-off catch and cost, and which is best?

    Scan every cut-off of a labelled history. With no history, cost `counts` or the break-even.
    """
    from dataclasses import replace

    from planner.commands import arguments
    from planner.commands.thresholds import question as asked
    from planner.commands.thresholds.counts import without_a_file
    from planner.commands.thresholds.study import ThresholdStudy
    from planner.core.accounting import RowCount
    from planner.core.errors import parameter
    from planner.files.scenario_file import load_scenario

    a_day, at = arguments.as_volume(volume), arguments.listed(at)
    betas = (arguments.plain(each, "beta") for each in arguments.listed(beta))
    question = asked.ScanQuestion(
        at=asked.as_thresholds(at),
        min_recall=arguments.as_share(min_recall, "min_recall", ends="[]"),
        min_precision=arguments.as_share(min_precision, "min_precision", ends="[]"),
        betas=tuple(dict.fromkeys(arguments.as_positive(b, parameter("beta")) for b in betas)),
        base_rate=arguments.as_share(base_rate, "base_rate", ends="()"),
        fit=arguments.as_fit(fit),
        date=arguments.as_date(date, "date"),
        scores=tuple(dict.fromkeys(map(str, arguments.listed(score)))),
        objective=None
        if objective is None
        else arguments.one_of(objective, asked.Objective, "objective"),
        counts=tuple(map(asked.as_counts, arguments.listed(counts))),
    )
    scenario = load_scenario(scenario, overrides)
    if history is None:
        question.refuse_without_scores()
        question = replace(question, volume=asked.cases_a_day(a_day, None))
        return without_a_file(scenario, question).read_from({}, rows=None)
    if question.scores:
        scenario = scenario.override({"columns.score": question.scores[0]})
    sample, digest = asked.load_sample(history, scenario, question.date, question.scores[1:])
    cases, ends = sample.cases, [end for each in at for end in str(each).split(":")]
    asked.check_percent_thresholds(ends, parameter("at"), cases)
    question = replace(question, volume=asked.cases_a_day(a_day, cases))
    result = ThresholdStudy(sample, scenario, question).result()
    return result.read_from({"history": digest}, cases, rows=RowCount(len(cases), len(cases)))
