"""The backtest, day by day and case by case."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from planner.commands.backtest.acts import Acts, Workday
from planner.commands.backtest.pairing import Pairing
from planner.core.roster import roster_on
from planner.core.scenario import Scenario


def daily(pairing: Pairing, workdays: Mapping[str, Sequence[Workday]]) -> pd.DataFrame:
    """A row for each policy and test day."""
    rows = []
    for policy, days in workdays.items():
        so_far = 0.0
        for arrivals, day in zip(pairing.holdout.test_days, days, strict=True):
            figures = pairing.record(day.acts).summary()
            so_far += figures["realised_saving"]
            rows.append(
                {"policy": policy, "date": arrivals.date, "cases": len(arrivals.cases)}
                | figures
                | {"overflow": day.overflow, "left_open": len(day.carried)}
                | {"cumulative_saving": so_far}
            )
    return pd.DataFrame(rows).astype({"date": "datetime64[s]"})


def decisions(pairing: Pairing, scenario: Scenario, acts: Mapping[str, Acts]) -> pd.DataFrame:
    """Every policy's reviews and blocks, without their labels. Other cases were passed."""
    days, every = pairing.holdout.days, Acts.joined(acts.values())
    dates = np.array([day.date for day in days], dtype="datetime64[s]")
    # A block's analyst is -1, which picks the blank at the end.
    analysts = pd.Index([*roster_on(days[-1].date, scenario).names, ""])
    table = pd.DataFrame(
        {
            "policy": pd.Index(acts).repeat([len(made.case) for made in acts.values()]),
            "date": dates[every.day],
            "action": pd.Index(["block", "review"])[every.is_review.astype(np.intp)],
            "analyst": analysts[every.analyst],
            "probability": every.probability,
            "saving_if_positive": every.if_positive,
            "saving_if_negative": every.if_negative,
        }
    )
    cases = pairing.cases
    table.insert(2, cases.id_column, cases.ids[every.case], allow_duplicates=True)
    return table
