"""From an export to the first plan. The browser sends the file at each step, so none is kept."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
from fastapi import APIRouter, Request, Response

from planner.commands.init.column_roles import Roles, guess_roles
from planner.commands.init.starter import StarterScenario, completed
from planner.core.errors import InputError
from planner.core.scenario import Columns, Scenario
from planner.core.scenario.draft import walk
from planner.files.case_file import load_cases, load_history
from planner.files.scenario_file import load_scenario
from planner.files.tables import Table
from planner.files.yaml_text import parse_yaml
from planner.replay.day import probability_of
from planner.report import page
from planner.service.guards import Lead, service_of
from planner.service.pages.fields import Fields
from planner.service.pages.fields.field import LABEL_WORDS
from planner.service.pages.responses import Form, Posted, cell_text, go_to, render
from planner.service.pages.uploads import (
    MADE_ID,
    arriving_now,
    as_history,
    count_overdue,
    has_outcomes,
    too_late,
    with_ids,
)
from planner.service.reading import read_upload

router = APIRouter(prefix="/set-up")

_ROLES = {
    "id": ("Case id", "Without one, each row is given an id."),
    "score": ("Score", "From your model."),
    "date": ("Arrival", "The day, or the day and time."),
    "label": ("Outcome", "Whether it proved positive: fraud, or whatever you look for."),
    "amount": ("Amount", "The money at stake."),
    "minutes": ("Minutes to review", "If it is known beforehand."),
}
_READING = ("input.date_order", "input.decimal", "input.sheet", "input.encoding")
_FROM_COLUMNS = ("costs.miss", "handling_minutes", "thresholds", *LABEL_WORDS)
"""Fields that are drafted again when another column is chosen."""
_ROWS_SHOWN = 3
_LONGEST_CELL = 40


@router.get("")
def start(request: Request, who: Lead) -> Response:
    versions = service_of(request).versions(1)
    return render("set_up.html", who, base=versions[0].number if versions else 0)


@router.post("/columns")
def columns(who: Lead, form: Posted) -> Response:
    table, _ = _read(form)
    found: Mapping[str, str] = {}
    with suppress(InputError):  # Where no score is found, the lead picks every column.
        found = guess_roles(table, Columns()).columns
    names, head = table.cells.columns.tolist(), table.cells.head(_ROWS_SHOWN)
    cells = head.astype(object).where(head.notna(), "").to_numpy()
    rows = [[cell_text(value)[:_LONGEST_CELL] for value in row] for row in cells]
    return render(
        "set_up_columns.html",
        who,
        table=table,
        names=names,
        first_rows=page.Table("Its first rows", names, rows, range(len(names))),
        roles=_ROLES,
        found=found,
        # A column with a standard name is read whether or not it is chosen.
        needed={"score", *(role for role in ("date", "label") if table.find(role))},
    )


@router.post("/costs")
def costs(who: Lead, form: Posted) -> Response:
    table, scenario = _draft(form)
    cases = load_cases(table, scenario).data
    typed = {path: text for path, text in form.items() if not path.startswith(_FROM_COLUMNS)}
    return render(
        "set_up_costs.html",
        who,
        fields=Fields(scenario, table.cells.columns.tolist()),
        typed=typed,
        has_labels=bool(form["column.label"]),
        last_day=None if cases.dates is None else cases.dates.max(),
    )


@router.post("")
def finish(request: Request, who: Lead, form: Posted) -> Response:
    service, (table, draft) = service_of(request), _draft(form)
    learns = form["probability"] == "learn"
    if not (learns or form["probability"]):
        raise InputError("Say how likely a case is to be positive, under “The score”.")
    scenario = draft.override(Fields(draft).overrides(form) | {"currency": form["currency"]})
    stated = "1 - score" if scenario.lower_is_riskier else "score"
    scenario = scenario.override({"probability": None if learns else stated})
    if staffed := [role for role in scenario.analysts if role.names]:
        scenario = scenario.model_copy(update={"analysts": tuple(staffed)})
    if scenario.deadline and (idle := [role.name for role in scenario.analysts if not role.shift]):
        raise InputError(
            f"A deadline depends on when people are in. Type the “Hours” of {', '.join(idle)}, "
            "such as 09:00-17:00, or 00:00-24:00 for around the clock."
        )
    if not learns:  # A score that is no probability is refused before anything is saved.
        probability_of(load_cases(table, scenario).data, scenario, None)
    today, earlier = _split(table, scenario, bool(form["queue"]))
    if at_once := count_overdue(today, scenario, service.clock()) == len(today) > 0:
        today = arriving_now(today, scenario.columns)
    history = as_history(earlier, scenario) if len(earlier) else None
    if learns and history is None:
        raise InputError(
            f"{table.source} has no earlier day to learn from. Export more days, or take the "
            "score as it stands."
        )
    reason = f"Set up from {table.source}."
    service.change_scenario(scenario, who.name, reason, form.whole("base"), history)
    try:
        taken = service.intake(today)
    except InputError as error:
        saved = "The set-up is saved, but these cases were not taken in. Upload them on Today."
        raise InputError(saved, *error.problems) from None
    told = {"at_once": int(at_once), "labelled": int(has_outcomes(today, scenario.columns))}
    return go_to("/today", cases=len(taken), overdue=too_late(taken), **told)


def _read(form: Form) -> tuple[Table, Scenario]:
    settings = Scenario().override({path: form[path] for path in _READING if form[path]})
    table = read_upload(*form.file(), settings)
    if not len(table):
        raise InputError(f"{table.source} has no cases. Choose a file with at least one row.")
    return table, settings


def _draft(form: Form) -> tuple[Table, Scenario]:
    """What `init` would draft, had it found the columns that the lead confirmed."""
    table, settings = _read(form)
    if not form["column.score"]:
        raise InputError("Choose a column for “Score”. Every case needs one.")
    chosen = {"id": MADE_ID} | {
        role: table.require(name, label)
        for role, (label, _) in _ROLES.items()
        if (name := form[f"column.{role}"])
    }
    named = {f"columns.{role}": chosen[role] for role in chosen.keys() & Columns.model_fields}
    general = {"name": "queue", "lower_is_riskier": bool(form["lower_is_riskier"])}
    settings = settings.override(named | general)
    table = with_ids(table, settings.columns)
    guessed = guess_roles(table, settings.columns).columns
    others = {role: name for role, name in guessed.items() if role not in _ROLES}
    if "amount" not in chosen:
        others.pop("currency", None)
    starter = StarterScenario(table, None, Roles(others | chosen, frozenset(), []), settings)
    body = starter.text()
    text = completed(body, dict(walk(parse_yaml(body, str))), command="")
    return table, load_scenario(parse_yaml(text, lambda _: "the draft"))


def _split(table: Table, scenario: Scenario, starts_queue: bool) -> tuple[Table, Table]:
    """Today's cases, and a history without them, so that no plan learns from its own cases.

    Today's are those of the latest day or, with no dates, those with no outcome.
    """
    known = load_history(table, scenario, need_labels=False).data
    dates, is_today = known.cases.dates, np.zeros(len(table), dtype=bool)
    chosen = np.isnan(known.labels) if dates is None else dates == dates.max()
    is_today[known.cases.positions[chosen]] = True
    today = table.cells[is_today & starts_queue]
    return replace(table, cells=today), replace(table, cells=table.cells[~is_today])
