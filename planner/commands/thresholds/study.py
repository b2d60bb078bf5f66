"""Scan a labelled history, name the cut-offs worth a look, and say how sure each figure is."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial, reduce

import numpy as np
import pandas as pd

from planner.calibration import check_direction
from planner.capacity.by_clock import feasibility_of
from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.capacity.scan import FairLabels, Scan, is_constant, least
from planner.capacity.verdict import FeasibleCutoffs
from planner.capacity.workload import Workload
from planner.commands.thresholds import caveats
from planner.commands.thresholds.cheapest import CostUncertainty
from planner.commands.thresholds.counts import constant_costs, cost_counts
from planner.commands.thresholds.figures import (
    best_f,
    break_even,
    crossing,
    f_name,
    f_score,
    figures,
    ranking_quality,
    ratio,
    records,
)
from planner.commands.thresholds.question import ScanQuestion
from planner.commands.thresholds.result import (
    Band,
    BaseRateShift,
    Cutoff,
    Floors,
    ModelCutoff,
    Overlap,
    ThresholdsResult,
    as_table,
)
from planner.commands.thresholds.scores import compare_scores
from planner.commands.thresholds.stops import SliderStops
from planner.commands.thresholds.uncertainty import Intervals
from planner.core.arrays import EVERY, Floats, Ints, is_share
from planner.core.cases import Column, History
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.policies.simple import thresholds_in_use


class ThresholdStudy:
    def __init__(self, history: History, scenario: Scenario, question: ScanQuestion) -> None:
        check_direction(history, scenario)
        self.cases, self.scenario, self.question = history.cases, scenario, question
        self.labels, scope = FairLabels.of(history), Scope(self.cases, scenario)
        self.is_open = self.labels.unknown is not None
        is_costed = scenario.has_costs and not np.isnan(self.labels.labels).all()
        self.table = table = CostTable.of_history(scenario, scope, history) if is_costed else None
        workload = Workload.of(self.cases, scenario, question.volume, question.fit, question.date)
        self.seconds: Seconds = {}
        with timed(self.seconds, "scan"):
            self.observed = self._scan_of(self.cases.score)
            self.scan = scan = self.observed.at_base_rate(question.base_rate)
            self.workload = workload.reweighted(scan.sizes)
            self.reviews = Reviews.of(self.workload, scan.ranking, scope)
            # None where the roster needs a date.
            self.fitting: FeasibleCutoffs | None = None
            self.best = {"best": scan.cheapest(table) if table else None, "best_feasible": None}
            if workload.has_calendar:
                self.fitting = feasibility_of(self.reviews, scan.ranking, scope).feasible_cutoffs()
                if (best := self.best["best"]) is not None:
                    self.fitting.at(best)
                if table:
                    self.best["best_feasible"] = self.fitting.best(partial(scan.cheapest, table))
            betas = 1, 2, *question.betas
            self.best |= zip(map(f_name, betas), best_f(scan, *betas), strict=True)
        self.chance = None if table is None or self.is_open else CostUncertainty(scan, table)

    def result(self) -> ThresholdsResult:
        question, scan, workload, table = self.question, self.scan, self.workload, self.table
        found = {name: cutoff for name, cutoff in self._named().items() if cutoff is not None}
        typed = self._typed()
        chosen = np.array([*found.values(), *(scan.ranking.cutoff(t) for _, t in typed)])
        rows = self._rows(chosen, searched=len(found))
        named = dict(zip(found, rows, strict=False))
        given: dict[str, list[Cutoff]] = {"at": [], "in_use": [], "at_break_even": []}
        for position, (name, threshold) in enumerate(typed, len(found)):
            rows[position] = replace(rows[position], threshold=threshold)
            given[name].append(rows[position])
        cutoffs = as_table(rows)
        cutoffs.insert(0, "name", [*found, *(name for name, _ in typed)])
        positives, negatives = int(scan.positives.flagged[-1]), int(scan.negatives.flagged[-1])
        (roc_auc, average_precision), (models, overlaps) = ranking_quality(scan), self._models()
        points = cost_counts(question, constant_costs(self.scenario)) if question.counts else []
        return ThresholdsResult(
            scenario=self.scenario,
            warnings=tuple(self._warnings()),
            seconds=self.seconds,
            best=named.get("best"),
            best_feasible=named.get("best_feasible"),
            f1=named.get("f1"),
            f2=named.get("f2"),
            f_beta={name: named.get(name) for name in map(f_name, question.betas)},
            min_recall=named.get("min_recall"),
            min_precision=named.get("min_precision"),
            both_floors=named.get("both_floors"),
            crossing=named.get("crossing"),
            flag_nothing=named["flag_nothing"],
            flag_everything=named["flag_everything"],
            at=given["at"] or given["in_use"],
            in_use=given["in_use"],
            at_break_even=next(iter(given["at_break_even"]), None),
            cases=len(self.cases),
            positives=positives,
            negatives=negatives,
            unlabelled=len(self.cases) - positives - negatives,
            representative=not self.is_open,
            lower_is_riskier=self.cases.lower_is_riskier,
            distinct_scores=len(scan.ranking) - 1,
            days=len(workload.days),
            base_rate=None if self.is_open else scan.base_rate,
            volume=question.volume,
            fit=workload.fit,
            fit_meaning=workload.meaning,
            capacity=None if self.fitting is None else workload.capacity(),
            floors=Floors(question.min_recall, question.min_precision),
            betas=question.betas,
            roc_auc=roc_auc,
            average_precision=average_precision,
            constant_costs=table is not None and is_constant(table),
            analytic_threshold=self._break_even,
            band=self._band(),
            held_out=self.chance.held_out(workload) if self.chance else None,
            base_rate_shift=self._shift(),
            objective=question.objective or ("f1" if table is None else "cost"),
            by_model=models,
            overlaps=overlaps,
            operating_points=points,
            notes=tuple(self._notes()),
            cutoffs=cutoffs,
            scan=self._every_cutoff,
            stops=SliderStops(scan.ranking, self.reviews),
        )

    def _scan_of(self, score: Floats) -> Scan:
        ranking = Ranking.of(score, lower_is_riskier=self.cases.lower_is_riskier)
        return Scan.along(ranking, self.labels)

    def _named(self) -> dict[str, int | None]:
        floors = {"recall": self.question.min_recall, "precision": self.question.min_precision}
        given = {rate: floor for rate, floor in floors.items() if floor is not None}
        named = self.best | {f"min_{rate}": self._meeting({rate: given[rate]}) for rate in given}
        if len(given) > 1:
            named["both_floors"] = self._meeting(given)
        ends = {"flag_nothing": 0, "flag_everything": len(self.scan.ranking) - 1}
        return named | {"crossing": crossing(self.scan)} | ends

    def _typed(self) -> list[tuple[str, float]]:
        """The thresholds that are reported as they were given, each with its field's name."""
        like_probability = is_share(self.cases.risk)
        in_use = [*thresholds_in_use(self.scenario, self.cases.score).values()]
        in_use += [self.cases.as_risk(0.5)] * like_probability
        typed = [("at", threshold) for threshold in self.question.at]
        typed += [("in_use", threshold) for threshold in dict.fromkeys(in_use)]
        if like_probability and self._break_even is not None:
            typed.append(("at_break_even", self.cases.as_risk(self._break_even)))
        return typed

    @cached_property
    def _every_cutoff(self) -> pd.DataFrame:
        scan, reviews, days = self.scan, self.reviews, len(self.workload.days)
        columns = figures(scan, self.table)
        for beta in self.question.betas:
            tp, fp, fn = columns["tp"], columns["fp"], columns["fn"]
            columns[f_name(beta)] = f_score(tp, fp, tp + fn, beta)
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
        if self.chance is not None:
            columns["plausible"] = self.chance.band(columns["cost"])
        if self.workload.is_limited and self.fitting is not None:
            columns["feasible"] = self.fitting.feasible
        return pd.DataFrame(columns, copy=False)

    def _rows(self, cutoffs: Ints, searched: int = 0) -> list[Cutoff]:
        """With the intervals, which only these get. The first `searched` were chosen by label."""
        intervals = Intervals(self.scan, self.table, self.workload.day_of)
        ends = 0, len(self.scan.ranking) - 1
        is_searched = (np.arange(len(cutoffs)) < searched) & ~np.isin(cutoffs, ends)
        more = intervals.of_rates(cutoffs, is_searched)
        if self.workload.is_limited and self.fitting is not None:
            more["feasible"] = np.array(list(map(self.fitting.at, cutoffs.tolist())))
        if self.table is not None:
            costs, unknown = self._costs, self.scan.unknown()
            more["saving"] = np.where(unknown[cutoffs] > 0, np.nan, costs[0] - costs[cutoffs])
            if self.is_open:
                more["cost_low"], more["cost_high"] = self._cost_range(self.table)[:, cutoffs]
            else:
                more["over_best"] = np.maximum(costs[cutoffs] - costs[self.best["best"]], 0)
        rows = [Cutoff(**row) for row in records(self._every_cutoff.iloc[cutoffs].assign(**more))]
        if self.question.volume is None:
            return rows
        totals = cache(intervals.of_totals)
        return [
            replace(row, a_day=totals(cutoff, searched=by_search).times(self._a_day))
            for row, cutoff, by_search in zip(rows, cutoffs, is_searched, strict=True)
        ]

    def _cost_range(self, table: CostTable) -> Floats:
        """(2, cut-offs) With the unknown outcomes falling the best way, and the worst."""
        classes = table.each_class()
        reviewed = [each.miss - each.of_review(EVERY).if_positive for each in classes]
        reviewed.append(-table.of_review(EVERY).if_negative)
        missed = self.scan.unknown(reduce(np.maximum, (each.miss for each in classes)))
        low = self.scan.unknown(reduce(np.minimum, reviewed))
        high = self.scan.unknown(reduce(np.maximum, reviewed)) + missed[-1] - missed
        return self._costs + np.array([low, high])

    def _models(self) -> tuple[list[ModelCutoff] | None, list[Overlap] | None]:
        question = self.question
        if question.objective == "cost" and not self.scenario.has_costs:
            raise InputError(
                f"{parameter('objective', 'cost')} needs costs. Set costs.miss, or choose f1 or f2."
            )
        if len(question.scores) < 2:
            return None, None
        self.labels.require_sample("Comparing scores")
        scans = {question.scores[0]: self.scan}
        for name in question.scores[1:]:
            score = np.asarray(self.cases.columns[Column(name, "number")])
            scans[name] = self._scan_of(score).at_base_rate(question.base_rate)
        return compare_scores(scans, self.table, question.objective or "cost")

    def _meeting(self, floors: dict[str, float]) -> int | None:
        """The cheapest that meets the floors, however any unknown outcomes fall.

        Where costs are not known, the first to reach the recall, or else the most caught.
        """
        tp, fp, unknown = self.scan.positives.count, self.scan.negatives.count, self.scan.unknown()
        wholes = {"precision": tp + fp + unknown, "recall": tp[-1] + unknown[-1] - unknown}
        met = [ratio(tp, wholes[rate]) >= floor * (1 - 1e-12) for rate, floor in floors.items()]
        if not len(cutoffs := np.flatnonzero(np.all(met, axis=0))):
            return None
        if self.chance is not None:
            return int(cutoffs[least(self._costs[cutoffs])])
        return int(cutoffs[0 if "recall" in floors else tp[cutoffs].argmax()])

    def _band(self) -> Band | None:
        if self.chance is None:
            return None
        ends = np.flatnonzero(self._every_cutoff["plausible"])[[0, -1]].tolist()
        fewest, most = map(self.scan.ranking.threshold, ends)
        return Band(fewest, most) if self.cases.lower_is_riskier else Band(most, fewest)

    def _shift(self) -> BaseRateShift | None:
        if self.question.base_rate is None:
            return None
        table, observed = self.table, self.observed
        best = np.array(best_f(observed, 1) if table is None else [observed.cheapest(table)])
        [row] = records(figures(observed, table, best))
        before = Cutoff(**row, alerts_per_day=row["flagged"] * self._a_day)
        return BaseRateShift(observed.base_rate, before, self._rows(best)[0])

    def _warnings(self) -> Iterator[str]:
        yield from caveats.about_missing_figures(self.scan)
        if self.chance is not None and not self._costs[0] + self._costs[-1]:
            yield "Every cost is zero, so all cut-offs tie."
        if self.fitting is None and self.workload.is_limited:
            yield (
                "Capacity depends on the day and the cases have no dates, so no cut-off was "
                f"checked against it. Name a day with {parameter('date')}."
            )
        yield from caveats.about_labels(self.labels)
        any_fits = self.fitting is None or bool(self.fitting.feasible.any())
        yield from caveats.about_rules(self.reviews, any_fits=any_fits)

    def _notes(self) -> Iterator[str]:
        yield from caveats.left_out(self.scenario)
        if not self.scenario.has_costs:
            yield "There are no costs, so no cut-off is the cheapest. Set costs.miss for that."

    @cached_property
    def _a_day(self) -> float:
        """Turns a total of the file into a figure a day."""
        volume = self.question.volume
        return 1 / len(self.workload.days) if volume is None else volume / len(self.cases)

    @cached_property
    def _costs(self) -> Floats:
        """(cut-offs,) Of the labelled cases."""
        assert self.table is not None
        return (
            self.scan.costs(self.table) if self.is_open else self._every_cutoff["cost"].to_numpy()
        )

    @cached_property
    def _break_even(self) -> float | None:
        return break_even(self.table) if self.table and is_constant(self.table) else None
