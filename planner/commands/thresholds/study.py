"""Scan a labelled history, name the cut-offs worth a look, and say how sure each figure is."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.calibration import check_direction
from planner.capacity.reviews import Reviews
from planner.capacity.workload import Workload
from planner.commands.thresholds import caveats, uncertainty
from planner.commands.thresholds.counts import constant_costs, cost_counts
from planner.commands.thresholds.figures import (
    best_f,
    break_even,
    crossing,
    f_name,
    f_score,
    figures,
    ranking_quality,
    records,
)
from planner.commands.thresholds.question import Question
from planner.commands.thresholds.scan import Scan, is_constant, least
from planner.commands.thresholds.scores import compare_scores
from planner.commands.thresholds.stakes import Stakes
from planner.core.arrays import Floats, Ints, is_share
from planner.core.cases import Column, History
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.findings import Findings
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.summary import Summary
from planner.policies.simple import thresholds_in_use

_CURVE_POINTS = 2000


def evaluate_thresholds(history: History, scenario: Scenario, question: Question) -> Findings:
    check_direction(history, scenario)
    study = _Study.of(history, scenario, question)
    named, typed = study.named(), study.typed()
    found = {name: cutoff for name, cutoff in named.items() if cutoff is not None}
    cutoffs = np.array([*found.values(), *(study.scan.ranking.cutoff(t) for _, t in typed)])
    rows = study.rows(cutoffs)
    rows.loc[len(found) :, "threshold"] = [threshold for _, threshold in typed]

    summary: Summary = {**dict.fromkeys(named), "at": [], "in_use": []}
    summary |= zip(found, records(rows[: len(found)]), strict=True)
    for (name, _), row in zip(typed, records(rows[len(found) :]), strict=True):
        summary[name] = row if name == "at_break_even" else [*summary[name], row]
    if not question.at:
        summary["at"] = summary["in_use"]
    rows.insert(0, "name", [*found, *(name for name, _ in typed)])

    extras = study.comparisons()
    summary |= study.overview() | {name: records(table) for name, table in extras.items()}
    summary |= caveats.of_scan(history, scenario, summary)
    summary["warnings"] += caveats.about_rules(study.reviews, study.deepest)
    tables = {"cutoffs": rows, "scan": study.every_cutoff, **extras}
    return Findings(summary, tables, {"curve": study.curve(cutoffs)})


@dataclass(frozen=True)
class _Study:
    history: History
    scenario: Scenario
    question: Question
    table: CostTable | None
    """None without costs, or without a label to apply them to."""
    observed: Scan
    scan: Scan
    """At the base rate asked for."""
    workload: Workload
    reviews: Reviews
    deepest: int | None
    """The last cut-off that fits, or -1. None where the roster needs a date that there is not."""
    best: dict[str, int | None]
    seconds: float

    @classmethod
    def of(cls, history: History, scenario: Scenario, question: Question) -> Self:
        cases, table, scope = history.cases, None, Scope(history.cases, scenario)
        if scenario.costs.miss is not None and not np.isnan(history.labels).all():
            table = CostTable.of(scenario, scope)
        workload = Workload.of(cases, scenario, question.volume, question.fit, question.date)
        started = time.perf_counter()
        observed = Scan.of(history)
        scan = observed.at_base_rate(question.base_rate)
        workload = workload.reweighted(scan.sizes)
        reviews = Reviews.of(workload, scan.ranking, scope)
        deepest = reviews.deepest() if workload.has_calendar else None
        best: dict[str, int | None] = {"best": None, "best_feasible": None}
        if table is not None:
            cutoffs = scan.catching
            costs = scan.costs(table, cutoffs)
            best["best"] = int(cutoffs[least(costs)])
            if deepest is not None and deepest >= 0:
                fitting = costs[: np.searchsorted(cutoffs, deepest, side="right")]
                best["best_feasible"] = int(cutoffs[least(fitting)])
        betas = 1, 2, *question.betas
        best |= zip(map(f_name, betas), best_f(scan, *betas), strict=True)
        seconds = time.perf_counter() - started
        return cls(
            history,
            scenario,
            question,
            table,
            observed,
            scan,
            workload,
            reviews,
            deepest,
            best,
            seconds,
        )

    def named(self) -> dict[str, int | None]:
        floors = {"recall": self.question.min_recall, "precision": self.question.min_precision}
        given = {rate: floor for rate, floor in floors.items() if floor is not None}
        named = self.best | {f"min_{rate}": self._meeting({rate: given[rate]}) for rate in given}
        if len(given) > 1:
            named["both_floors"] = self._meeting(given)
        ends = {"flag_nothing": 0, "flag_everything": len(self.scan.ranking) - 1}
        return named | {"crossing": crossing(self.scan)} | ends

    def typed(self) -> list[tuple[str, float]]:
        """The thresholds that are reported as they were given, each under its summary key."""
        cases = self.history.cases
        like_probability = is_share(cases.risk)
        in_use = [*thresholds_in_use(self.scenario, cases.score).values()]
        in_use += [cases.as_risk(0.5)] * like_probability
        typed = [("at", threshold) for threshold in self.question.at]
        typed += [("in_use", threshold) for threshold in dict.fromkeys(in_use)]
        if like_probability and self._break_even is not None:
            typed.append(("at_break_even", cases.as_risk(self._break_even)))
        return typed

    @cached_property
    def every_cutoff(self) -> pd.DataFrame:
        scan, workload, ranking = self.scan, self.workload, self.scan.ranking
        columns = figures(scan, self.table)
        for beta in self.question.betas:
            tp, fp = scan.positives.count, scan.negatives.count
            columns[f_name(beta)] = f_score(tp, fp, tp[-1], beta)
        reviews, days = self.reviews, len(workload.days)
        formulas = (role.handling_minutes for role in self.scenario.analysts)
        if any(each is not None for each in (self.scenario.handling_minutes, *formulas)):
            minutes = reviews.totals(reviews.workload.minutes)
            # The workload is at the volume asked for, and the file's own total is not.
            scaled = self.question.volume is not None
            columns["minutes"] = minutes / (days * self._a_day) if scaled else minutes
            columns["minutes_per_day"] = minutes / days
        columns["alerts_per_day"] = columns["flagged"] * self._a_day
        if self.scenario.rules:
            columns["reviews_per_day"] = reviews.totals(np.ones(1)) / days
        if self._stakes is not None:
            columns["plausible"] = self._stakes.band(columns["cost"])
        if workload.is_limited and self.deepest is not None:
            columns["feasible"] = np.arange(len(ranking)) <= self.deepest
        return pd.DataFrame(columns, copy=False)

    def rows(self, cutoffs: Ints) -> pd.DataFrame:
        """With the intervals, which only these cut-offs get."""
        rows = self.every_cutoff.iloc[cutoffs].reset_index(drop=True)
        tp, fp, fn = uncertainty.sides(self.scan, self.history, cutoffs)
        more = uncertainty.rate_intervals(tp, fp, fn)
        if (best := self.best["best"]) is not None:
            more["over_best"] = np.maximum(self._costs[cutoffs] - self._costs[best], 0)
        if self.question.volume is not None:
            alerts = uncertainty.Side(rows["flagged"].to_numpy(), np.ones(1))
            counts = {"alerts": alerts, "caught": tp}
            for name, (count, unit) in counts.items():
                ends = uncertainty.count_interval(count, len(self.history.cases), unit)
                more |= uncertainty.per_day(name, count, ends, self._a_day)
            if self._stakes is not None:
                more |= self._stakes.a_day(self._costs, cutoffs, self._a_day)
        return rows.assign(**more)

    def curve(self, named: Ints) -> pd.DataFrame:
        """Thinned for charts: evenly by volume and by score, and densely among the top cases."""
        lowest, each = self.scan.ranking.lowest, (_CURVE_POINTS - len(named)) // 3
        if len(lowest) <= _CURVE_POINTS:
            return self.every_cutoff
        last = len(lowest) - 1
        by_score = last - np.searchsorted(lowest[::-1], np.linspace(lowest[-1], lowest[1], each))
        spread = np.linspace(0, last, each), np.geomspace(1, last, each), by_score, named
        kept = np.unique(np.concatenate(spread).astype(np.intp))
        return self.every_cutoff.iloc[kept].reset_index(drop=True)

    def overview(self) -> Summary:
        labels, ranking, workload = self.history.labels, self.scan.ranking, self.workload
        return {
            "cases": len(labels),
            "positives": int(self.scan.positives.flagged[-1]),
            "negatives": int(self.scan.negatives.flagged[-1]),
            "unlabelled": int(np.isnan(labels).sum()),
            "lower_is_riskier": self.history.cases.lower_is_riskier,
            "distinct_scores": len(ranking) - 1,
            "days": len(workload.days),
            "base_rate": self.scan.base_rate,
            "volume": self.question.volume,
            "fit": workload.fit,
            "fit_meaning": workload.meaning,
            "capacity": workload.capacity() if self.deepest is not None else None,
            "floors": {
                "recall": self.question.min_recall,
                "precision": self.question.min_precision,
            },
            "betas": list(self.question.betas),
            **ranking_quality(self.scan),
            "constant_costs": self.table is not None and is_constant(self.table),
            "analytic_threshold": self._break_even,
            "band": self._band(),
            "held_out": self._stakes and self._stakes.held_out(workload),
            "base_rate_shift": self._shift(),
            "objective": self.question.objective or ("f1" if self.table is None else "cost"),
            "seconds": {"scan": self.seconds},
        }

    def comparisons(self) -> dict[str, pd.DataFrame]:
        question = self.question
        tables: dict[str, pd.DataFrame] = {}
        if question.objective == "cost" and self.scenario.costs.miss is None:
            raise InputError(
                f"{parameter('objective', 'cost')} needs costs. Set costs.miss, or choose f1 or f2."
            )
        if len(question.scores) > 1:
            scans = {question.scores[0]: self.scan}
            for name in question.scores[1:]:
                score = np.asarray(self.history.cases.columns[Column(name, "number")])
                scans[name] = Scan.of(self.history, score).at_base_rate(question.base_rate)
            tables |= compare_scores(scans, self.table, question.objective or "cost")
        if question.counts:
            tables["counts"] = cost_counts(question, constant_costs(self.scenario))
        return tables

    def _meeting(self, floors: dict[str, float]) -> int | None:
        """The cheapest. Without costs, the first to reach the recall, or else the most caught."""
        rates = self.every_cutoff
        met = [rates[rate].to_numpy() >= floor * (1 - 1e-12) for rate, floor in floors.items()]
        if not len(cutoffs := np.flatnonzero(np.all(met, axis=0))):
            return None
        if self.table is not None:
            return int(cutoffs[least(self._costs[cutoffs])])
        caught = self.scan.positives.count[cutoffs]
        return int(cutoffs[0 if "recall" in floors else caught.argmax()])

    def _band(self) -> Summary | None:
        if self.table is None:
            return None
        ends = np.flatnonzero(self.every_cutoff["plausible"])[[0, -1]].tolist()
        names = ("low", "high") if self.history.cases.lower_is_riskier else ("high", "low")
        return dict(zip(names, map(self.scan.ranking.threshold, ends), strict=True))

    def _shift(self) -> Summary | None:
        """The best cut-off at the file's own base rate, there and if it is kept at the new one."""
        if self.question.base_rate is None:
            return None
        table, observed = self.table, self.observed
        best = np.array(best_f(observed, 1) if table is None else [least(observed.costs(table))])
        before = pd.DataFrame(figures(observed, table, best))
        before["alerts_per_day"] = before["flagged"] * self._a_day
        return {
            "observed_base_rate": observed.base_rate,
            "before": records(before)[0],
            "kept": records(self.rows(best))[0],
        }

    @cached_property
    def _a_day(self) -> float:
        """Turns a total of the file into a figure a day."""
        volume = self.question.volume
        return 1 / len(self.workload.days) if volume is None else volume / len(self.history.cases)

    @cached_property
    def _stakes(self) -> Stakes | None:
        return None if self.table is None else Stakes(self.scan, self.table)

    @property
    def _costs(self) -> Floats:
        return self.every_cutoff["cost"].to_numpy()

    @cached_property
    def _break_even(self) -> float | None:
        return break_even(self.table) if self.table and is_constant(self.table) else None
