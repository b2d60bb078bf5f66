"""One case's `Arrival`, without the arrays of a `Stream`, which cost as much for one as for 100."""

import datetime
import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any
from zoneinfo import ZoneInfo

from planner.calibration import Calibrator
from planner.core.cases import Column
from planner.core.formula.tape import Tape
from planner.core.formula.term import Term
from planner.core.handover import minutes_allowed, whole_seconds
from planner.core.times import day_number
from planner.core.timetable import Timetable
from planner.live.reach import LoneReach
from planner.live.recorder import Recorder
from planner.live.routes import lots
from planner.live.stream import (
    Arrival,
    Escalation,
    counted_rules,
    forbidding_rules,
    positions_of,
    requiring_rules,
)


class LoneArrivals:
    """For a scenario with a deadline, and a built-in calibration or a stated probability."""

    def __init__(
        self, timetable: Timetable, calibrator: Calibrator | None = None, audit_rate: float = 0.0
    ) -> None:
        self._timetable, self._calibrator, self._audit_rate = timetable, calibrator, audit_rate
        self._scenario, self._reach = timetable.scenario, LoneReach(timetable)
        self._zone = ZoneInfo(self._scenario.timezone or "UTC")
        self._tapes: dict[str, tuple[Tape, list[slice]]] = {}

    def of(self, case_id: str, time: float, read: Callable[[Column], Any]) -> Arrival | None:
        """None where a formula has no value for the case. `Stream.of` then says why.

        `read` gives a cell in the form that `operation.py` describes for one case.
        """
        tape, parts = self._tape_for(read)
        values = tape.on_case([read(column) for column in tape.columns])
        figures, gains, handling, rules, needed, *routes = map(values.__getitem__, parts)
        if math.isnan(sum(needed)):
            return None
        score, probability, wait, gain, minutes, loss, blocks, required, forbidden = figures
        scenario, local = self._scenario, datetime.datetime.fromtimestamp(time, self._zone)
        due, audit, bundle = time + whole_seconds(wait), scenario.audit, scenario.bundle
        reachable, room, opens, closes = self._reach.of(time, due, handling)
        juniors = self._timetable.escalates_to
        case = Arrival(
            time=float(time),
            id=case_id,
            due=due,
            day=day_number(local.date()),
            hour=24 * local.weekday() + local.hour,
            score=float(score),
            risk=0.0 - score if scenario.lower_is_riskier else float(score),
            probability=probability,
            gain=gain,
            minutes=minutes,
            loss=loss,
            gains=tuple(gains),
            handling=tuple(handling),
            skills=sum(1 << kind for kind, own in enumerate(handling) if own < math.inf),
            reachable=reachable,
            room=room,
            opens=opens,
            closes=closes,
            required=bool(required),
            forbidden=bool(forbidden),
            blocks=bool(blocks),
            drawn=False,
            rules=positions_of(rules),
            bundle=read(Column(bundle.by, "key")) if bundle else "",
            position=0,
            escalations=dict(zip(juniors, map(Escalation._make, routes), strict=True)),
        )
        is_drawn = audit and case.auditable and lots([case_id], audit.seed)[0] < self._audit_rate
        return case._replace(drawn=True) if is_drawn else case

    def _tape_for(self, read: Callable[[Column], Any]) -> tuple[Tape, list[slice]]:
        """One that works out no curve but that of the case's own segment."""
        calibrator, segment = self._calibrator, ""
        if calibrator and calibrator.by and calibrator.segments:
            named = read(Column(calibrator.by, "text"))
            segment = named if named in calibrator.segments else ""
        if segment not in self._tapes:
            self._tapes[segment] = _recorded(Recorder(self._timetable, calibrator, segment))
        return self._tapes[segment]


def _recorded(recorder: Recorder) -> tuple[Tape, list[slice]]:
    """With where each group of values lies among the tape's results."""
    scenario, terms, worth = recorder.scenario, recorder.terms, recorder.worth
    figures = [
        *(recorder.score, terms.probability, minutes_allowed(recorder.scope)),
        *(worth.gain, worth.minutes, worth.loss, worth.blocks),
        recorder.covered(requiring_rules(scenario)),
        recorder.covered(forbidding_rules(scenario)),
    ]
    rules = [recorder.covered([rule]) for rule in counted_rules(scenario)]
    needed = [recorder.score, *recorder.needed]
    groups = figures, worth.gains, worth.handling, rules, needed, *worth.escalations
    ends = pairwise(accumulate(map(len, groups), initial=0))
    tape = Tape([Term(value).program for group in groups for value in group])
    return tape, [slice(*pair) for pair in ends]
