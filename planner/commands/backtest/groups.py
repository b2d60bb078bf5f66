"""How each policy treats each group of cases."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import pandas as pd

from planner.commands.backtest.acts import Acts
from planner.commands.backtest.pairing import Pairing
from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Column
from planner.replay.intervals import weighted_share


def group_rates(pairing: Pairing, by: Column, acts: Mapping[str, Acts]) -> pd.DataFrame:
    """A row for each policy and group. An error is a negative acted on, or a positive passed."""
    tested = pairing.holdout.test_cases
    keys = cast(pd.Categorical, pairing.cases.columns[by])[tested].remove_unused_categories()
    group: Ints = keys.codes.astype(np.intp)
    positive, weight, unknown = pairing.outcomes.at(tested)

    def count(cases: Bools) -> Ints:
        return np.bincount(group, cases).astype(np.intp)

    def rate(name: str, happened: Bools, among: Floats) -> dict[str, Floats]:
        share, low, high = weighted_share(group, happened, among)
        return {name: share, f"{name}_low": low, f"{name}_high": high}

    positives, negatives = weight * positive, weight * (1 - positive)
    counts = {
        "group": keys.categories,
        "cases": np.bincount(group),
        "positives": count(positives > 0),
        "negatives": count(negatives > 0),
        "unknown": count(unknown),
    }
    frames = []
    for policy, made in acts.items():
        acted = np.isin(tested, made.case)
        reviewed = np.isin(tested, made.case[made.is_review])
        columns = {
            "reviews": count(reviewed),
            "blocks": count(acted & ~reviewed),
            "false_positives": count(acted & (negatives > 0)),
            "false_negatives": count(~acted & (positives > 0)),
            **rate("review_rate", reviewed, np.ones(len(tested))),
            **rate("false_positive_rate", acted, negatives),
            **rate("false_negative_rate", ~acted, positives),
        }
        frames.append(pd.DataFrame({"policy": policy, **counts, **columns}))
    return pd.concat(frames, ignore_index=True)
