"""Do the stated intervals and verdicts hold, in simulated worlds whose truth is known?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import planner
from benchmarks import calibration, reporting, threshold_evidence
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.worlds import FIRST_DAY, LABELLINGS, RARE, World

FIRST_SEED = 10_000
"""The intervals were developed on lower seeds."""
TEST_DAYS = 10
_CLOSE_RIVAL = {"close": "score * sqrt(amount)"}


class Setting(NamedTuple):
    world: World
    calibrated: bool = False
    """Whether the plan learns its probabilities, and is not told that the score is one."""


def _settings() -> Iterator[tuple[str, Setting]]:
    usual = World(days=TEST_DAYS + 5)
    for name, labelling in LABELLINGS.items():
        if name != "chargebacks_only":  # It gives nothing to learn from until cases mature.
            yield name, Setting(replace(usual, labelling=labelling))
    yield "all, calibrated", Setting(usual, calibrated=True)
    yield "all, Pareto amounts", Setting(replace(usual, amounts="pareto"))
    yield "all, few positives", Setting(replace(usual, log_odds=RARE))
    yield "all, bursts", Setting(replace(usual, bursts=True))
    for name in ("all", "chargebacks_only"):
        yield f"{name}, late", Setting(replace(usual, labelling=LABELLINGS[name], delay=3))
    hard = replace(usual, amounts="pareto", bursts=True, delay=3)
    for name in ("reviewed_half_chargebacks", "audit_5"):
        yield f"{name}, late, Pareto, bursts", Setting(replace(hard, labelling=LABELLINGS[name]))


SETTINGS = dict(_settings())


class Claim(NamedTuple):
    """One stated interval beside the truth."""

    figure: str
    low: float
    high: float
    truth: float


def claims(setting: Setting, seed: int) -> Iterator[Claim]:
    """The truth is what the decisions can be expected to give, as the score is the probability."""
    world = setting.world
    history, truth = world.draw(seed)
    result = planner.backtest(
        history.assign(half=history.card % 2),
        world.scenario | ({} if setting.calibrated else {"probability": "score"}),
        start=str(FIRST_DAY + world.days - TEST_DAYS),
        policies=_CLOSE_RIVAL,
        by="half",
    )
    tested = truth.set_index("case_id").iloc[-TEST_DAYS * world.cases_a_day :]
    made = result.decisions
    chance = made.case_id.map(tested.score)
    expected = chance * made.saving_if_positive + (1 - chance) * made.saving_if_negative
    saving = expected.groupby(made.policy).sum()
    for name, lead in result.summary["versus"].items():
        if name != "hindsight" and (lead["low"] or lead["high"]):
            yield Claim(name, lead["low"], lead["high"], saving["optimal"] - saving.get(name, 0))
    if (forecast := result.summary["forecast"])["low"] is not None:
        error = saving["optimal"] - result.scores["optimal"].forecast_saving
        yield Claim("forecast", forecast["low"], forecast["high"], error)
    assert result.groups is not None
    for row in result.groups.query("policy == 'optimal'").to_dict("records"):
        group = tested[tested.card % 2 == int(row["group"])]
        acted = group.index.isin(made.case_id[made.policy == "optimal"])
        yield _rate(row, "false_negative_rate", np.average(~acted, weights=group.score))
        yield _rate(row, "false_positive_rate", np.average(acted, weights=1 - group.score))


def _rate(row: dict[Any, Any], name: str, truth: float) -> Claim:
    return Claim(name, row[f"{name}_low"], row[f"{name}_high"], truth)


def measured(setting: Setting, runs: int) -> pd.DataFrame:
    """For each figure, the shares of the runs that `covered`, were `false` and were `proven`."""
    seeds = range(FIRST_SEED, FIRST_SEED + runs)
    table = pd.DataFrame([claim for seed in seeds for claim in claims(setting, seed)])
    low, high, truth = table.low, table.high, table.truth.round(6)
    marks = {
        "covered": (low <= truth) & (truth <= high),
        "false": ((low > 0) & (truth <= 0)) | ((high < 0) & (truth >= 0)),
        "proven": ((low > 0) & (truth > 0)) | ((high < 0) & (truth < 0)),
    }
    return pd.DataFrame(marks).groupby(table.figure).mean()


def run(bench: Bench) -> None:
    _backtest_table(bench)
    calibration.table(bench)
    reporting.table(bench)


def _backtest_table(bench: Bench) -> None:
    runs = bench.seeds or 100
    print_header(
        f"backtest: {runs} runs of {TEST_DAYS} test days",
        "labels",
        "lead covered",
        "other leads, least",
        "forecast",
        "group rates, least",
        "false verdicts, most",
        "lead proven",
    )
    for name in bench.chosen(SETTINGS):
        found = measured(SETTINGS[name], runs)
        is_rate, covered = found.index.str.endswith("_rate"), found.covered
        shares = (
            covered["tuned_threshold"],
            covered[~is_rate].drop(["tuned_threshold", "forecast"], errors="ignore").min(),
            covered.get("forecast"),
            covered[is_rate].min(),
            found.false[~is_rate].max(),
            found.proven["tuned_threshold"],
        )
        print_row(name, *("" if share is None else f"{share:.0%}" for share in shares))
    threshold_evidence.table(bench)
