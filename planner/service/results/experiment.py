"""What the latest experiment's stored days show."""

from itertools import compress

import numpy as np
import pandas as pd

from planner.core.randomisation import Rota
from planner.core.timetable import as_date
from planner.policies.choice import chosen_policy
from planner.policies.withholding import draw_keys
from planner.replay.experiment.findings import ExperimentFindings, Observed
from planner.replay.log import Action
from planner.service.reading import Reader
from planner.service.results.ledger import Ledger
from planner.service.results.replays import replayed
from planner.solver.model import Settings


def findings(ledger: Ledger) -> ExperimentFindings | None:
    """A day counts once it is over, if the experiment was in force from its start to its end."""
    scenarios = {day: ledger.scenario_on(day) for day in ledger.days}
    tested = [each for each in scenarios.values() if each.experiment]
    if not tested or (design := (scenario := tested[-1]).experiment) is None:
        return None
    within = [
        d for d, of in scenarios.items() if of.experiment == design and design.covers(as_date(d))
    ]
    whole = [
        d for d in within if d < ledger.today and ledger.scenario_on(d - 1).experiment == design
    ]
    is_over = design.days is None or not design.covers(as_date(ledger.today))
    entered = (ledger.numbers("entered", 0.0) > 0) & np.isin(ledger.ended, within)
    held_out = entered & np.array([case.is_held_out for case in ledger.cases])
    # A day's held-out cases are marked as it ends, so its reviews must wait for them.
    entered &= (ledger.ended < ledger.today) | (scenario.deadline is not None)
    in_the_draw = list(compress(ledger.cases, entered))
    observed = Observed(
        ledger.log,
        ledger.labels,
        ledger.label_classes,
        ledger.stops,
        held_out,
        entered,
        pd.Index(draw_keys(Reader(scenario).cases(in_the_draw), scenario)),
    )
    rota = Rota.of(design, scenario)
    slots = {date: slot for date in map(as_date, whole) if (slot := rota.slot(date))}

    def replay(arm: str) -> Action:
        return replayed(chosen_policy(arm, scenario, Settings()), ledger, whole, same_work=False)

    return ExperimentFindings.of(design, observed, slots, replay, days=len(within), is_over=is_over)
