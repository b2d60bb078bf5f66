"""Every command on one small history, with markup in its ids, its columns and its names."""

import numpy as np
import pandas as pd

import planner
from tests.report.gallery import MARKUP

ID, GROUP, ANALYST = f"id {MARKUP}", f"group {MARKUP}", f"ana {MARKUP}"
DAYS = [f"2027-01-{day:02}" for day in range(4, 10)]
SCENARIO = {
    "name": MARKUP,
    "currency": "USD",
    "columns": {"id": ID},
    "probability": "score",
    "assumptions": {"fee": {"value": 10, "range": [0, 200], "source": MARKUP}, "work": 20},
    "costs": {"miss": "amount + fee", "review": "work", "false_alarm": 3},
    "handling_minutes": 10,
    "analysts": [{"name": ANALYST, "count": 2, "minutes": 40, "daily_cost": 50}],
    "rules": [{"name": MARKUP, "where": "amount > 490", "review": "all"}],
}


def _history(size=180):
    rng = np.random.default_rng(0)
    score = rng.beta(1, 2, size).round(2)
    return pd.DataFrame(
        {
            ID: [f"{number} {MARKUP}" for number in range(size)],
            "date": np.repeat(DAYS, size // len(DAYS)),
            "score": score,
            "label": (rng.random(size) < score).astype(int),
            "amount": rng.integers(1, 500, size),
            GROUP: rng.choice([MARKUP, "007"], size),
        }
    )


HISTORY = _history()
TODAY = HISTORY[HISTORY["date"] == DAYS[-1]]


def _plan():
    return planner.plan(TODAY.drop(columns="label"), SCENARIO)


def _saved(folder):
    _plan().save(folder, report=False)
    return folder


def _sensitivity(_):
    vary = {"assumptions.fee": (0, 200, 2), "assumptions.work": (10, 90, 2)}
    return planner.sensitivity(HISTORY, SCENARIO | {"probability": None}, vary=vary)


# Each takes an empty folder, and comes with the charts that its report must have.
COMMANDS = {
    "plan": (lambda _: _plan(), {"landscape", "savings", "load"}),
    "replan": (
        lambda folder: planner.replan(_saved(folder), absent=[f"{ANALYST}-2"]),
        {"landscape", "savings", "load"},
    ),
    "check": (lambda _: planner.check(_plan().queue[1:], SCENARIO, cases=TODAY), set()),
    "explain": (lambda folder: planner.explain(_saved(folder), TODAY[ID].iloc[0]), set()),
    "init": (lambda _: planner.init(HISTORY.rename(columns={ID: "case_id"})), set()),
    "thresholds": (
        lambda _: planner.thresholds(HISTORY, SCENARIO),
        {"error_rates", "cost", "f_scores", "roc", "precision_recall", "confusion", "outcomes"}
        | {"cost_by_kind"},
    ),
    "feasibility": (lambda _: planner.feasibility(HISTORY, SCENARIO, threshold=0.4), {"load"}),
    "staffing": (lambda _: planner.staffing(TODAY, SCENARIO), {"expected_saving"}),
    "backtest": (
        lambda _: planner.backtest(HISTORY, SCENARIO, by=GROUP),
        {"cumulative_saving", "differences"},
    ),
    "calibrate": (lambda _: planner.calibrate(HISTORY, SCENARIO), {"reliability"}),
    "results": (
        lambda folder: planner.results(_saved(folder), outcomes=TODAY[[ID, "label"]]),
        {"cumulative", "differences"},
    ),
    "compare": (
        lambda _: planner.compare(
            TODAY, [SCENARIO, SCENARIO | {"name": "007", "costs": {"miss": 100}}]
        ),
        {"regret"},
    ),
    "sensitivity": (
        _sensitivity,
        {"tornado", "threshold_heat_map", "threshold_surface", "cost_heat_map", "cost_surface"},
    ),
}
