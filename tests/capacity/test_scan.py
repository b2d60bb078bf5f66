"""The scan against brute force, in exact arithmetic."""

import json
from decimal import ROUND_FLOOR, Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import planner
from planner.capacity.ranking import Ranking

VARIED = {"miss": "amount", "review": "fee", "false_alarm": "2 * fee", "effectiveness": 0.7}
CONSTANT = {"miss": 0.9, "review": 0.1, "false_alarm": 0.2, "effectiveness": 1}


def tied_table(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 30)
    table = pd.DataFrame(
        {
            "score": rng.integers(-3, 4, size) * [0.1, 250, 1e-5][seed % 3],
            "label": rng.choice([0, 1, np.nan], size, p=[0.55, 0.35, 0.1]),
            "amount": rng.integers(0, 20, size) / 10,
            "fee": rng.integers(0, 3, size) / 10,
        }
    )
    table.loc[[0, 1], "label"] = 0, 1
    if seed % 4 == 0:
        table["inclusion_probability"] = rng.choice([1, 0.5, 0.25], size)
    return table


def by_hand(table, costs, threshold):
    row = dict.fromkeys(("flagged", "tp", "fp", "fn", "tn", "cost"), Fraction(0))
    for case in table.to_dict("records"):
        flagged = case["score"] >= threshold
        row["flagged"] += flagged
        if np.isnan(case["label"]):
            continue
        known = {"amount": case["amount"], "fee": case["fee"], "2 * fee": 2 * case["fee"]}
        miss, review, false_alarm, effect = (Fraction(str(known.get(c, c))) for c in costs.values())
        kind, cost = {
            (True, 1): ("tp", review + miss * (1 - effect)),
            (True, 0): ("fp", review + false_alarm),
            (False, 1): ("fn", miss),
            (False, 0): ("tn", 0),
        }[flagged, case["label"]]
        weight = 1 / Fraction(case.get("inclusion_probability", 1))
        row[kind] += weight
        row["cost"] += weight * cost
    for beta in 1, 2, 3:
        hits = (1 + beta**2) * row["tp"]
        row[f"f{beta}"] = hits / (hits + beta**2 * row["fn"] + row["fp"])
    return row


@pytest.mark.parametrize("seed", range(48))
def test_the_scan_agrees_with_brute_force(seed):
    table, costs, room = tied_table(seed), [VARIED, CONSTANT][seed // 4 % 2], seed % 11
    scenario = {"costs": costs, "capacity": {"cases": room}}
    result = planner.thresholds(table, scenario, beta=3, min_recall=0.5, min_precision=0.5)
    rows = [by_hand(table, costs, t) for t in [np.inf, *sorted(set(table.score), reverse=True)]]
    expected = pd.DataFrame(rows).astype(float)
    np.testing.assert_allclose(result.scan[expected.columns], expected, atol=1e-9)
    parts = result.scan[["miss_cost", "review_cost", "false_alarm_cost"]]
    np.testing.assert_allclose(parts.sum(axis=1), expected.cost, atol=1e-9)

    def cheapest(keep):
        return min(filter(keep, rows), key=lambda row: row["cost"], default=None)

    chosen = {
        "best": cheapest(lambda row: True),
        "best_feasible": cheapest(lambda row: row["flagged"] <= room),
        "min_recall": cheapest(lambda row: row["tp"] >= row["fn"]),
        "min_precision": cheapest(lambda row: row["tp"] >= row["fp"] and row["tp"]),
        **{f: max(rows, key=lambda row, f=f: row[f]) for f in ("f1", "f2", "f3")},
    }
    for name, row in chosen.items():
        found = result.summary[name]
        assert (found and found["flagged"]) == (row and row["flagged"]), name
        if found and found["threshold"] is not None:
            assert (table.score >= found["threshold"]).sum() == found["flagged"]
    json.dumps(result.summary, allow_nan=False)


@pytest.mark.parametrize("seed", range(1, 8, 2))
def test_ranking_quality_agrees_with_counting_pairs(seed):
    table = tied_table(seed).dropna()
    summary = planner.thresholds(table).summary
    positive, negative = (table.score[table.label == label].to_numpy() for label in (1, 0))
    wins = np.sign(positive[:, None] - negative) / 2 + 0.5
    precisions = [table.label[table.score >= score].mean() for score in positive]
    assert summary["roc_auc"] == pytest.approx(wins.mean())
    assert summary["average_precision"] == pytest.approx(np.mean(precisions))


@pytest.mark.parametrize("seed", range(4))
def test_row_order_changes_nothing(seed):
    table = pd.concat([tied_table(seed + 4 * part) for part in range(4)], ignore_index=True)
    one, other = (
        planner.thresholds(rows, {"costs": VARIED}).summary for rows in (table, table[::-1])
    )
    for key in "best", "f1", "band", "held_out":
        assert one[key] == pytest.approx(other[key])


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1, 1e3, 1e12])
def test_each_threshold_is_the_shortest_decimal_that_gives_its_row(scale):
    rng = np.random.default_rng(0)
    score = np.append(rng.normal(size=200), rng.normal(size=200).round(2)) * scale
    ranking = Ranking.of(score)
    cutoffs = np.arange(1, len(ranking) - 1)
    for cutoff, threshold in zip(cutoffs, ranking.thresholds(cutoffs).tolist(), strict=True):
        assert ranking.cutoff(threshold) == cutoff
        high, low = ranking.lowest[cutoff : cutoff + 2].tolist()
        steps = (Decimal(f"1e{power}") for power in range(14, -40, -1))
        rounded = (float(Decimal(repr(high)).quantize(step, ROUND_FLOOR)) for step in steps)
        assert threshold == next(number for number in rounded if number > low)


def test_neighbouring_and_extreme_floats_keep_their_own_thresholds():
    score = np.array([-1.7e308, -1e-300, 0, 5e-324, 0.3, np.nextafter(0.3, 1), 1e30, 1.7e308])
    ranking = Ranking.of(score)
    cutoffs = range(1, len(ranking))
    assert [ranking.cutoff(ranking.threshold(cutoff)) for cutoff in cutoffs] == list(cutoffs)
