"""Many analysts with skills of their own, against arithmetic and the test of each alert."""

import numpy as np
import pandas as pd
import pytest

import planner
from planner.capacity import bands
from planner.capacity.workload import Workload
from planner.commands.staffing import period

LANGUAGES = 30


def by_language(alerts):
    """Three people speak each language and no other, and each does ten cases a day."""
    language = np.repeat(np.arange(LANGUAGES), alerts)
    cases = pd.DataFrame({"case_id": range(len(language)), "score": 1.0, "lang": language})
    analysts = [
        {"name": f"a{n}", "cases": 10, "handles": f"lang == {n % LANGUAGES}"}
        for n in range(3 * LANGUAGES)
    ]
    return cases, {"analysts": analysts}


@pytest.mark.parametrize("most", [30, 200])
def test_each_language_gets_the_people_that_its_alerts_need(most, monkeypatch):
    trials, fits = [], Workload.fits
    monkeypatch.setattr(Workload, "fits", lambda *given: trials.append(1) or fits(*given))
    monkeypatch.setattr("planner.commands.feasibility.team._PAIRS_TO_TRY", 0)
    alerts = np.random.default_rng(most).integers(1, most + 1, LANGUAGES)
    result = planner.feasibility(*by_language(alerts), threshold=1)
    needed = np.ceil(alerts / 10).clip(min=0 if most == 30 else 3)
    team = np.reshape(list(result.team_needed.values()), (3, LANGUAGES))
    assert result.feasible is (most == 30)
    assert team.sum(axis=0).tolist() == needed.tolist()
    assert result.highest_load == pytest.approx(alerts.max() / 30)
    assert len(trials) < LANGUAGES
    assert not result.team_proven


@pytest.mark.slow
@pytest.mark.parametrize("volume", [None, "90%"])
@pytest.mark.parametrize("limit", [{}, {"cases": 45}])
def test_bands_give_the_verdicts_of_their_alerts(volume, limit, monkeypatch):
    rng = np.random.default_rng(0)
    days = np.repeat(pd.date_range("2027-03-01", periods=5), [700, 1000, 1200, 1500, 2400])
    cases = pd.DataFrame({"date": days, "score": 1.0, "lang": rng.integers(12, size=len(days))})
    cases["effort"] = rng.uniform(2, 12, len(days))
    analysts = [
        {"name": f"a{n}", "minutes": 200 + 5 * n, "speed": 1 + n % 4 / 10, **limit}
        | {"handles": f"lang in [{n % 12}, {(n + 1 + n // 12) % 12}]"}
        for n in range(30)
    ]

    def overloaded(fewest_pairs):
        monkeypatch.setattr(bands, "_FEWEST_PAIRS", fewest_pairs)
        scenario = {"handling_minutes": "effort", "analysts": analysts}
        result = planner.feasibility(cases, scenario, threshold=1, volume=volume, fit=0.2)
        return result.days["overloaded"].tolist()

    banded = overloaded(0)
    assert set(banded) == {False, True}
    assert banded == overloaded(np.inf)


def test_staffing_plans_for_the_dearest_roles_and_says_that_it_left_others(monkeypatch):
    monkeypatch.setattr(period, "_PAIRS_TO_PLAN", 0)
    # Only language 7 has more cases than its three speakers can do.
    cases, scenario = by_language([45 if language == 7 else 5 for language in range(LANGUAGES)])
    result = planner.staffing(cases, scenario | {"probability": 0.5, "costs": {"miss": 100}})
    assert {margin.role for margin in result.margins} < {"a7", "a37", "a67"}
    assert [margin.worth for margin in result.margins] == pytest.approx([500, 500])
    assert len(result.teams) == 5
    assert any("Of 90 roles, only 2" in warning for warning in result.warnings)


@pytest.mark.parametrize("is_dealt", [True, False])
def test_a_lowest_threshold_that_is_not_proven_is_said_to_be(is_dealt, monkeypatch):
    # Each person has time for two reviews of 40 minutes and two of 10.
    monkeypatch.setattr("planner.capacity.packing._MOST_PAIRS_TO_DEAL", np.inf if is_dealt else 0)
    monkeypatch.setattr("planner.capacity.packing._MOST_PAIRS_TO_SEARCH", 0)
    cases = pd.DataFrame({"score": np.linspace(1, 0.1, 120), "effort": [40, 10] * 60})
    analysts = [{"name": f"a{n}", "minutes": 100, "cases": 4} for n in range(30)]
    scenario = {"handling_minutes": "effort", "analysts": analysts}
    result = planner.feasibility(cases, scenario, threshold=0.9)
    assert ((cases["score"] >= result.lowest_feasible_threshold).sum() == 120) == is_dealt
    assert any("may fit too" in note for note in result.notes) != is_dealt
