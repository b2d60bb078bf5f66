"""What another policy would have done with the stored cases, day by day."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, groupby

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.limit import TOLERANCE
from planner.core.problem import Done, Problem
from planner.core.roster import roster_on
from planner.core.timetable import Timetable, as_date
from planner.live.policy import LiveThreshold
from planner.live.stream import Stream
from planner.policies.choice import Chosen
from planner.policies.policy import Policy
from planner.policies.simple import Threshold, thresholds_in_use
from planner.replay.clock import Attempts, work
from planner.replay.day import probability_of
from planner.replay.log import Action, Decided, Events, Expired, Finished, Held, Log
from planner.replay.replay import Epoch, Replay
from planner.replay.same_work import SameWork, morning_queue
from planner.service.reading import Reader
from planner.service.results.ledger import Ledger, midnights


def thresholds_replayed(ledger: Ledger) -> dict[str, Log]:
    """The log of each threshold in use, with no more work each day than the team did."""
    scenario, logs = ledger.scenario_on(ledger.today), {}
    latest = list(compress(ledger.cases, ledger.received == ledger.received.max()))
    for name, at in thresholds_in_use(scenario, Reader(scenario).cases(latest).score).items():
        by_day = [day for day in ledger.days if ledger.scenario_on(day).deadline is None]
        parts = [replayed(Chosen(name, Threshold(at)), ledger, by_day, same_work=True)]
        batches: list[Events] = []
        for actions, lost in _by_clock(at, ledger):
            parts.append(actions)
            batches += lost, Expired(lost.case, lost.due, np.ones(len(lost), dtype=bool))
        made = Action.joined(parts)
        batches += Decided(**vars(made)), Finished(**vars(made.where(made.is_review)))
        logs[name] = replace(ledger.log, policy=name, batches=tuple(batches))
    return logs


def replayed(chosen: Chosen, ledger: Ledger, days: Sequence[int], *, same_work: bool) -> Action:
    """Each day is planned whole, under the scenario that it ended with."""
    steps = list(_decisions(chosen, ledger, days, same_work))
    cases, on = (np.array([step[at] for step in steps], dtype=np.intp) for at in (0, 1))
    return ledger.valued(cases, [name for *_, name in steps], on)


def _by_clock(threshold: float, ledger: Ledger) -> Iterator[tuple[Action, Held]]:
    """Its actions and its expiries, for each run of days under one scenario with a deadline."""
    for scenario, days in groupby(ledger.days, key=ledger.scenario_on):
        own = np.flatnonzero(np.isin(ledger.received, list(days)))
        if scenario.deadline is None or not len(own):
            continue
        cases = Reader(scenario).cases([ledger.cases[at] for at in own.tolist()])
        probability = probability_of(cases, scenario, ledger.calibration(scenario))
        stream = Stream.of(cases, Timetable(scenario), probability)
        worked, case = work(stream, LiveThreshold(cases.as_risk(threshold))), own[stream.case]
        made = worked.reviews.where(_within_the_work(worked.reviews, case, ledger))
        # A review that is left undone costs an expiry only where it cost the team one.
        lost = worked.held & (ledger.state[case] == "expired")
        lost |= worked.expired & np.isin(ledger.state[case], ["open", "in_review"], invert=True)
        lost[made.arrival] = False
        blocked = np.flatnonzero(stream.blocks & (~worked.held | lost))
        names = [stream.timetable.names[analyst] for analyst in made.analyst.tolist()]
        acted_on = case[np.append(made.arrival, blocked)]
        actions = ledger.valued(acted_on, [*names, *[None] * len(blocked)], ledger.ended[acted_on])
        yield actions, ledger.held_in_vain(case[lost])


def _within_the_work(reviews: Attempts, case: Ints, ledger: Ledger) -> Bools:
    """Up to the team's minutes on each day's cases: its own reviews first, then the earliest."""
    is_done, reviewed = ledger.state == "done", case[reviews.arrival]
    given, kept = ledger.numbers("minutes", 0.0) * is_done, np.zeros(len(reviewed), dtype=bool)
    order = np.lexsort((reviews.start, ~is_done[reviewed]))
    for day in np.unique(ledger.received[reviewed]).tolist():
        own = order[ledger.received[reviewed[order]] == day]
        most = given[ledger.received == day].sum() * (1 + TOLERANCE)
        kept[own] = reviews.minutes[own].cumsum() <= most
    return kept


def _decisions(
    chosen: Chosen, ledger: Ledger, days: Sequence[int], same_work: bool
) -> Iterator[tuple[int, int, str | None]]:
    """Each case that it acts on, with the day, and the analyst or None for a block."""
    came_in_time = np.array([case.reason != "too_old" for case in ledger.cases])
    scenarios = {day: ledger.scenario_on(day) for day in days}
    # A scenario that needs other columns cannot value the cases that were read without them.
    for _, group in groupby(days, key=lambda day: set(scenarios[day].needs())):
        alike, epochs = list(group), []
        own = np.flatnonzero(np.isin(ledger.received, alike) & came_in_time)
        reader = Reader(scenarios[alike[-1]], chosen.columns)
        for day in alike:
            arrivals, scenario = np.flatnonzero(ledger.received[own] == day), scenarios[day]
            time = midnights(np.array([day]))[0]
            epoch = Epoch(time, arrivals, scenario, ledger.calibration(scenario))
            epochs.append(_held(epoch, day, chosen.policy, ledger) if same_work else epoch)
        replay = Replay(reader.cases([ledger.cases[at] for at in own.tolist()]), epochs)
        for steps in replay.steps({chosen.name: chosen.policy}, range(len(epochs))):
            time, cases, made, *_ = steps[chosen.name]
            day, names = int(time.astype("datetime64[D]").astype(int)), made.problem.analysts
            for at in np.flatnonzero(made.plan.is_acted_on).tolist():
                analyst = made.plan.analyst_of[at]
                yield own[cases[at]], day, None if analyst == NOBODY else names[analyst]


def _held(epoch: Epoch, day: int, policy: Policy, ledger: Ledger) -> Epoch:
    """The reviews that it leaves undone carry over, as the team's do."""
    scenario, ended_then = epoch.scenario, (ledger.state == "done") & (ledger.ended == day)
    done = [ledger.cases[at] for at in np.flatnonzero(ended_then).tolist()]
    reviews = [(case.id, case.analyst or "", case.minutes) for case in done]
    reviews += [("", step.analyst, step.minutes) for case in done for step in case.escalations]
    roster = roster_on(as_date(day), scenario)
    # The work of someone who has left the roster goes to the first on it.
    analysts: Ints = np.maximum(roster.positions(name for _, name, _ in reviews), 0)
    made = Done(np.arange(len(reviews)), analysts, np.array([r[2] for r in reviews], dtype=float))
    ids = pd.Index([case_id for case_id, *_ in reviews], dtype="str")
    same = SameWork(policy, ids, made, short=set(range(len(roster.shifts))))
    return replace(epoch, adjust=same.held, queue=partial(_queue, policy))


def _queue(policy: Policy, held: Problem) -> Bools:
    return morning_queue(policy, Problem.of(held.cases, held.scenario, held.probability, held.day))
