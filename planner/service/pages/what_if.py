"""Try a cost, a threshold or a team on today's cases, and then apply it."""

from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, Request, Response

from planner.commands.arguments import one_of
from planner.commands.feasibility import feasibility
from planner.commands.plan.result import PlanResult
from planner.core.defaults import GAP
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.service.errors import StateError
from planner.service.guards import Lead, service_of
from planner.service.pages.fields import Fields
from planner.service.pages.fields.names import changes_between
from planner.service.pages.reports import answer
from planner.service.pages.responses import Form, Posted, go_to, in_use, render
from planner.service.service import Service

router = APIRouter(prefix="/what-if")

_MOVES_SHOWN = 6
_MOST_THRESHOLDS = 3
_FIRST_GAP = 0.01
"""Closing the last percent can take a hundred times as long as the rest."""


class Move(NamedTuple):
    """The cases that one plan reviews and another does not."""

    cases: int
    first_ids: list[str]


@router.get("")
def what_if(request: Request, who: Lead) -> Response:
    service = service_of(request)
    base, scenario = in_use(service)
    fields = Fields(scenario, service.case_columns())
    left = {path.removesuffix(".value") for path in scenario.placeholders}
    return render("what_if.html", who, base=base, fields=fields, typed={}, placeholders=left)


@router.post("/plan")
def plan(request: Request, who: Lead, form: Posted, refined: bool = False) -> Response:
    """A first answer that is not yet as good as `plan`'s says so, and asks to be `refined`."""
    service = service_of(request)
    scenario, overrides = _tried(service, form)
    changed = scenario.override(overrides)
    before, after = service.compare(overrides, GAP if refined else _FIRST_GAP)
    return render(
        "what_if_plan.html",
        who,
        before=before,
        after=after,
        gap=(gap := max(before.gap, after.gap)),
        is_rough=gap > GAP,
        refined=refined,
        joining=_only_in(after, before),
        leaving=_only_in(before, after),
        changes=changes_between(scenario, changed),
        has_deadline=changed.deadline is not None,
    )


@router.post("/feasibility")
def check(request: Request, who: Lead, form: Posted) -> Response:
    """A request of its own, so that the plan does not wait for it."""
    service = service_of(request)
    scenario, overrides = _tried(service, form)
    absent = {load.analyst for load in service.today().loads if load.absent}
    scenario, cases = _without(absent, scenario.override(overrides)), service.history(days=1)
    thresholds = (scenario.thresholds or ()) if len(cases) else ()
    calibrator = service.compare({}, _FIRST_GAP)[0].calibrator if thresholds else None
    results = [
        feasibility(cases, _unmarked(scenario), threshold=each, calibrator=calibrator)
        for each in thresholds[:_MOST_THRESHOLDS]
    ]
    return render("what_if_feasibility.html", who, results=results)


@router.post("/earlier")
def on_earlier_days(request: Request, who: Lead, form: Posted) -> Response:
    """Only when asked, since it replays the whole history."""
    service = service_of(request)
    scenario, overrides = _tried(service, form)
    name = one_of(form["report"], Literal["backtest", "feasibility"], "report")
    tried = {"With the settings in use": scenario}
    if (changed := scenario.override(overrides)) != scenario:
        tried["With your changes"] = changed
    answers = {label: answer(name, service, _unmarked(each)) for label, each in tried.items()}
    return render("what_if_earlier.html", who, answers=answers, shows_saving=name == "backtest")


@router.post("")
def apply(request: Request, who: Lead, form: Posted) -> Response:
    service = service_of(request)
    scenario, overrides = _tried(service, form)
    if (changed := scenario.override(overrides)) == scenario:
        raise InputError("Nothing has been changed yet.")
    version = service.change_scenario(changed, who.name, form["reason"], form.whole("base"))
    return go_to("/changes", saved=version.number)


def _tried(service: Service, form: Form) -> tuple[Scenario, dict[str, Any]]:
    """A form that was drawn before another lead's change would undo it, so it is refused."""
    base, scenario = in_use(service)
    if base != form.whole("base"):
        [latest] = service.versions(1)
        raise StateError(
            f"{latest.author} has changed the settings since you opened this page: "
            f"“{latest.reason}” Reload it to start from those."
        )
    return scenario, Fields(scenario).overrides(form)


def _unmarked(scenario: Scenario) -> Scenario:
    """The page's first answer already says that made-up settings are left."""
    return scenario.model_copy(update={"placeholders": {}})


def _without(absent: set[str], scenario: Scenario) -> Scenario:
    away = (role for role in scenario.analysts if not absent.isdisjoint(role.names))
    return scenario.override(
        {f"analysts.{role.name}.count": len(set(role.names) - absent) for role in away}
    )


def _only_in(one: PlanResult, other: PlanResult) -> Move:
    """Both are plans of the same cases."""
    only = one.evaluation.plan.is_reviewed & ~other.evaluation.plan.is_reviewed
    ids = one.evaluation.problem.cases.ids[only]
    return Move(len(ids), ids[:_MOVES_SHOWN].tolist())
