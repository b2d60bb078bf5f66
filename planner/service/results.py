"""The stored cases as a `Log`, and from that the statement that `results` makes of run folders."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from planner.commands.results.result import ResultsResult
from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.costs import Saving
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.times import DAY, as_times
from planner.core.timetable import Timetable, as_date
from planner.files.scenario_file import load_scenario
from planner.live.stream import Terms
from planner.replay import log as events
from planner.replay.reporting import Reporter
from planner.service.overview import VERDICTS, history
from planner.service.reading import Reader
from planner.service.records import Case, Version


def results(stored: Sequence[Case], versions: Sequence[Version], today: int) -> ResultsResult:
    """Each case counts on the day that it closed, at the costs that were in force then."""
    cases = sorted((c for c in stored if c.closed is not None), key=attrgetter("id"))
    if not cases:
        raise InputError("No case has been closed yet, so there is nothing to report.")
    versions = sorted(versions)
    moments = [case.finished or case.arrived for case in cases]
    in_force = np.searchsorted([each.time for each in versions], moments, side="right") - 1
    in_force = np.where(
        [c.finished is None for c in cases], [c.version - 1 for c in cases], in_force
    )
    steps = {step.analyst for case in cases for step in case.escalations}
    analysts = sorted(steps | {case.analyst or "" for case in cases if case.state == "done"})
    batches: list[events.Events] = []
    for version in np.unique(in_force).tolist():
        scenario, own = load_scenario(versions[version].data), np.flatnonzero(in_force == version)
        batches += _Valued([cases[at] for at in own], own, scenario).batches(analysts)
    log = events.Log("service", pd.Index([case.id for case in cases]), analysts, tuple(batches))
    reporter = Reporter(log, np.unique(log.events(events.Arrived).time))
    scenario = load_scenario(versions[-1].data)
    return ResultsResult(
        **vars(reporter.statement({})),
        scenario=scenario,
        warnings=["Only closed cases count. To set them against a threshold, run a backtest."],
        day_count=len(reporter.days),
        as_of=as_date(today),
        wages=None,
        overturned=sum(1 - VERDICTS[c.outcome] == c.label for c in cases if c.outcome in VERDICTS),
        reports_favour_positives=False,
        unmatched_outcomes=0,
        unmatched_examples=[],
        run_missing_before=[],
        experiment=None,
        log=log,
        baselines={},
        history=history(Reader(scenario), cases),
    )


class _Valued:
    """Closed cases under one scenario. `positions` has each one's in the log."""

    def __init__(self, cases: Sequence[Case], positions: Ints, scenario: Scenario) -> None:
        self._cases, self._positions, self._scenario = cases, positions, scenario
        if scenario.classes:
            raise InputError(
                "The service cannot yet value its work by class. Download the history, and run a "
                "backtest on that."
            )
        self._timetable = Timetable(scenario)
        scope = Scope(Reader(scenario).cases(cases), scenario)
        self._probability = self._numbers("probability", 0.0)
        self._closed = as_times(self._numbers("closed", 0.0) * DAY)
        terms = Terms.of(scope, self._timetable, self._probability)
        if scenario.backlog and scope.cases.dates is not None:
            age = (self._closed.astype("datetime64[D]") - scope.cases.dates).astype(int)
            kept = 1 - scope.number(scenario.backlog.decay, "backlog.decay", high=1)
            terms = replace(terms, costs=terms.costs.decayed(kept**age))
        self._terms, self._miss = terms, np.broadcast_to(terms.costs.miss, len(cases))

    def batches(self, analysts: Sequence[str]) -> Iterator[events.Events]:
        cases, terms, where = self._cases, self._terms, self._where
        state, every = np.array([case.state for case in cases]), np.arange(len(cases))
        drawn, audit = self._numbers("drawn", 0.0) > 0, self._numbers("chance", 0.0)
        chance = np.where(drawn, audit, 1.0)
        yield events.Arrived(*where(every))
        yield events.Assessed(*where(every), self._probability, self._miss, audit, drawn)
        yield events.Passed(*where(np.flatnonzero(state == "passed")))
        lost = np.flatnonzero(state == "expired")
        yield events.Expired(*where(lost), self._numbers("worthwhile", 0.0)[lost] > 0)

        blocks = state == "blocked"
        if self._scenario.deadline:
            blocks |= (state == "expired") & (terms.unreviewed > 0)
            costs = self._less_juniors(terms.expiring(lost), lost)
            case, time = where(lost)
            yield events.Held(case, time, time, chance[lost], self._probability[lost], *costs)
        blocked, done = np.flatnonzero(blocks), np.flatnonzero(state == "done")
        nobody = np.full(len(blocked), NOBODY)
        yield events.Decided(*self._action(blocked, nobody, chance, terms.costs.of_block(blocked)))

        names = [cases[at].analyst or "" for at in done.tolist()]
        saving = self._less_juniors(terms.review(self._kinds(names), done), done)
        reviews = self._action(done, pd.Index(analysts).get_indexer(names), chance, saving)
        yield from (events.Decided(*reviews), events.Finished(*reviews))
        steps = [(at, step) for at, case in enumerate(cases) for step in case.escalations]
        yield events.Escalated(
            *where(np.array([at for at, _ in steps], dtype=np.intp)),
            pd.Index(analysts).get_indexer([step.analyst for _, step in steps]),
            np.array([step.minutes for _, step in steps]),
        )
        yield self._labels(np.where(state == "done", chance, 0.0))

    def _labels(self, chance: Floats) -> events.Labelled:
        """`chance` is that of a verdict. Any other label may have come by being positive."""
        proved = self._numbers("label", np.nan)
        verdict = np.array([VERDICTS.get(case.outcome or "", np.nan) for case in self._cases])
        label = np.where(np.isnan(proved), verdict, proved)
        final = ~np.isnan(proved) | (self._scenario.labels.mature_after is None)
        known, fair = np.flatnonzero(~np.isnan(label)), chance * ~np.isnan(verdict)
        return events.Labelled(*self._where(known), label[known], fair[known], final[known])

    def _action(self, at: Ints, analysts: Ints, chance: Floats, saving: Saving) -> tuple[Any, ...]:
        minutes = self._numbers("minutes", 0.0)[at]
        terms = chance[at], self._probability[at], self._miss[at]
        payoffs = (np.broadcast_to(each, len(at)) for each in saving)
        return (*self._where(at), analysts, minutes, *terms, *payoffs)

    def _less_juniors(self, saving: Saving, at: Ints) -> Saving:
        """A case also bears the cost of each review that handed it on."""
        spent = np.zeros(len(at))
        for row, case in enumerate(at.tolist()):
            for kind in self._kinds([step.analyst for step in self._cases[case].escalations]):
                spent[row] += self._terms.team.review_cost.at(kind, case)
        return Saving(*(each - spent for each in saving))

    def _kinds(self, names: Sequence[str]) -> Ints:
        kind_of = dict(zip(self._timetable.names, self._timetable.kind_of, strict=True))
        return np.array([kind_of.get(name, 0) for name in names], dtype=np.intp)

    def _where(self, at: Ints) -> tuple[Ints, events.Times]:
        return self._positions[at], self._closed[at]

    def _numbers(self, field: str, blank: float) -> Floats:
        values = np.array(list(map(attrgetter(field), self._cases)), dtype=float)
        return np.where(np.isnan(values), blank, values)
