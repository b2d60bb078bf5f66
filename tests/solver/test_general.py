import math
import time

import highspy
import numpy as np
import pytest

from planner.core.errors import InputError
from planner.core.limit import Limit
from planner.solver import cbc
from planner.solver.cbc import cbc_distance_to_bound
from planner.solver.general import export, solve_general
from planner.solver.model import Settings
from tests.solver.enumeration import (
    best_by_enumeration,
    crowded_model,
    from_nothing,
    random_model,
    soon,
    table_model,
    worked_knapsack,
)

both_solvers = pytest.mark.parametrize("solver", ["cbc", "highs"])
both_formats = pytest.mark.parametrize("suffix", [".mps", ".lp"])


def solved(model, solver, deadline=None, gap=0.0005):
    settings = Settings(gap=gap, solver=solver)
    return solve_general(model, from_nothing(model), settings, deadline or soon())


@both_solvers
@pytest.mark.parametrize("seed", range(30))
def test_it_agrees_with_enumeration_and_prints_nothing(solver, seed, capfd):
    model = random_model(seed)
    shortfall, gain = best_by_enumeration(model)
    bounds = solved(model, solver)
    assert bounds.incumbent.shortfall == bounds.least_shortfall == shortfall
    assert bounds.incumbent.gain == pytest.approx(gain, rel=1e-9, abs=0)
    assert bounds.settled(model, gap=0)
    assert capfd.readouterr() == ("", "")


@both_solvers
@pytest.mark.parametrize("scale", [1e-12, 1, 1e6])
def test_one_huge_gain_at_any_scale(solver, scale):
    gain = solved(worked_knapsack(scale), solver).incumbent.gain
    assert gain == pytest.approx(10_000_250 * scale, rel=1e-12, abs=0)


@both_solvers
def test_two_cases_just_over_half_a_shift_do_not_both_fit(solver):
    model = table_model([1, 1], [30.0000004] * 2, [Limit("minutes", upper=60)])
    assert solved(model, solver).incumbent.gain == 1


@pytest.mark.slow
@both_solvers
def test_meeting_a_loose_gap_is_not_taken_for_the_optimum(solver):
    model = crowded_model(1, analysts=4, items=60, minutes=50)
    loose, tighter = solved(model, solver, gap=0.2), solved(model, "highs", gap=0.02)
    assert loose.settled(model, 0.2)
    assert loose.bound >= tighter.incumbent.gain


@both_solvers
def test_a_time_out_is_never_optimal(solver):
    model = crowded_model(0, analysts=10, items=100, minutes=60)
    bounds = solved(model, solver, time.monotonic() + 0.3, gap=0)
    assert bounds.cut_short
    assert bounds.incumbent.fits
    assert not bounds.settled(model, gap=0)


@pytest.mark.parametrize(
    ("log", "distance"),
    [
        ("Result - Optimal solution found\nObjective value:  -99\n", 1),
        ("Result - Stopped on time limit\nObjective value:  99\nUpper bound:  120\n", 21),
        ("Result - Stopped on time limit\nObjective value:  -99\nLower bound:  -120\n", 21),
        ("Result - Stopped on time limit\nObjective value:  99\n", math.inf),
        ("Result - Stopped on time limit\nNo feasible solution found\nUpper bound: 9\n", None),
    ],
)
def test_cbcs_log_gives_its_bound(log, distance):
    assert cbc_distance_to_bound(log, gap=0.01) == pytest.approx(distance, abs=0.01)


def read_and_solve(path):
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    values = dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))
    return highs.getObjectiveValue() * (-1 if path.suffix == ".mps" else 1), values


@both_formats
@pytest.mark.parametrize("seed", range(25))
def test_another_reader_finds_the_same_optimum_in_the_export(suffix, seed, tmp_path):
    model, path = random_model(seed), tmp_path / f"model{suffix}"
    shortfall, gain = best_by_enumeration(model)
    key = export(model, path, shortfall)
    objective, values = read_and_solve(path)
    taken = np.array([values[name] > 0.5 for name in key.names], dtype=bool)
    assert objective == pytest.approx(gain, rel=1e-4, abs=1e-6)
    assert model.gain(key.analysts[taken], key.items[taken]).sum() == pytest.approx(objective)


@both_formats
def test_the_users_text_stays_out_of_the_file(suffix, tmp_path):
    name = "hours\nEnd\nENDATA: <= 5"
    key = export(table_model([1], [1], [Limit(name, upper=9)]), tmp_path / f"m{suffix}")
    assert "hours" not in (tmp_path / f"m{suffix}").read_text()
    assert key.rows == {"limit_0": name}
    assert [path.name for path in tmp_path.iterdir()] == [f"m{suffix}"]


@pytest.mark.parametrize("lost", [1, 30, 10**6])
def test_an_answer_that_a_full_disk_cut_short_is_not_used(lost, monkeypatch):
    run = cbc._run

    def run_and_cut(folder, *settings):
        log, solution = run(folder, *settings), folder / "solution"
        solution.write_bytes(solution.read_bytes()[:-lost])
        return log

    monkeypatch.setattr(cbc, "_run", run_and_cut)
    with pytest.raises(InputError, match="cut short"):
        solved(worked_knapsack(1), "cbc")
