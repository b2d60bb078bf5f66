"""What becomes of a daily plan's unreviewed cases at midnight."""

import datetime
from collections.abc import Iterator, Mapping
from itertools import takewhile

import numpy as np

from planner.core.arrays import Bools
from planner.core.backlog import working_days_after
from planner.core.evaluation import Evaluation
from planner.core.problem import Problem
from planner.core.randomisation import WEEK
from planner.core.roster import roster_on
from planner.core.scenario import Scenario
from planner.core.timetable import as_date
from planner.policies.audit import sampled_among
from planner.replay.day import open_on
from planner.service.records import Case, State
from planner.service.store import WorkingDay


def ending(
    made: Evaluation, cases: Mapping[str, Case], today: WorkingDay, tomorrow: int
) -> list[Case]:
    """The cases that change. They carry over as `plan` with `carry` has it.

    Only now is it known which cases pass. So the audit draws from those that have had no chance
    yet, and its sample stays open for the next working day.
    """
    problem, plan = made.problem, made.plan
    stays, held_out = _staying(made, tomorrow), plan.is_held_out
    blocked = plan.blocked | (~stays & (problem.unreviewed_saving > 0))
    changed, passed = {}, np.zeros(len(problem), dtype=bool)

    def closed(case: Case, state: State) -> Case:
        return case._replace(state=state, closed=today.day, analyst=None)

    for at, case in enumerate(map(cases.get, problem.cases.ids.tolist())):
        if case is None or case.started is not None:
            continue
        is_sample = case.drawn and not case.escalated and (today.inherited or not stays[at])
        if is_sample and not problem.team.roster.anyone_works:
            continue
        if held_out[at]:
            changed[at] = closed(case._replace(entered=True, chosen_for="held_out"), "passed")
        elif blocked[at]:
            changed[at] = closed(case, "blocked")
        elif is_sample or not stays[at]:
            has_expired = problem.aging and case.state == "open"
            changed[at] = closed(case, "expired" if has_expired else "passed")
            passed[at] = not (case.chance or case.escalated)
        elif case.chance and not case.escalated:  # It has since won a place in the plan.
            changed[at] = case._replace(chance=0.0, drawn=False, analyst=None)
    for at, chance, is_drawn in _draw(problem, passed):
        case = cases[changed[at].id] if is_drawn else changed[at]
        changed[at] = case._replace(chance=chance, drawn=is_drawn)
    return list(changed.values())


def _staying(made: Evaluation, tomorrow: int) -> Bools:
    problem, plan = made.problem, made.plan
    if problem.aging is None:
        in_sample = plan.sample.drawn if plan.sample else np.False_
        return (plan.is_reviewed & ~in_sample) | problem.required
    stays = np.zeros(len(problem), dtype=bool)
    stays[open_on(as_date(tomorrow), problem.cases, problem.scenario)] = True
    return stays


def _draw(problem: Problem, passed: Bools) -> Iterator[tuple[int, float, bool]]:
    """The position of each case that the audit covers, its chance, and whether it is drawn."""
    scenario, today = problem.scenario, problem.day
    assert today is not None
    if not ((audit := scenario.audit) and audit.share and passed.any()):
        return
    if (workday := next(working_days_after(today, scenario), None)) is None:
        return
    audit = audit.model_copy(update={"share": audit.share / _nights_before(workday, scenario)})
    scenario = scenario.model_copy(update={"backlog": None})
    forecast = problem.costs.forecast(problem.probability)
    sample = sampled_among(Problem.of(problem.cases, scenario, forecast, workday), audit, passed)
    for at in np.flatnonzero(sample.inclusion).tolist():
        yield at, float(sample.inclusion[at]), bool(sample.drawn[at])


def _nights_before(workday: datetime.date, scenario: Scenario) -> int:
    """Since the working day before it. Their samples share its reserve."""
    earlier = (workday - datetime.timedelta(days) for days in range(1, WEEK))
    return 1 + len(list(takewhile(lambda day: not roster_on(day, scenario).anyone_works, earlier)))
