"""A large team is checked as a few pools. The same team, person by person, must agree."""

import numpy as np
import pandas as pd
import pytest

import planner
from planner.capacity import pools


@pytest.mark.parametrize("volume", [None, "90%"])
def test_pools_give_the_loads_and_verdicts_of_their_people(volume, monkeypatch):
    rng = np.random.default_rng(0)
    days = np.repeat(["2027-03-01", "2027-03-02", "2027-03-03"], [40, 230, 400])
    cases = pd.DataFrame({"date": days, "score": 1.0, "kind": rng.integers(3, size=len(days))})
    cases["effort"] = rng.uniform(2, 12, len(days))
    analysts = [
        {"name": f"a{n}", "minutes": 40 + n, "speed": 1 + n % 4 / 10, "handles": f"kind != {n % 3}"}
        for n in range(30)
    ]
    scenario = {"handling_minutes": "effort", "analysts": analysts}

    def days_checked():
        return planner.feasibility(cases, scenario, threshold=1, volume=volume, fit=0.5).days

    pooled = days_checked()
    monkeypatch.setattr(pools, "_SMALL_TEAM", 100)
    assert pooled["overloaded"].tolist() == [False, False, True]
    assert pooled["load"].tolist() == pytest.approx(days_checked()["load"].tolist())


@pytest.mark.parametrize(("alerts", "feasible"), [(330, True), (331, False)])
def test_a_pool_cannot_use_the_scraps_of_its_members_days(alerts, feasible):
    cases = pd.DataFrame({"score": np.ones(alerts)})
    scenario = {"handling_minutes": 10, "analysts": [{"name": "a", "count": 30, "minutes": 119}]}
    assert planner.feasibility(cases, scenario, threshold=1).feasible is feasible
