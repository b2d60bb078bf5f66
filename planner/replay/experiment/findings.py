"""From what an experiment's cases came to, to its findings and what to adopt."""

import datetime
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.classes import NO_CLASS
from planner.core.randomisation import ScheduledDay
from planner.core.scenario.experiment import Experiment
from planner.core.summary import IF_SET
from planner.replay.experiment.arms import ArmComparison, Blocks, Difference
from planner.replay.experiment.effectiveness import Effectiveness, HoldoutTrial
from planner.replay.log import Action, Arrived, Assessed, Log
from planner.replay.scoring import Stops

_WIDEST_TO_ADOPT = 0.7
"""A wider interval leaves open both that reviews stop little and that they stop nearly all."""


@dataclass(frozen=True)
class Observed:
    """The work of an experiment, and what came of it. Each array is over the log's cases."""

    log: Log
    label: Floats
    """NaN where there is none."""
    classes: Ints
    stops: Stops
    held_out: Bools
    entered: Bools
    """It could have been held out."""
    draw_keys: pd.Index
    """For each case that entered. Those with the same key were drawn together."""

    def difference(
        self, slots: Mapping[datetime.date, ScheduledDay], replays: Sequence[Action], is_over: bool
    ) -> Difference:
        arrived = self.log.events(Arrived)
        arrival = np.zeros(len(self.label), "datetime64[s]")
        arrival[arrived.case] = arrived.time
        held_out = np.flatnonzero(self.held_out)
        comparison = ArmComparison(
            Blocks.of(slots), replays, self.label, arrival, held_out, self.classes
        )
        work = self.log.whole_queues
        return comparison.difference(work, list(slots.values()), self.stops, is_over=is_over)

    def effectiveness(self, of_class: int | None = None) -> Effectiveness:
        """A case that lost nothing needs no class, so a review may hide which one it was."""
        assessed, loss = self.log.events(Assessed), self.stops.loss
        by_class = assessed.by_class
        share, extra = np.ones(len(assessed)), by_class["miss"].max(axis=1, initial=0)
        if of_class is not None and by_class.size:
            share, extra = by_class["share"][:, of_class], by_class["miss"][:, of_class]
        if of_class is not None:
            is_unnamed = self.classes == NO_CLASS
            loss = np.where(is_unnamed & (loss > 0), np.nan, loss)
            loss = np.where(is_unnamed | (self.classes == of_class), loss, 0.0)
        forecast = np.zeros((2, len(loss)))
        forecast[:, assessed.case] = assessed.probability * share, assessed.miss + extra
        columns = (each[self.entered] for each in (loss, *forecast, self.stops.reach))
        units = pd.factorize(self.draw_keys)[0]
        return HoldoutTrial(self.held_out[self.entered], units, *columns).effectiveness()


@dataclass(frozen=True)
class ExperimentFindings:
    """Reviews that nobody reported on count as made here."""

    arms: Sequence[str] | None
    days: int
    """The runs that fall within the experiment."""
    is_over: bool
    """Whether its last day has come. One with no `days` is over whenever it is reported on."""
    difference: Difference | None
    """None without arms."""
    effectiveness: Effectiveness | None
    """None without a holdout. With `classes`, that of all together, weighted by their losses."""
    classes: Mapping[str, Effectiveness] | None = field(metadata=IF_SET)
    """With `classes` and a holdout, the effectiveness of each."""
    adopt: str | None
    """The scenario line that takes up each effectiveness whose interval is at most 0.7 wide."""
    better_arm: str | None
    """The policy to go on with, where the difference has a verdict."""

    @classmethod
    def of(
        cls,
        design: Experiment,
        observed: Observed,
        slots: Mapping[datetime.date, ScheduledDay],
        replay: Callable[[str], Action],
        *,
        days: int,
        is_over: bool,
    ) -> Self:
        """`replay` gives what an arm would have done, had it been followed on every day."""
        difference = effectiveness = classes = adopt = better = None
        if design.arms:
            difference = observed.difference(slots, list(map(replay, design.arms)), is_over)
            if difference.verdict != "not_proven":
                better = design.arms[difference.verdict == "worse"]
        if design.holdout:
            effectiveness, names = observed.effectiveness(), observed.log.classes
            classes = {name: observed.effectiveness(at) for at, name in enumerate(names)} or None
            adopt = _of_classes(classes) if classes else _setting("costs", effectiveness)
        return cls(design.arms, days, is_over, difference, effectiveness, classes, adopt, better)


def _setting(key: str, measured: Effectiveness) -> str | None:
    if measured.estimate is None or measured.high - measured.low > _WIDEST_TO_ADOPT:
        return None
    return f"{key}: {{effectiveness: {measured.estimate:.2f}}}"


def _of_classes(classes: Mapping[str, Effectiveness]) -> str | None:
    """A name is quoted, since YAML would misread some."""
    settings = (_setting(json.dumps(name, ensure_ascii=False), of) for name, of in classes.items())
    known = ", ".join(filter(None, settings))
    return f"classes: {{{known}}}" if known else None
