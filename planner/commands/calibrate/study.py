"""Check a score, and a calibration of it, on cases that the fit has not seen."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from planner.calibration import Calibrator, HistoryWindow, calibrate_before
from planner.commands.calibrate import tables
from planner.commands.calibrate.result import CalibrateResult
from planner.core.arrays import is_share
from planner.core.cases import Cases, History
from planner.core.classes import alike, chance_of_any, classes_in
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter, quoted
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.policies.simple import thresholds_in_use
from planner.replay.holdout import Holdout
from planner.replay.intervals import FEW_POSITIVES
from planner.replay.reliability.checks import PARTS, PartCheck, Total
from planner.replay.reliability.evidence import Evidence
from planner.replay.reliability.verdict import judge
from planner.replay.scoring import Outcomes
from planner.report.words import count

_TOP_SHARE, _COSTLY_SHARE = 0.01, 0.05


def check_and_fit(
    history: History, scenario: Scenario, holdout: Holdout, window: HistoryWindow
) -> CalibrateResult:
    cases = history.cases
    earlier_days = holdout.known_days(holdout.first_test, cases, window)
    earlier = history.take(holdout.cases_of(earlier_days))
    if first_day := holdout.test_days[0].date:
        earlier = earlier.on(first_day)
    seconds: Seconds = {}
    with timed(seconds, "fit"):
        # A stated base rate is today's, and not that of the days that are checked.
        trial = replace(window, base_rate=None).calibrate(earlier, scenario)
        final = calibrate_before(None, history, window, scenario)
    evidence = _evidence(history, scenario, holdout, trial)
    tested = evidence.since(holdout.first_test)
    if not tested.labelled:
        raise InputError(
            f"{cases.source} has no labels among the cases to check on. Fill in the column "
            f"{quoted(scenario.columns.label)}, or choose an earlier {parameter('start')}."
        )
    checks = {name: part.check() for name, part in _parts(tested, cases).items()}
    classes = None
    if scenario.classes:
        test_cases = cases.take(np.flatnonzero(evidence.day >= holdout.first_test))
        classes = _class_checks(tested, test_cases, scenario)
    # The score as it is was fitted on none of these days, so all of them can judge it.
    top, log_loss = evidence.since(earlier_days.start).top_of_queue(), tested.log_loss()
    verdict, reason = judge(top, checks, log_loss)
    for name, total in (classes or {}).items():
        if total.before and total.before.verdict != "no_fault_found":
            verdict = "needs_calibration"
            reason = f"The probability of {name} is {total.before.verdict.replace('_', ' ')}."
    thresholds = list(thresholds_in_use(scenario, cases.score).values())
    return CalibrateResult(
        scenario=scenario,
        verdict=verdict,
        reason=reason,
        top_of_queue=top,
        split=holdout.split,
        brier=tested.brier(),
        log_loss=log_loss,
        checks=checks,
        classes=classes,
        thresholds=tables.threshold_chances(thresholds, cases, final),
        unknown_labels=len(cases) - evidence.labelled,
        checked_calibration=trial,
        calibrator=final,
        reliability=tables.reliability(tested, cases.lower_is_riskier),
        curve=tables.curve(cases, final),
        drift=tables.drift(evidence, holdout) if evidence.days else None,
        warnings=list(_warnings(history, checks, final)),
        seconds=seconds,
    )


def _evidence(
    history: History, scenario: Scenario, holdout: Holdout, trial: Calibrator
) -> Evidence:
    cases = history.cases
    scope, day = Scope(cases, scenario), np.empty(len(cases), dtype=np.intp)
    for position, arrivals in enumerate(holdout.days):
        day[arrivals.cases] = position
    forecasts = {}
    if (stated := scope.probability()) is not None:
        forecasts["before"] = stated
    elif is_share(cases.score) and not cases.lower_is_riskier:
        forecasts["before"] = np.clip(cases.score, 0, 1)
    forecast = trial.forecast(cases, scenario)
    forecasts["after"] = chance_of_any(forecast)
    miss, stated_miss, by_class = None, None, alike(len(cases))
    if scenario.classes:
        table = CostTable.of(scenario, scope, classes_in(forecast))
        miss, by_class = table.miss, table.by_class(np.arange(len(cases)))
        if stated is not None:
            stated_miss = np.broadcast_to(CostTable.of(scenario, scope).miss, len(cases))
    if scenario.costs.miss is not None:
        miss = np.broadcast_to(scope.number(scenario.costs.miss, "costs.miss"), len(cases))
    days = range(len(holdout.days)) if holdout.seed is None else None
    outcomes = Outcomes.of(history).fair_sample()
    return Evidence(day, days, cases.score, outcomes, miss, forecasts, by_class, stated_miss)


def _class_checks(tested: Evidence, cases: Cases, scenario: Scenario) -> dict[str, Total]:
    stated = Scope(cases, scenario).forecast()
    return {
        name: tested.of_class(at, None if stated is None else stated[:, at])
        for at, name in enumerate(scenario.class_names)
    }


def _parts(tested: Evidence, cases: Cases) -> dict[str, Evidence]:
    """A fit that is right on average may still be wrong where the plan spends."""
    parts = {"all": tested, "top_scores": tested.highest(cases.as_risk(tested.score), _TOP_SHARE)}
    if tested.miss is not None and np.ptp(tested.miss) > 0:
        parts["top_value"] = tested.highest(tested.forecasts["after"] * tested.miss, _TOP_SHARE)
        parts["costly"] = tested.highest(tested.miss, _COSTLY_SHARE)
    return parts


def _warnings(
    history: History, checks: Mapping[str, PartCheck], final: Calibrator
) -> Iterator[str]:
    verdicts = {PARTS[name]: check.stake.after.verdict for name, check in checks.items()}
    if off := [
        f"{verdict.replace('_', ' ')} for {part}"
        for part, verdict in verdicts.items()
        if verdict != "no_fault_found"
    ]:
        yield (
            f"Even after calibration, the forecast is {' and '.join(off)}. Either the rate has "
            f"drifted (see {parameter('history_from')} and {parameter('base_rate')}), or the score "
            "misses something that matters there."
        )
    if (positives := final.positives) < FEW_POSITIVES:
        yield f"With only {count(positives, 'positive')}, both the fit and its checks are rough."
    if account := history.known.account:
        yield account
