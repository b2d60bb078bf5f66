import numpy as np
import pandas as pd
import pytest

import planner
from planner.report.html import report_html

COSTS = {"costs": {"miss": 100, "review": 2, "false_alarm": 5}}


def history(scores, labels):
    return pd.DataFrame({"case_id": range(len(scores)), "score": scores, "label": labels})


def test_the_curves_are_those_worked_out_on_paper():
    figures = planner.thresholds(history([0.9, 0.7, 0.4, 0.2], [1, 0, 1, 0]), COSTS).figures

    def rising(name):
        return {trace.name: list(trace.y) for trace in figures[name].data}

    assert rising("cost")["Cost"] == [18, 11, 109, 102]
    assert rising("cost")["Cheapest"] == [11]
    assert rising("cost_by_kind") == {
        "Losses": [0, 0, 100, 100],
        "Reviews": [8, 6, 4, 2],
        "False alarms": [10, 5, 5, 0],
    }
    assert rising("error_rates")["False positive rate"] == [1, 0.5, 0.5, 0]
    assert rising("error_rates")["False negative rate"] == [0, 0, 0.5, 0.5]
    assert [sum(stack) for stack in zip(*rising("outcomes").values(), strict=True)] == [4] * 4
    assert [list(row) for row in figures["confusion"].data[0].z] == [[2, 0], [1, 1]]
    roc = figures["roc"].data[0]
    assert list(zip(roc.x, roc.y, strict=True)) == [(0, 0), (0, 0.5), (0.5, 0.5), (0.5, 1), (1, 1)]


@pytest.mark.parametrize("scenario", [None, COSTS], ids=["no costs", "costs"])
@pytest.mark.parametrize(
    ("scores", "labels"),
    [
        ([0.1, 0.9], [0, 0]),
        ([0.1, 0.9], [1, 1]),
        ([0.5, 0.5], [0, 1]),
        ([700, -3, 5], [1, 0, None]),
    ],
    ids=["no positives", "no negatives", "one score", "any scale"],
)
def test_undefined_figures_are_gaps_and_never_nan(scores, labels, scenario):
    result = planner.thresholds(history(scores, labels), scenario)
    body = (
        report_html(result.page, [planner.load_scenario(result.summary["scenario"])], {})
        .partition("<main>")[2]
        .partition("</main>")[0]
    )
    assert "nan" not in body.lower()
    assert ("cost" in result.figures) == (scenario is not None)


@pytest.mark.parametrize("lower_is_riskier", [False, True])
def test_a_thinned_slider_has_the_exact_figures_of_round_thresholds(lower_is_riskier):
    rng = np.random.default_rng(0)
    scores = rng.random(6000)
    labels = (rng.random(6000) < scores) != lower_is_riskier
    result = planner.thresholds(history(scores, labels), {"lower_is_riskier": lower_is_riskier})
    stops = result.page.evidence()[0].stops
    assert len(stops) <= 2000
    for typed in 0.3, 0.07, 0.555, 0.999, -4, 4:
        [stop] = [each for each in stops if each.covers[0] <= typed <= each.covers[1]]
        flagged = scores <= typed if lower_is_riskier else scores >= typed
        assert dict(stop.facts.items)["Flagged"] == f"{flagged.sum():,}"
