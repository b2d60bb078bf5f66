"""What the service asks of a way to decide, whether by the clock or by the day."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from planner.core.roster import people_and_roles
from planner.core.scenario import Analyst, Scenario
from planner.core.timetable import Timetable
from planner.service.forecast import QueueForecast
from planner.service.records import Case
from planner.service.store import WorkingDay

OWED = "overflow", "postponed"
"""The reasons of cases that must be reviewed, and have no place today."""


class Start(NamedTuple):
    """A review that may begin, within every limit."""

    case_id: str
    time: int
    minutes: float
    shift: int


class Standing(NamedTuple):
    """Where an open case stands at present."""

    reason: str
    analyst: str | None = None
    """In whose queue it is. Under a deadline, cases wait for whoever is free."""
    minutes: float = 0.0
    at_risk: bool = False
    """Whether it is likely to close without the review that it is held for."""
    entered: bool = False
    """Whether it is in the draw of an experiment's holdout."""

    @property
    def is_wanted(self) -> bool:
        """Whether it awaits a review, even if it was told `pass`."""
        return self.analyst is not None or self.reason in OWED


class Desk(ABC):
    """It is built from stored cases and kept in step with them, and stores nothing itself."""

    def __init__(self, forecast: QueueForecast, timetable: Timetable, today: WorkingDay) -> None:
        self.forecast, self.timetable, self.today = forecast, timetable, today
        self._positions = {name: position for position, name in enumerate(timetable.names)}

    def position(self, analyst: str | None) -> int | None:
        """In the roster. Where it names nobody, everyone works as the one team."""
        return 0 if self.timetable.is_pool else self._positions.get(analyst or "")

    def learn(self, forecast: QueueForecast) -> None:
        """Go on with a forecast for the same scenario that was made from more days."""
        self.forecast = forecast

    @abstractmethod
    def answer(self, arrivals: Sequence[Case], now: int) -> list[Case]:
        """Decide new cases, given in order of id. An `InputError` leaves the desk as it was."""

    @abstractmethod
    def apply(self, cases: Sequence[Case], now: int, new: Collection[str] = ()) -> None:
        """Take in these cases as they now stand. `new` has the ids that it has never met."""

    @abstractmethod
    def take(self, analyst: str, now: int) -> list[Start]:
        """What a free analyst should start: nothing, one case, or a bundle."""

    @abstractmethod
    def hand(self, case: Case, analyst: str, now: int) -> Start | None:
        """This waiting case's review, if the analyst handles it and has room for it."""

    @abstractmethod
    def standings(self, now: int) -> Mapping[str, Standing]:
        """The waiting cases, in working order."""

    def standing(self, case_id: str) -> Standing | None:
        """Where that can differ from the answer that the case was given."""
        return None


def timetable_for(scenario: Scenario, cases: Sequence[Case], today: WorkingDay) -> Timetable:
    """Leavers stay on it, off duty, so that their reviews still count towards shared limits."""
    known = {name for role in scenario.analysts for name in role.names}
    left = {case.analyst for case in cases if case.analyst and case.started is not None} - known
    if scenario.analysts and left:
        off = [{"name": name, "cases": 0, "handles": False} for name in sorted(left)]
        analysts = (*scenario.analysts, *map(Analyst.model_validate, off))
        scenario = scenario.model_copy(update={"analysts": analysts})
    return Timetable(scenario, sorted(set(today.absent).intersection(people_and_roles(scenario))))
