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


TIMED = HISTORY.assign(date=HISTORY["date"] + [f" {row % 24:02}:15" for row in HISTORY.index])
BY_CLOCK = SCENARIO | {
    "deadline": {"minutes": 120},
    "analysts": [{"name": ANALYST, "shift": "08:00-16:00", "daily_cost": 50}],
}
NAMES = [f"Maria-Fernanda de los Santos Oyelaran {number}" for number in range(30)]
ROLES = [{"name": name, "minutes": 10, "daily_cost": 50} for name in NAMES]


def _plan():
    return planner.plan(TODAY.drop(columns="label"), SCENARIO)


def _saved(folder):
    _plan().save(folder, report=False)
    return folder


def _changes(folder):
    for day, fee in zip(DAYS[-2:], (10, 500), strict=True):
        changed = {"assumptions.fee": fee, "analysts": ROLES[: 2 + fee // 100]}
        cases = HISTORY[HISTORY["date"] == day].drop(columns="label")
        planner.plan(cases, SCENARIO, overrides=changed).save(folder / day, report=False)
    return planner.changes([folder / day for day in DAYS[-2:]])


def compared():
    """The plans of the last four scenarios are too large for the first four."""
    scenarios = [
        SCENARIO
        | {"name": f"pessimistic_chargeback_costs_{number}", "analysts": ROLES[: 2 + number // 4]}
        for number in range(8)
    ]
    scenarios[0] |= {"name": MARKUP}
    scenarios[1] |= {"name": "007", "costs": {"miss": 100_000}}
    return planner.compare(TODAY, scenarios)


def _sensitivity(_):
    vary = {"assumptions.fee": (0, 2000, 8), "assumptions.work": (10, 90, 7)}
    return planner.sensitivity(HISTORY, SCENARIO | {"probability": None}, vary=vary)


# Each takes an empty folder, and comes with the charts that its report must have.
COMMANDS = {
    "plan": (
        lambda _: planner.plan(TODAY, SCENARIO | {"analysts": ROLES}),
        {"landscape", "savings", "load"},
    ),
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
    "feasibility": (
        lambda _: planner.feasibility(TIMED, BY_CLOCK, threshold=0.4),
        {"load", "expiries_by_hour"},
    ),
    "staffing": (
        lambda _: planner.staffing(TODAY, SCENARIO | {"analysts": ROLES[:10]}),
        {"expected_saving"},
    ),
    "rule": (lambda _: planner.rule(TIMED, BY_CLOCK), set()),
    "experiment": (lambda _: planner.experiment(HISTORY, SCENARIO), set()),
    "backtest": (
        lambda _: planner.backtest(TIMED, BY_CLOCK, by=GROUP),
        {"cumulative_saving", "differences", "price_by_hour"},
    ),
    "calibrate": (lambda _: planner.calibrate(HISTORY, SCENARIO), {"reliability"}),
    "results": (
        lambda folder: planner.results(_saved(folder), outcomes=TODAY[[ID, "label"]]),
        {"cumulative", "differences"},
    ),
    "changes": (_changes, set()),
    "compare": (lambda _: compared(), {"regret"}),
    "sensitivity": (
        _sensitivity,
        {"tornado", "threshold_heat_map", "threshold_surface", "cost_heat_map", "cost_surface"},
    ),
}
