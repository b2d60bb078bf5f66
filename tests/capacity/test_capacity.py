"""Whether alerts fit, against trying every assignment and against a plain linear program."""

import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

from planner.capacity.load import load
from planner.capacity.packing import can_assign
from planner.capacity.roles import AlertWork, RoleCapacity
from planner.core.roster import Allowance


def random_day(seed, alerts):
    rng = np.random.default_rng(seed)
    roles = rng.integers(1, 4)
    able = rng.random((roles, alerts)) < 0.7
    able[rng.integers(roles, size=alerts), np.arange(alerts)] = True
    minutes = rng.integers(3, 12, alerts) / rng.choice([1, 1, 2], (roles, 1))
    people = np.ones(roles) + (roles < 3)

    def sometimes(limits):
        return np.where(rng.random(np.shape(limits)) < 0.3, limits, np.inf)

    shift = np.ceil(minutes.mean() * alerts / people.sum() * rng.uniform(0.9, 1.4, roles))
    cases = sometimes(rng.integers(2, 4, roles) * alerts // 6)
    team = Allowance(float(sometimes(minutes.mean() * alerts)))
    return AlertWork(able, minutes, np.ones(alerts)), RoleCapacity(people, shift, cases, team)


def any_assignment_fits(work, crew):
    role_of, alerts = crew.role_of, np.arange(len(work))
    owners = np.array(list(itertools.product(range(len(role_of)), repeat=len(work))))
    minutes = work.minutes[role_of[owners], alerts]
    fits = work.able[role_of[owners], alerts].all(axis=1) & (
        minutes.sum(axis=1) <= crew.team.minutes
    )
    for analyst, role in enumerate(role_of):
        own = owners == analyst
        fits &= (minutes * own).sum(axis=1) <= crew.minutes[role]
        fits &= own.sum(axis=1) <= crew.cases[role]
    return bool(fits.any())


@pytest.mark.slow
def test_assignment_agrees_with_brute_force():
    days = [random_day(seed, 6) for seed in range(200)]
    truth = [any_assignment_fits(*day) for day in days]
    assert [can_assign(*day, whole=True) for day in days] == truth
    fit_only_in_total = [
        load(*day) <= 1 and not fits for day, fits in zip(days, truth, strict=True)
    ]
    assert sum(truth) > 40 and sum(fit_only_in_total) > 10


@pytest.mark.parametrize("seed", range(25))
def test_load_agrees_with_a_variable_for_every_pair(seed):
    work, crew = random_day(seed, 40)
    role, alert = np.nonzero(work.able)
    minutes, rows = work.minutes[role, alert], []
    for each, people in enumerate(crew.people):
        rows.append((role == each) * minutes / (people * crew.minutes[each]))
        rows.append((role == each) / (people * crew.cases[each]))
    rows.append(minutes / crew.team.minutes)
    solved = linprog(
        np.append(np.zeros(len(role)), 1),
        A_ub=np.column_stack([rows, -np.ones(len(rows))]),
        b_ub=np.zeros(len(rows)),
        A_eq=np.append(alert, -1) == np.arange(len(work))[:, None],
        b_eq=np.ones(len(work)),
    )
    assert load(work, crew) == pytest.approx(solved.fun, rel=1e-7)


def test_a_large_day_is_packed_to_within_a_thousandth_of_full():
    minutes = np.random.default_rng(0).uniform(4, 14, (1, 600))
    work = AlertWork(np.ones((1, 600), dtype=bool), minutes, np.ones(600))
    shift = np.array([minutes.sum() / 12 * 1.001])
    assert can_assign(
        work, RoleCapacity(np.array([12.0]), shift, np.array([math.inf]), Allowance()), whole=True
    )
