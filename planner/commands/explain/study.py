"""One decision set out: its reason, its arithmetic, and the limits that bear on it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import cast

import numpy as np
import pandas as pd

from planner.commands.explain.result import (
    Alternative,
    CaseClass,
    CaseCosts,
    ExplainResult,
    FullLimit,
)
from planner.commands.explain.subject import Subject
from planner.commands.explain.turning_points import turning_points
from planner.commands.plan.timed import shown
from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.costs import Saving
from planner.core.errors import InputError, quoted, suggest
from planner.core.evaluation import Evaluation
from planner.core.plan import ACTIONS
from planner.policies.choice import OPTIMAL
from planner.policies.modelling import best_gains
from planner.runs.decisions import REASONS, Decisions

_SETTLED = ("done", "held_out", "audit")
"""Reasons that no probability or cost would change."""

_CROWDED_OUT = ("no_room", "rule_cap", "waits", "overflow", "postponed")
_IDS_SEARCHED = 500


def explain_case(
    evaluation: Evaluation, prices: Floats, case_id: str, policy: str | None, deadline: float
) -> ExplainResult:
    """`policy` names what made the plan, unless that is the search for the best.

    Any solves end by `deadline`, on the clock of `time.monotonic`.
    """
    problem = evaluation.problem
    case = _position(problem.cases.ids, case_id)
    subject = Subject(evaluation, prices, case)
    decisions = Decisions(evaluation, best_gains(subject.model)[0], by_policy=policy is not None)
    reason = list(REASONS)[decisions.reasons[case]]
    times = _times(evaluation, case)
    has_prices = policy is None and not (evaluation.shortfall or times)
    can_turn = not (policy or times or reason in _SETTLED)
    rules = [limit for limit in problem.limits if limit.kind == "rule"]
    return ExplainResult(
        scenario=problem.scenario,
        id=case_id,
        action=ACTIONS[evaluation.plan.actions[case]],
        analyst=_name(subject, subject.analyst),
        start=times.get("start"),
        end=times.get("end"),
        due=times.get("due"),
        policy=policy or OPTIMAL,
        reason=reason,
        because=REASONS[reason],
        score=float(problem.cases.score[case]),
        lower_is_riskier=problem.cases.lower_is_riskier,
        probability=subject.probability,
        costs=CaseCosts(
            *(float(pick(getattr(problem.costs, each.name), case)) for each in fields(CaseCosts))
        ),
        classes={
            name: CaseClass(
                subject.probability * float(pick(each.share, case)),
                float(pick(each.miss, case)),
                float(pick(each.effectiveness, case)),
            )
            for name, each in zip(problem.scenario.class_names, problem.costs.classes, strict=True)
        }
        or None,
        expected_saving=float(evaluation.expected_savings[case]),
        bundled_with=_bundled_with(subject),
        alternatives=_alternatives(subject),
        rules=[rule.name for rule in rules if cast(Bools, rule.counts)[case]],
        kept_out_by=list(_without_room(subject, has_prices)) if reason in _CROWDED_OUT else [],
        turns_at=turning_points(subject, deadline) if can_turn else None,
    )


def _times(evaluation: Evaluation, case: int) -> dict[str, str]:
    if (schedule := evaluation.plan.schedule) is None:
        return {}
    times = {"start": schedule.start[case], "end": schedule.end[case], "due": schedule.due[case]}
    zone = evaluation.problem.scenario.timezone
    return {name: shown(time, zone) for name, time in times.items() if not np.isnan(time)}


def _position(ids: pd.Index, case_id: str) -> int:
    """The ids are sorted."""
    at = bisect_left(ids, case_id)
    if at < len(ids) and ids[at] == case_id:
        return at
    nearby = ids[max(0, at - _IDS_SEARCHED) : at + _IDS_SEARCHED]
    raise InputError(f"This run has no case {quoted(case_id)}. {suggest(case_id, nearby, 3)}")


def _name(subject: Subject, analyst: int) -> str | None:
    return None if analyst == NOBODY else subject.problem.team.roster.names[analyst]


def _bundled_with(subject: Subject) -> list[str]:
    problem = subject.problem
    together = problem.items.of_cases(np.arange(len(problem))) == subject.item
    together[subject.case] = False
    return problem.cases.ids[together].tolist()


def _alternatives(subject: Subject) -> list[Alternative]:
    """The cost table's rows for the case: pass, block, and then the reviews, best first."""
    problem, case = subject.problem, np.array([subject.case])
    rows = [_alternative(subject, "pass", Saving(np.zeros(1), np.zeros(1)))]
    if pick(problem.may_block, subject.case):
        rows.append(_alternative(subject, "block", problem.costs.of_block(case)))
    reviews = [
        replace(
            _alternative(subject, "review", problem.review_saving(who, case)),
            analyst=_name(subject, who[0]),
            minutes=_minutes(subject, who),
        )
        for who in subject.analysts[:, None]
    ]
    return rows + sorted(reviews, key=lambda review: -review.expected_saving)


def _minutes(subject: Subject, who: Ints) -> float:
    """A timed review may be shorter for following another of its bundle."""
    if subject.evaluation.plan.schedule is not None and who[0] == subject.analyst:
        return float(subject.evaluation.minutes_by_case[subject.case])
    return subject.problem.minutes(who, np.array([subject.case])).item()


def _alternative(subject: Subject, action: str, saving: Saving) -> Alternative:
    miss = float(pick(subject.problem.costs.miss, subject.case))
    expected = saving.weighted(np.array([subject.probability])).item()
    return Alternative(
        action=action,
        analyst=None,
        minutes=0.0,
        cost_if_positive=miss - saving.if_positive.item(),
        cost_if_negative=0.0 - saving.if_negative.item(),
        expected_cost=subject.probability * miss - expected,
        expected_saving=expected,
    )


def _without_room(subject: Subject, has_prices: bool) -> Iterator[FullLimit]:
    """The limits that have too little left for the case, with whichever analyst they count."""
    rows = zip(subject.evaluation.uses, subject.model.limits, subject.prices, strict=True)
    for (limit, use), by_item, price in rows:
        needs = subject.needs(by_item)
        if needs.any() and use + (least := needs[needs > 0].min()) > limit.allowed:
            yield FullLimit(
                name=limit.name,
                unit=limit.unit,
                needs=float(least),
                left=max(0.0, limit.upper - use),
                price=float(price) if has_prices else None,
            )
