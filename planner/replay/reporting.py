"""From the log of a team's work to its statement. It needs nothing but logs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.classes import as_one_class
from planner.core.costs import Saving
from planner.replay.forecast import prediction_interval
from planner.replay.intervals import Interval, Unseen, design_effect
from planner.replay.log import (
    Action,
    Assessed,
    Decided,
    Escalated,
    Events,
    Expired,
    Labelled,
    Log,
    Passed,
    Timed,
    Times,
    Unreported,
    shown,
)
from planner.replay.scoring import Outcomes, Scored, Scorer, Stops, difference
from planner.replay.statement import (
    AnalystRow,
    AuditEstimate,
    DayRow,
    Losses,
    Savings,
    Statement,
    Versus,
    Work,
)

Kind = TypeVar("Kind", bound=Events)

_CORRELATION, _MOST_ASSUMED = 0.01, 1.25
"""A few days cannot show that cases do not come in bursts. So the cases of a day are assumed to be
at least this correlated, up to this design effect."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Reporter:
    log: Log
    days: Times
    """The start of each day that was worked, in order."""
    reports_favour_positives: bool = False
    """Whether a review was likelier to be reported if its case was positive. The done reviews are
    then no fair part of the queues, and only whole queues are compared with anything."""
    stops: Stops | None = None
    """Where any real loss is known."""

    def statement(self, baselines: Mapping[str, Log]) -> Statement:
        log, made = self.log, self.log.actions
        final, fair = self._labelled.final[made.case], self._labelled.chance[made.case] > 0
        closed = np.append(log.events(Passed).case, self._expired.case)
        is_open = log.is_open
        is_open[self._unreported.case] = False
        analysts = (self._analyst(position) for position in range(len(log.analysts)))
        return Statement(
            **vars(self._work(lambda events: np.ones(len(events), dtype=bool))),
            **vars(self._savings(made)),
            measured_saving=self._measured_saving,
            cases=len(log.ids),
            still_open=int(is_open.sum()),
            positives_missed=int((self._outcomes.label[closed] == 1).sum()),
            unreported_saving=self._scored(self._unreported).score().realised_saving,
            with_unreported=self._savings(self.log.whole_queues, whole_queues=True),
            final=self._savings(made.where(final)),
            provisional=self._savings(made.where(~final)),
            fair_sample=self._savings(made.where(fair)),
            losses=self._losses(),
            audit=self._audit(),
            versus={name: self._versus(other.actions) for name, other in baselines.items()},
            by_day=[self._day(position) for position in range(len(self.days))],
            by_analyst=sorted(
                (row for row in analysts if row.work.planned or row.work.done),
                key=lambda row: row.analyst,
            ),
        )

    @property
    def compared(self) -> Action:
        """The work that a baseline is held to, and set against."""
        return self.log.whole_queues if self.reports_favour_positives else self.log.actions

    def _day(self, position: int) -> DayRow:
        def on_it(events: Events) -> Bools:
            return self._day_of(events.time) == position

        made, date = self.log.actions, shown(self.days)[position].astype("datetime64[D]").item()
        name = date.isoformat() if date else f"day {position + 1}"
        return DayRow(name, self._work(on_it), self._savings(made.where(on_it(made))))

    def _analyst(self, position: int) -> AnalystRow:
        def theirs(events: Events) -> Bools:
            if isinstance(events, Action | Escalated | Timed):
                return np.asarray(events.analyst == position)
            return np.isin(events.case, self._decided.case[self._decided.analyst == position])

        return AnalystRow(self.log.analysts[position], self._work(theirs))

    def _work(self, chosen: Callable[[Events], Bools]) -> Work:
        def part(events: Kind) -> Kind:
            return events.where(chosen(events))

        decided, unreported = part(self._decided), part(self._unreported)
        made, timed = self._scored(part(self.log.actions)).score(), part(self.log.events(Timed))
        real_minutes = float(timed.minutes.sum())
        effort = float(timed.planned_minutes @ timed.speed)
        return Work(
            planned=int(decided.is_review.sum()),
            done=made.reviews,
            unfinished=int((self._is_unfinished & chosen(self._decided)).sum()),
            escalated=len(part(self.log.events(Escalated))),
            unreported=len(unreported),
            unknown=made.unknown + self._scored(unreported).score().unknown,
            blocked=made.blocks,
            expired=len(part(self._expired.where(self._expired.wanted))),
            positives_caught=round(made.positives_caught),
            planned_saving=float(self._scored(part(self._as_planned)).forecast.sum()),
            timed=len(timed),
            real_minutes=real_minutes,
            planned_minutes=float(timed.planned_minutes.sum()),
            speed=effort / real_minutes if effort and real_minutes else None,
        )

    def _savings(self, actions: Action, *, whole_queues: bool = False) -> Savings:
        score, known = self._scored(actions).score(), self._known(actions)
        forecast = low = high = within = None
        is_fair = whole_queues or not self.reports_favour_positives
        if is_fair and self._outcomes.sample_weight[known.case].all():
            forecast = float(self._scored(known).forecast.sum())
            stake = known.if_positive - known.if_negative
            chance, stake = as_one_class(known.probability, stake, known.by_class)
            below, above = prediction_interval(chance, stake, self._design_effect)
            low, high, slack = forecast + below, forecast + above, _ROUNDING * abs(stake).sum()
            within = bool(low - slack <= score.realised_saving <= high + slack)
        return Savings(
            known=len(known),
            realised_saving=score.realised_saving,
            forecast_saving=forecast,
            forecast_low=low,
            forecast_high=high,
            within_range=within,
            least_saving=score.least_saving,
            most_saving=score.most_saving,
        )

    def _versus(self, baseline: Action) -> Versus:
        differing = difference(self.compared, baseline)
        score = self._scored(differing).score()
        lead = Scorer(self.log.ids, self._outcomes, self._by_day).lead(self.compared, baseline)
        return Versus(
            known_difference=score.realised_saving,
            unknown_cases=int(self._outcomes.unknown[differing.case].sum()),
            low=score.least_saving,
            high=score.most_saving,
            verdict=Interval(score.least_saving, score.most_saving).verdict,
            expected=lead.interval,
            more_days=lead.more_days,
        )

    def _losses(self) -> Losses:
        cases, made, outcomes = self._assessed, self.log.actions, self._outcomes
        at_stake, saving = outcomes.lost(cases.miss, cases.by_class), self._measured_saving
        saving = self._scored(made).score().realised_saving if saving is None else saving
        return Losses(
            at_stake=float(at_stake.sum()),
            missed=float(np.delete(at_stake, made.case).sum()),
            total=float(at_stake.sum()) - saving,
            unknown_cases=int(outcomes.unknown.sum()),
            expected_on_unknown=float(outcomes.unknown @ (cases.probability * cases.miss)),
        )

    def _audit(self) -> AuditEstimate | None:
        """The Horvitz-Thompson estimate. Labels of undrawn cases only bound it."""
        cases = self._assessed.where(self._assessed.audit_chance > 0)
        if not len(cases):
            return None
        label, weight = self._outcomes.label[cases.case], 1 / cases.audit_chance
        found, unknown = weight * (cases.drawn & (label == 1)), cases.drawn & np.isnan(label)
        one_each = Saving(np.ones(len(cases)), np.zeros(len(cases)))
        seen = np.where(cases.drawn, label, np.nan)
        # The draw is random, so bursts of positives add nothing to its error.
        interval = Interval.of_total(found, Unseen.of(one_each, cases.probability, seen, weight))
        ends = [interval.low or 0.0, (interval.high or 0.0) + float(weight @ unknown)]
        low, high = np.clip(ends, (label == 1).sum(), (label != 0).sum()).tolist()
        return AuditEstimate(
            sampled=int(cases.drawn.sum()),
            unknown=int(unknown.sum()),
            positives=int(np.count_nonzero(found)),
            covered=len(cases),
            estimated_positives=float(found.sum()),
            low=low,
            high=high,
        )

    def _scored(self, actions: Action) -> Scored:
        return Scored.of(actions, self._outcomes)

    def _known(self, actions: Action) -> Action:
        return actions.where(self._outcomes.unknown[actions.case] == 0)

    def _day_of(self, times: Times) -> Ints:
        return self.days.searchsorted(times, side="right") - 1

    def _by_day(self, times: Times, values: Floats) -> Floats:
        return np.bincount(self._day_of(times), values, len(self.days)).astype(float)

    @cached_property
    def _measured_saving(self) -> float | None:
        if self.stops is None:
            return None
        made = self._scored(self.log.actions)
        surplus = self.stops.surplus(made.actions)[made.outcomes.label == 1]
        if np.isnan(surplus).all():
            return None
        return made.score().realised_saving + float(np.nansum(surplus))

    @cached_property
    def _design_effect(self) -> float:
        """How many times more the days differ from their forecasts than independent cases would."""
        queues = self.log.whole_queues
        others_a_day = max(len(queues) / len(self.days) - 1, 0)
        assumed = min(1 + _CORRELATION * others_a_day, _MOST_ASSUMED)
        if len(self.days) < 2:
            return assumed
        fair = self._scored(queues.where(self._outcomes.sample_weight[queues.case] > 0))
        surprise = fair.realised - fair.forecast
        seen = design_effect(self._by_day(fair.actions.time, surprise), float(surprise @ surprise))
        return max(seen, assumed)

    @cached_property
    def _decided(self) -> Decided:
        return self.log.events(Decided)

    @cached_property
    def _as_planned(self) -> Action:
        """The decisions, and the expiries that they foresaw by queuing a held case for nobody."""
        decided, made = self._decided, self.log.actions
        was_queued = np.isin(made.case, decided.case[decided.is_review])
        return Action.joined([decided, made.where(made.is_expiry & ~was_queued)])

    @cached_property
    def _unreported(self) -> Unreported:
        return self.log.events(Unreported)

    @cached_property
    def _expired(self) -> Expired:
        return self.log.events(Expired)

    @cached_property
    def _is_unfinished(self) -> Bools:
        """(decided,)"""
        decided, ended = self._decided, self.log.whole_queues
        ended_on = np.full(len(self.log.ids), -1)
        ended_on[ended.case] = self._day_of(ended.time)
        up, people = self.log.events(Escalated), len(self.log.analysts)

        def keys(events: Decided | Escalated) -> Ints:
            return (
                events.case * len(self.days) + self._day_of(events.time)
            ) * people + events.analyst

        left = decided.is_review & (ended_on[decided.case] != self._day_of(decided.time))
        return left & ~np.isin(keys(decided), keys(up)) if len(up) else left

    @cached_property
    def _assessed(self) -> Assessed:
        return _latest(self.log.events(Assessed), len(self.log.ids))

    @cached_property
    def _labelled(self) -> Labelled:
        events = self.log.events(Labelled)
        latest, has_one = _latest(events, len(self.log.ids)), np.zeros(len(self.log.ids), bool)
        has_one[events.case] = True
        return replace(latest, label=np.where(has_one, latest.label, np.nan))

    @cached_property
    def _outcomes(self) -> Outcomes:
        """Each label stands for its own case alone.

        An audit's labels may not take their weights here, since the draw itself chose the reviews.
        """
        label, fair = self._labelled.label, (self._labelled.chance > 0).astype(float)
        known = 1.0 * ~np.isnan(label)
        return Outcomes(
            label, known, 1 - known, fair, np.ones(len(label)), self._labelled.label_class
        )


def _latest(events: Kind, cases: int) -> Kind:
    """Each case's last event, in order of case. The columns are 0 where it has none."""
    last = np.full(cases, -1)
    np.maximum.at(last, events.case, np.arange(len(events)))
    columns = {
        name: np.concatenate([each, np.zeros((1, *each.shape[1:]), each.dtype)])[last]
        for name, each in vars(events).items()
    }
    return replace(type(events)(**columns), case=np.arange(cases))
