"""Can the team work this threshold? If not, what then?"""

from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core.sources import NumberLike, TableSource

if TYPE_CHECKING:
    from planner.commands.feasibility.result import FeasibilityResult

JOB = Job.DECIDE


@command
def feasibility(
    cases: Annotated[
        TableSource | None, Option("The scored cases; - for standard input.", "CASES")
    ] = None,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    threshold: Annotated[
        NumberLike | None, Option("Cases with this score, or a riskier one, are alerts.", "T")
    ] = None,
    volume: options.Volume = None,
    growth: options.Growth = None,
    base_rate: options.AssumedBaseRate = None,
    fit: options.Fit = "1",
    date: options.RosterDate = None,
    history: options.CalibrationHistory = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    precision: Annotated[
        NumberLike | None, Option("With no file: the share of alerts that are true.", "SHARE")
    ] = None,
    recall: Annotated[
        NumberLike | None, Option("With no file: the share of positives flagged.", "SHARE")
    ] = None,
) -> "FeasibilityResult":
    """Can the team work this threshold? If not, what then?

    Check a threshold's alerts against capacity. With no cases, check a vendor's figures.
    """
    from dataclasses import replace

    from planner.commands import arguments
    from planner.commands.feasibility.study import Production, check_figures, check_threshold
    from planner.commands.loading import check_has_history
    from planner.commands.thresholds import question
    from planner.core.accounting import RowCount
    from planner.core.errors import InputError, parameter
    from planner.files.case_file import load_history
    from planner.files.scenario_file import load_scenario

    a_day = arguments.as_volume(volume)
    production = Production(
        growth=arguments.as_growth(growth),
        base_rate=arguments.as_share(base_rate, "base_rate", ends="()"),
        fit=arguments.as_fit(fit),
        date=arguments.as_date(date, "date"),
    )
    # Here `base_rate` restates the cases themselves, so the calibration must not shift too.
    window = arguments.history_window(label_delay, history_from, None, calibrator)
    check_has_history(window, history)
    precision = arguments.as_share(precision, "precision", ends="(]")
    recall = arguments.as_share(recall, "recall", ends="[]")
    scenario = load_scenario(scenario, overrides)
    if cases is None and precision is not None and recall is not None:
        if threshold is not None or history is not None:
            raise InputError(
                f"{parameter('threshold')} and {parameter('history')} need scores. Give a file of "
                "cases."
            )
        production = replace(production, volume=question.cases_a_day(a_day, None))
        return check_figures(scenario, precision, recall, production).read_from({}, rows=None)
    if cases is None or precision is not None or recall is not None:
        raise InputError(
            f"Give either a file of cases with {parameter('threshold')}, or no file and all of "
            f"{parameter('precision')}, {parameter('recall')}, {parameter('base_rate')} and "
            f"{parameter('volume')}."
        )
    if threshold is None and len(scenario.thresholds or ()) != 1:
        raise InputError(f"Name the threshold to check, as in {parameter('threshold', 0.5)}.")
    if threshold is None:
        [threshold] = scenario.thresholds or ()
    cut_at = arguments.as_number(threshold, "threshold")
    sample, digest = question.load_sample(cases, scenario, production.date, need_labels=False)
    question.check_percent_thresholds([threshold], parameter("threshold"), sample.cases)
    production = replace(production, volume=question.cases_a_day(a_day, sample.cases))
    inputs, read, past = {"cases": digest}, [sample.cases], None
    if history is not None:
        past, inputs["history"] = load_history(history, scenario)
        read.append(past.cases)
    result = check_threshold(sample, scenario, cut_at, production, past, window)
    return result.read_from(inputs, *read, rows=RowCount(len(sample.cases), len(sample.cases)))
