"""Simulated labelled histories, whose true probabilities are known."""

import numpy as np
import pandas as pd

from planner.files.case_file import load_history

MONEY = {"costs": {"miss": "amount", "review": 5}, "capacity": {"cases": 5}}
STATED = MONEY | {"probability": "score"}


def simulated(days=8, per_day=60, seed=0):
    """The score is the true probability, and amounts are heavy-tailed."""
    rng = np.random.default_rng(seed)
    size = days * per_day
    score = rng.beta(0.6, 2.5, size)
    return pd.DataFrame(
        {
            "case_id": [f"c{number:06}" for number in rng.permutation(size)],
            "date": pd.date_range("2026-03-02", periods=days).strftime("%Y-%m-%d").repeat(per_day),
            "score": score,
            "amount": rng.lognormal(3.5, 1.3, size).round(2),
            "region": rng.choice(["north", "south"], size),
            "label": 1.0 * (rng.random(size) < score),
        }
    )


def table(rows, columns="case_id date score amount label"):
    """A history from rows written out, where a date is a day of March 2026."""
    frame = pd.DataFrame(rows, columns=columns.split())
    return frame.assign(date=[f"2026-03-{day:02}" for day in frame.date])


def loaded(frame):
    return load_history(frame).data
