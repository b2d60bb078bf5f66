import pytest

import planner
from planner import examples

CASES, HISTORY = examples.CARD_CASES, examples.CARD_HISTORY
POOLED = {"probability": "score", "costs": {"miss": "amount"}, "capacity": {"cases": 5}}
DEARER = POOLED | {"name": "dearer", "costs": {"miss": "2 * amount"}}


@pytest.mark.parametrize(
    ("run", "kinds"),
    [
        (lambda: planner.check(planner.plan(CASES, POOLED).queue, POOLED, cases=CASES), {"solve"}),
        (lambda: planner.staffing(CASES, POOLED), {"solve"}),
        (lambda: planner.feasibility(HISTORY, POOLED, threshold=0.999), {"scan"}),
        (lambda: planner.feasibility(HISTORY, POOLED, threshold=0.1), {"scan", "solve"}),
        (lambda: planner.compare(HISTORY, [POOLED, DEARER], date="2027-01-08"), {"scan", "solve"}),
        (lambda: planner.calibrate(HISTORY, POOLED), {"fit"}),
        (lambda: planner.backtest(HISTORY, POOLED), {"fit", "solve"}),
    ],
)
def test_a_summary_times_each_kind_of_work_that_was_done(run, kinds):
    assert set(run().summary["seconds"]) == kinds
