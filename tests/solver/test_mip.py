import math
import os
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from planner.core.errors import InputError
from planner.core.limit import Limit
from planner.solver import formulation
from planner.solver.child import run_in_child
from planner.solver.formulation import Column, Options, Row, formulate, useful_options
from planner.solver.highs import run_highs
from planner.solver.mip import solve_mip
from planner.solver.program import Answer, Program, Request
from tests.solver.enumeration import (
    best_by_enumeration,
    crowded_model,
    random_model,
    soon,
    table_model,
    worked_knapsack,
)


@pytest.mark.parametrize("seed", range(60))
def test_the_formulation_has_the_optimum_that_enumeration_finds(seed):
    model = random_model(seed)
    shortfall, gain = best_by_enumeration(model)
    result = solve_mip(formulate(model, shortfall=shortfall), soon())
    assert result.choice.shortfall == shortfall
    assert result.choice.gain == pytest.approx(gain, rel=1e-9, abs=0)
    assert result.bound == pytest.approx(gain, rel=1e-9, abs=1e-20)
    if shortfall:
        assert solve_mip(formulate(model, shortfall=shortfall - 1), soon()).bound == -math.inf


def test_options_that_lose_or_cannot_fit_are_left_out_unless_a_floor_counts_them():
    floor = Limit("floor", lower=1, counts=np.array([False, False, True, False]))
    model = table_model([5, -1, -1, 5], [1, 1, 1, 11], [Limit("minutes", upper=10), floor])
    assert useful_options(model).items.tolist() == [0, 2]


def test_too_many_options_are_refused(monkeypatch):
    monkeypatch.setattr(formulation, "MOST_OPTIONS", 7)
    with pytest.raises(InputError, match="more than 7 pairs"):
        useful_options(worked_knapsack())


def test_held_items_use_up_their_part_of_each_limit():
    model = table_model([9, 5, 4, 3], [6, 5, 2, 2], [Limit("minutes", upper=10)])
    options = Options.of(model, np.zeros(3, dtype=int), np.array([1, 2, 3]))
    result = solve_mip(formulate(model, options, held=np.array([0, -1, -1, -1])), soon())
    assert result.choice.analyst_of.tolist() == [0, -1, 0, 0]
    assert result.bound == pytest.approx(16)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e6])
def test_neither_scale_nor_one_huge_gain_loses_the_optimum(scale):
    result = solve_mip(formulate(worked_knapsack(scale)), soon())
    assert np.flatnonzero(result.choice.analyst_of == 0).tolist() == [0, 1, 2, 4, 6, 7]


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_continuous_column_and_signed_rows_make_a_max_min(scale):
    one_case = Limit("cases", upper=1, counts=np.ones(3, dtype=int))
    plain = formulate(table_model([1, 1, 1], 0, [one_case]))
    rows = [
        Row("worst", np.arange(4), np.append(scale * np.array(gains), -1), lower=0)
        for gains in ([9, 4, 1], [1, 5, 9])
    ]
    worst = plain.with_column(Column("worst", lower=-math.inf)).with_rows(*rows)
    result = solve_mip(worst.maximising(np.array([0, 0, 0, 1.0])), soon())
    assert result.choice.analyst_of.tolist() == [-1, 0, -1]
    assert result.bound == pytest.approx(4 * scale, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("minutes", "capacity", "gain"),
    [([30.0000004] * 40, 60, 1), ([30.0000004, 30.0000003, 29], 60, 2), ([0.1, 0.2], 0.3, 2)],
)
def test_limits_hold_as_given_and_not_within_the_solvers_tolerance(minutes, capacity, gain):
    model = table_model(np.ones(len(minutes)), minutes, [Limit("minutes", upper=capacity)])
    result = solve_mip(formulate(model), soon())
    assert result.choice.fits
    assert (result.choice.gain, result.bound) == pytest.approx((gain, gain))


def test_a_plan_that_stays_over_a_limit_is_trimmed():
    model = table_model([3, 1, 2], [5, 5, 5], [Limit("minutes", upper=10)])
    result = solve_mip(formulate(model), soon(), backend=lambda _: Answer(np.ones(3), math.inf))
    assert result.choice.analyst_of.tolist() == [0, -1, 0]


def test_a_passed_deadline_proves_nothing():
    result = solve_mip(formulate(worked_knapsack()), time.monotonic() - 1)
    assert (result.choice, result.bound, result.cut_short) == (None, math.inf, True)


def test_a_node_budget_is_silent_repeats_and_keeps_the_start(capfd):
    hard = formulate(crowded_model(0, analysts=4, items=30, minutes=45))
    first = solve_mip(hard, soon(), nodes=1)
    again = solve_mip(hard, soon(), nodes=1)
    restarted = solve_mip(hard, soon(), start=first.choice.analyst_of, nodes=1)
    assert first.choice.analyst_of.tolist() == again.choice.analyst_of.tolist()
    assert first.choice.gain <= restarted.choice.gain < first.bound
    assert not first.cut_short
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_returns_the_best_so_far():
    model = crowded_model(0, analysts=10, items=100, minutes=60)
    start = np.append(0, np.full(99, -1))
    hard, main = formulate(model), threading.main_thread().ident
    solve_mip(formulate(worked_knapsack()), soon())  # So that no import is interrupted.
    ctrl_c = threading.Timer(0.5, signal.pthread_kill, (main, signal.SIGINT))
    ctrl_c.start()
    try:
        result = solve_mip(hard, soon(), start)
    finally:
        ctrl_c.cancel()
    assert result.cut_short
    assert 0 < result.choice.gain < result.bound


def never_answers(request):
    threading.Event().wait()


def refuses(request):
    raise InputError("no such solver")


@pytest.fixture
def request_():
    return Request(Program.of(formulate(worked_knapsack())), None, 0.0, None, soon())


def test_a_child_process_gives_the_same_answer(request_):
    assert run_in_child(run_highs, request_).bound == pytest.approx(10_000_250, abs=1e-3)


def test_a_solver_that_overruns_is_killed(request_):
    assert run_in_child(never_answers, replace(request_, deadline=time.monotonic())) == Answer()


def test_an_error_in_the_child_reaches_the_caller(request_):
    with pytest.raises(InputError, match="no such solver"):
        run_in_child(refuses, request_)
