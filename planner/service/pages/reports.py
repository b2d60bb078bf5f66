"""The commands' reports, on the stored cases or on the history file."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from fastapi import APIRouter, Request, Response

from planner.commands.backtest import backtest
from planner.commands.calibrate import calibrate
from planner.commands.feasibility import feasibility
from planner.commands.result import Result
from planner.commands.staffing import staffing
from planner.commands.thresholds import thresholds
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.sources import TableSource
from planner.report.assumptions import assumptions
from planner.report.html import report_html
from planner.service.errors import NotFoundError
from planner.service.guards import Lead, service_of
from planner.service.pages.fields import Fields
from planner.service.pages.fields.names import in_form_words
from planner.service.pages.responses import Posted, download, go_to, in_use, render
from planner.service.pages.uploads import as_history, uploaded
from planner.service.service import Service

router = APIRouter(prefix="/reports")


@dataclass(frozen=True)
class Question:
    service: Service
    scenario: Scenario
    file: Path | None
    """The history file."""
    on_file: bool
    threshold: str | None = None
    growth: str | None = None
    date: str | None = None

    @cached_property
    def cases(self) -> TableSource:
        if self.file and self.on_file:
            return self.file
        if not len(stored := self.service.history()):
            raise InputError("No cases have been stored yet. Upload some on Today.")
        return stored

    @property
    def to_calibrate(self) -> Path | None:
        return self.file if self.scenario.stated_probability is None else None


def _thresholds(asked: Question) -> Result:
    return thresholds(asked.cases, asked.scenario, at=asked.threshold)


def _feasibility(asked: Question) -> Result:
    threshold = asked.threshold or next(iter(asked.scenario.thresholds or ()), None)
    return feasibility(
        asked.cases,
        asked.scenario,
        threshold=threshold,
        growth=asked.growth,
        history=asked.to_calibrate,
    )


def _staffing(asked: Question) -> Result:
    return staffing(
        asked.cases,
        asked.scenario,
        date=asked.date,
        growth=asked.growth,
        history=asked.to_calibrate,
    )


class Report(NamedTuple):
    title: str
    question: str
    asks: tuple[str, ...]
    """The fields of its form."""
    run: Callable[[Question], Result]


_REPORTS = {
    "thresholds": Report(
        "Thresholds",
        "What does each threshold catch and cost, and which is best?",
        ("source", "threshold"),
        _thresholds,
    ),
    "feasibility": Report(
        "Feasibility",
        "Can the team work this threshold? If not, what then?",
        ("source", "threshold", "growth"),
        _feasibility,
    ),
    "staffing": Report(
        "Staffing",
        "What is the next analyst worth, and how many should there be?",
        ("source", "growth", "date"),
        _staffing,
    ),
    "backtest": Report(
        "Backtest",
        "On days that it had not seen, did the plan beat a threshold?",
        ("source",),
        lambda asked: backtest(asked.cases, asked.scenario),
    ),
    "scores": Report(
        "Scores",
        "Of the cases that are given one chance in five, does one in five prove positive?",
        ("source",),
        lambda asked: calibrate(asked.cases, asked.scenario),
    ),
    "results": Report(
        "Results",
        "What did we plan, finish and really save?",
        (),
        lambda asked: asked.service.results(),
    ),
}


class Answered(NamedTuple):
    asked: Question
    file_name: str | None
    result: Result | None
    problem: str | None


def answer(
    name: str, service: Service, scenario: Scenario, on_file: bool = True, **given: str | None
) -> Answered:
    file, result, problem = service.history_file(), None, None
    with _on_disk(file) as path:
        asked = Question(service, scenario, path, on_file, **given)
        try:
            result = _REPORTS[name].run(asked)
        except InputError as error:
            problem = in_form_words(str(error))
            problem = problem.replace(str(path), file[0]) if file else problem
    return Answered(asked, file[0] if file else None, result, problem)


@router.get("")
def first(who: Lead) -> Response:
    return go_to("/reports/thresholds")


@router.get("/{name}")
def report(
    request: Request,
    who: Lead,
    name: str,
    source: Literal["file", "stored"] = "file",
    threshold: str = "",
    growth: str = "",
    date: str = "",
    save: bool = False,
) -> Response:
    if name not in _REPORTS:
        raise NotFoundError("There is no such report.")
    service = service_of(request)
    base, scenario = in_use(service)
    typed = {"threshold": threshold, "growth": growth, "date": date}
    given = {key: text.strip() or None for key, text in typed.items()}
    asked, file_name, result, problem = answer(name, service, scenario, source == "file", **given)
    if result and save:
        return download(f"{name}.html", report_html(result.page, [result.scenario], result.inputs))
    return render(
        "reports.html",
        who,
        has_charts=result is not None,
        name=name,
        base=base,
        reports=_REPORTS,
        file_name=file_name,
        source=source,
        typed=typed,
        in_use=Fields(scenario).threshold.value,
        asked=asked,
        page=result and result.page,
        assumed=result and assumptions([result.scenario]),
        problem=problem,
    )


@router.post("/scores")
def learn(request: Request, who: Lead, form: Posted) -> Response:
    """From now on, the chances come from the outcomes in an upload, the file or the queue."""
    service, history = service_of(request), None
    _, scenario = in_use(service)
    if form["from"] == "upload":
        history = as_history(uploaded(service, form), scenario)
    elif form["from"] == "stored":
        history = "this queue", service.history_csv()
    if (learnt := history or service.history_file()) is None:
        raise InputError("There are no earlier cases to learn from. Upload some.")
    stated = ["probability", *(f"classes.{name}.probability" for name in scenario.class_names)]
    scenario = scenario.override(dict.fromkeys(stated))
    reason = f"Chances are learnt from the outcomes in {learnt[0]}."
    version = service.change_scenario(scenario, who.name, reason, form.whole("base"), history)
    return go_to("/changes", saved=version.number)


@contextmanager
def _on_disk(file: tuple[str, bytes] | None) -> Iterator[Path | None]:
    """The commands then read it as they would anywhere, and the report has its hash."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "history")
        if file:
            path.write_bytes(file[1])
        yield path if file else None
