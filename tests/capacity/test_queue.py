"""The capacity check keeps its own queue of alerts. It must expire them as plans do."""

import numpy as np
import pandas as pd

import planner
from tests.histories import STATED

DAYS = pd.date_range("2026-03-01", periods=14).strftime("%Y-%m-%d")


def fortnight(seed):
    """A quiet case keeps every date in the file. Alerts arrive from Monday to the next Monday."""
    rng = np.random.default_rng(seed)
    dates = [*DAYS, *rng.choice(DAYS[1:9], 11)]
    score = np.where(np.arange(len(dates)) < len(DAYS), 0.01, 0.9)
    cases = pd.DataFrame({"date": dates, "score": score, "amount": 100, "label": 1})
    return cases.assign(case_id=cases.index, patience=rng.integers(0, 4, len(cases)))


def test_as_many_alerts_expire_as_when_each_day_is_planned_with_every_alert_required():
    scenario = STATED | {
        "capacity": {"cases": dict.fromkeys(["mon", "tue", "thu", "fri"], 2)},
        "backlog": {"days": "patience"},
        "rules": [{"where": "score > 0.5", "review": "all"}],
    }
    expired, overflow = [], []
    for cases in map(fortnight, range(4)):
        expired.append(planner.feasibility(cases, scenario, threshold=0.5).days.expired.sum())
        policies = planner.backtest(cases, scenario, start=DAYS[1]).summary["policies"]
        overflow.append(policies["optimal"]["overflow"])
    assert expired == overflow
    assert any(expired)
