"""Changes to the scenario and the history file, each checked against the open cases first."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np
from pydantic_core import to_json

from planner.core.errors import InputError
from planner.core.handover import minutes_allowed, whole_seconds
from planner.core.randomisation import check_unchanged
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.timetable import as_date
from planner.files.id_column import ROW
from planner.files.scenario_file import load_scenario
from planner.service import schema
from planner.service.errors import StateError
from planner.service.forecast import QueueForecast
from planner.service.records import Version
from planner.service.replica import Replica
from planner.service.store import Store
from planner.service.work import release_the_absent

LONGEST_REASON = 2000


def without_files(given: Scenario | Mapping[str, Any]) -> Scenario:
    """A scenario from someone who has no right to the server's files."""
    if isinstance(given, Scenario):
        return given
    if given.get("extends") is not None or not isinstance(
        given.get("analysts"), list | dict | None
    ):
        raise InputError(
            "A scenario that is sent to the service names no file. Write out what `extends` "
            "would bring in, and list the `analysts`."
        )
    return load_scenario(given)


def save(
    replica: Replica,
    store: Store,
    scenario: Scenario,
    history: tuple[str, bytes] | None,
    author: str,
    reason: str,
    base: int | None,
) -> Version:
    """Calibration and tuning come before the turn, so that intake does not wait for them."""
    if not reason.strip() or "\0" in reason or len(reason) > LONGEST_REASON:
        raise InputError(f"A change needs a reason, of up to {LONGEST_REASON:,} characters.")
    if scenario.columns.id == ROW:
        raise InputError("The service needs an id for each case. Name its column in columns.id.")
    with store.reading() as tables:
        files, today = tables.last_history(), tables.working_day()
        forecast = QueueForecast.of(scenario, history or tables.history(files))
        forecast.check(forecast.reader.cases([]))
        day = today.day if today else 0
        forecast = forecast.with_past(tables, day)
    forecast.prepare()
    with replica.turn():
        latest = replica.version.number if replica.version else 0
        if base not in (None, latest) or files != replica.tables.last_history():
            by = f" by {replica.version.author}" if replica.version else ""
            raise StateError(
                f"The scenario has been changed{by}, and is now at version {latest}. Read it "
                "again, and make your change to that."
            )
        _check_experiment(replica, scenario)
        _check_open_cases(replica, forecast)
        data = to_json(scenario.resolved()).decode()
        version = Version(latest + 1, replica.now, author, reason.strip(), data)
        replica.log("scenario", author=author, reason=version.reason)
        replica.tables.insert(schema.versions, [version])
        if history:
            files += 1
            replica.tables.insert(schema.histories, [(files, *history)])
        if forecast.scenario.deadline:
            _give_deadlines(replica, forecast)
        replica.adopt(forecast, (version.number, files, day))
        replica.reload()
        release_the_absent(replica, author)
    return version


def _check_experiment(replica: Replica, scenario: Scenario) -> None:
    """One that has begun may be ended, or replaced by one with another start, but not altered."""
    if replica.version is None or not (old := replica.forecast.scenario.experiment):
        return
    if (
        (new := scenario.experiment)
        and new.start == old.start
        and old.covers(as_date(replica.today.day))
    ):
        check_unchanged(replica.forecast.scenario, scenario, "the version in use and this one")


def _check_open_cases(replica: Replica, forecast: QueueForecast) -> None:
    if cases := sorted(replica.cases.values(), key=attrgetter("id")):
        try:
            forecast.check(forecast.reader.cases(cases))
        except InputError as error:
            raise InputError("It does not suit the cases in hand.", *error.problems) from None


def _give_deadlines(replica: Replica, forecast: QueueForecast) -> None:
    """Cases that a daily plan left open have their whole time from now."""
    if replica.version is None or replica.forecast.scenario.deadline:
        return
    cases = sorted((c for c in replica.cases.values() if c.closed is None), key=attrgetter("id"))
    scope = Scope(forecast.reader.cases(cases), forecast.scenario)
    wait = np.broadcast_to(whole_seconds(minutes_allowed(scope)), len(cases))
    for case, seconds in zip(cases, wait.tolist(), strict=True):
        if case.state == "passed":
            replica.change(case._replace(closed=replica.today.day))
        else:
            replica.change(case._replace(due=replica.now + int(seconds)))
