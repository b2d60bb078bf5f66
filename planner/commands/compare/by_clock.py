"""Under a deadline: `live` by each scenario's costs, and the regret between them."""

from dataclasses import replace

import pandas as pd

from planner.commands.compare.actions import actions_table
from planner.commands.compare.result import CompareResult, LiveComparison, ScenarioReplay
from planner.commands.figures import DayFacts, LiveTotals
from planner.core.progress import Seconds, counted, timed
from planner.core.summary import frame_by
from planner.replay.day import Day
from planner.replay.mistaken import LiveUnder, Regret, actions


def with_live(result: CompareResult, arrivals: Day) -> CompareResult:
    views = {
        name: LiveUnder(replace(arrivals, scenario=of)) for name, of in result.scenarios.items()
    }
    seconds: Seconds = {}
    with timed(seconds, "solve"):
        regrets = {
            name: {true: Regret.of(it.worked, it.going_by(believed)) for true, it in views.items()}
            for name, believed in counted(views.items(), len(views), "Replaying scenario")
        }
    plans = {
        name: ScenarioReplay(
            **vars(LiveTotals.of_replay(view.worked)), max_regret=max(regrets[name].values()).amount
        )
        for name, view in views.items()
    }
    told = {name: actions(view.worked) for name, view in views.items()}
    cases = actions_table(arrivals.cases, told, None)
    replayed = LiveComparison(
        **vars(DayFacts.of(arrivals)),
        days=len(arrivals.cases.by_day),
        cases=len(arrivals.cases),
        plans=plans,
        safest=min(plans, key=lambda name: plans[name].max_regret),
        regret_margin={a: {b: of.margin for b, of in row.items()} for a, row in regrets.items()},
        reviewed_by_all=int((cases["scenarios_reviewing"] == len(views)).sum()),
        depend_on_scenario=int(cases["depends_on_scenario"].sum()),
    )
    pairs = [(a, b, *regret) for a, row in regrets.items() for b, regret in row.items()]
    return replace(
        result,
        plans_skipped=False,
        rules_met=not any(plan.shortfall for plan in plans.values()),
        replayed=replayed,
        regrets={a: {b: of.amount for b, of in row.items()} for a, row in regrets.items()},
        plans=frame_by("scenario", plans),
        regret=pd.DataFrame(pairs, columns=["planned_under", "true_scenario", "regret", "margin"]),
        cases=cases,
        seconds=seconds,
    )
