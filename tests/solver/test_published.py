import pandas as pd
import pytest

from benchmarks.published import read_assignment, read_knapsack


def optimum(folder, name):
    return pd.read_csv(folder / "optima.csv", index_col="name")["optimum"][name]


@pytest.mark.parametrize("name", ["gap1-0", "gap2-0", "gap5-0", "gap9-0", "a10200"])
def test_assignment_instances_reach_their_published_optima(shared, name):
    folder = shared / "data" / "assignment"
    summary = read_assignment(folder / name).plan(gap=0, time_limit=60)
    assert (summary["status"], summary["expected_cost"]) == ("optimal", optimum(folder, name))


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("items", [100, 1000, 10000])
def test_pisingers_knapsacks_reach_their_published_optima(shared, kind, items):
    folder, name = shared / "data" / "knapsack", f"knapPI_{kind}_{items}_1000_1"
    summary = read_knapsack(folder / name).plan(gap=0)
    assert (summary["status"], summary["expected_saving"]) == ("optimal", optimum(folder, name))


def test_a_hard_knapsack_gets_a_true_bound(shared):
    folder, name = shared / "data" / "knapsack", "n_400_c_100000000_g_14_f_0.3_eps_0.1_s_100"
    summary = read_knapsack(folder / name).plan(gap=0)
    assert summary["expected_saving"] <= optimum(folder, name) <= summary["saving_bound"]
