"""Can the team work this threshold? If not, what then?"""

from dataclasses import replace
from typing import Annotated

from planner.commands import options
from planner.commands.arguments import (
    as_date,
    as_fit,
    as_number,
    as_share,
    as_volume,
    history_window,
)
from planner.commands.declaration import Option, command
from planner.commands.feasibility.page import feasibility_page
from planner.commands.feasibility.study import Production, check_figures, check_threshold
from planner.commands.loading import check_has_history
from planner.commands.thresholds.loading import cases_a_day, check_percent_thresholds, load_sample
from planner.commands.untyped import Result, stamped
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.sources import NumberLike, TableSource
from planner.files.case_file import load_history
from planner.files.scenario_file import load_scenario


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
    base_rate: options.AssumedBaseRate = None,
    fit: options.Fit = "1",
    date: options.RosterDate = None,
    history: options.CalibrationHistory = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    precision: Annotated[
        NumberLike | None, Option("With no file: the share of alerts that are true.", "SHARE")
    ] = None,
    recall: Annotated[
        NumberLike | None, Option("With no file: the share of positives flagged.", "SHARE")
    ] = None,
) -> Result:
    """Can the team work this threshold? If not, what then?

    Check a threshold's alerts against capacity. With no cases, check a vendor's figures.

    The tables are `days` and, where the answer is no, `ways_out`.
    """
    asked_volume = as_volume(volume)
    production = Production(
        base_rate=as_share(base_rate, "base_rate", ends="()"),
        fit=as_fit(fit),
        date=as_date(date, "date"),
    )
    # Here --base-rate restates the cases themselves, so the calibration must not shift too.
    window = history_window(label_delay, history_from, base_rate=None)
    check_has_history(window, history)
    precision = as_share(precision, "precision", ends="(]")
    recall = as_share(recall, "recall", ends="[]")
    scenario, inputs = load_scenario(scenario, overrides), {}
    if cases is None and precision is not None and recall is not None:
        if threshold is not None or history is not None:
            raise InputError(
                f"{parameter('threshold')} and {parameter('history')} need scores. Give a file of "
                "cases."
            )
        production = replace(production, volume=cases_a_day(asked_volume, None))
        findings = check_figures(scenario, precision, recall, production)
    elif cases is not None and precision is None and recall is None:
        cut_at, past = _threshold(threshold, scenario), None
        sample, inputs["cases"] = load_sample(cases, scenario, production.date, need_labels=False)
        check_percent_thresholds([threshold], parameter("threshold"), sample.cases)
        production = replace(production, volume=cases_a_day(asked_volume, sample.cases))
        if history is not None:
            past, inputs["history"] = load_history(history, scenario)
        findings = check_threshold(sample, scenario, cut_at, production, past, window)
    else:
        raise InputError(
            f"Give either a file of cases with {parameter('threshold')}, or no file and all of "
            f"{parameter('precision')}, {parameter('recall')}, {parameter('base_rate')} and "
            f"{parameter('volume')}."
        )
    return Result(stamped(findings, "feasibility", scenario, inputs), feasibility_page)


def _threshold(given: NumberLike | None, scenario: Scenario) -> float:
    if given is not None:
        return as_number(given, "threshold")
    if scenario.thresholds and len(scenario.thresholds) == 1:
        return scenario.thresholds[0]
    raise InputError(f"Name the threshold to check, as in {parameter('threshold', 0.5)}.")
