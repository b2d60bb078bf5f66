import subprocess

import highspy
import pandas as pd
import pulp
import pytest

import planner
from planner.solver.cbc import cbc_path
from tests.oracle import Oracle
from tests.random_days import random_day


def by_highs(path):
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.setOptionValue("mip_rel_gap", 0)
    highs.solve()
    return dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))


def by_cbc(path):
    solution = path.with_name("solution")
    command = [cbc_path(), path, "-solve", "-printingOptions", "all", "-solution", solution]
    subprocess.run(command, check=True, capture_output=True)
    status, *lines = solution.read_text().splitlines()
    assert status.startswith("Optimal")
    return {name: float(value) for *_, name, value, _ in map(str.split, lines)}


def by_pulp(path):
    variables, problem = pulp.LpProblem.fromMPS(str(path))
    problem.solve(pulp.HiGHS(msg=False, gapRel=0))
    return {name: variable.varValue or 0 for name, variable in variables.items()}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("suffix", "readers"), [("mps", [by_highs, by_cbc, by_pulp]), ("lp", [by_highs, by_cbc])]
)
def test_every_reader_solves_the_export_to_the_plan(tmp_path, seed, suffix, readers):
    cases, scenario = random_day(seed)
    path, oracle = tmp_path / f"day.{suffix}", Oracle(cases, scenario)
    summary = planner.plan(cases, scenario, export=path).summary
    key = pd.read_csv(f"{path}.key.csv").dropna(subset="case")
    for read in readers:
        values = read(path)
        taken = [row for row in key.itertuples() if values[row.name] > 0.5]
        assignment = {case: row.analyst for row in taken for case in oracle.item_of[row.case]}
        assert oracle.fits(assignment)
        assert oracle.total_saving(assignment) == pytest.approx(summary["expected_saving"])
