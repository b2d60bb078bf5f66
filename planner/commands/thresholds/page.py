"""The page of a scan: the cut-off to use, the others beside it, and how sure the choice is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from planner.commands.thresholds.charts import evidence
from planner.commands.thresholds.result import (
    DAYS_A_YEAR,
    BaseRateShift,
    Cutoff,
    Estimate,
    HeldOut,
    ModelCutoff,
    ThresholdsResult,
)
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import (
    MISSING,
    count,
    cut_off,
    money,
    number,
    percent,
    ratio,
    signed,
    span,
)

Row = TypeVar("Row", bound=Cutoff)
Cells = dict[str, Callable[[Row], str]]
Named = Sequence[tuple[str, Row]]

_CROSSING = "Equal error rates"
_COST_BLIND = "Best F", _CROSSING, "Flag everything"


def page(result: ThresholdsResult) -> Page:
    if result.cases is None:
        return Page("Thresholds", _answer_without_file(result), list(_without_file(result)))
    return Page("Thresholds", _answer(result), list(_blocks(result)), partial(_evidence, result))


def _evidence(result: ThresholdsResult) -> list[Block]:
    assert result.scan is not None
    charts = evidence(result, result.scan) if result.representative else []
    return [
        *charts,
        _table("Rates, with 95% intervals", _named(result), _THRESHOLD | _rates(result)),
    ]


def _answer(result: ThresholdsResult) -> str:
    best, feasible, f1, nothing = result.best, result.best_feasible, result.f1, result.flag_nothing
    assert nothing is not None
    if not result.representative:
        answer = "These labels do not speak for every case, so recall and cost are only ranges."
        if (sure := feasible or best) is None:
            return f"{answer} They cannot tell which threshold is cheapest."
        among = " that the team can work" * (sure.feasible is True)
        choice = "to " * (sure.threshold is None) + cut_off(sure.threshold)
        return f"{answer} Whatever the rest, the cheapest{among} is {choice}."
    if best is None:
        if f1 is None:
            return "No threshold can be recommended, because no case is known to be positive."
        return (
            f"The best F1 is at {cut_off(f1.threshold)}, which flags {number(f1.flagged)} of "
            f"{count(result.cases or 0, 'case')} and catches {percent(f1.recall)} of positives."
        )
    cost, passing = (money(result.currency, row.cost) for row in (best, nothing))
    none_fits = nothing.feasible is False and feasible is None
    why = "miss deadlines" if result.scenario.deadline else "overload the team"
    end = "." + f" No threshold fits: the reviews that the rules require already {why}." * none_fits
    if best.threshold is None:
        return f"Flagging nothing is cheapest on this file, at {cost}{end}"
    answer = (
        f"The cheapest threshold on this file is {cut_off(best.threshold)}, which costs {cost} "
        f"against {passing} for flagging nothing"
    )
    if nothing.plausible:
        answer += ", a difference that is not established"
    if feasible and best.feasible is False:
        fits = "to flag nothing" if feasible.threshold is None else cut_off(feasible.threshold)
        fault = "misses deadlines" if result.scenario.deadline else "overloads the team"
        return f"{answer}. It {fault}: the cheapest that fits is {fits}."
    return f"{answer}{end}"


def _blocks(result: ThresholdsResult) -> Iterator[Block]:
    named = _named(result)
    # Where costs decide, cut-offs that were chosen without them are only background.
    others = [row for row in named if result.best and row[0].startswith(_COST_BLIND)]
    yield _side_by_side(result, "Side by side", [row for row in named if row not in others])
    if others:
        yield replace(_side_by_side(result, "Other cut-offs", others), brief=False)
    if facts := list(_sureness(result)):
        yield Facts(facts)
    if facts := list(_facts(result)):
        yield Facts(facts, brief=False)
    row = result.best or result.f1 or result.best_feasible or result.flag_everything
    if row and row.a_day:
        figures = [
            (name.capitalize(), _estimate(figure), _estimate(figure.times(DAYS_A_YEAR)))
            for name, figure in row.a_day.by_name.items()
        ]
        title = f"{_threshold(row)} at {number(result.volume)} cases a day, with 95% intervals"
        yield Table(title.capitalize(), ("", "A day", "A year"), figures, brief=True)
    if result.base_rate_shift:
        yield _shifted(result, result.base_rate_shift)
    if result.by_model:
        yield from _models(result, result.by_model)
    if result.operating_points:
        yield _operating_points(result)
    for name, met in _floors(result):
        if met is None:
            verb = "has" if result.representative else "is known to have"
            yield Note(f"No threshold {verb} {name[0].lower()}{name[1:]}.", brief=True)
    yield from (Note(text, brief=True) for text in result.notes)


def _sureness(result: ThresholdsResult) -> Iterator[tuple[str, str]]:
    if result.lower_is_riskier:
        yield "Flagged means", "a score at or below the threshold"
    if band := result.band:
        low, high = ("flagging nothing" if t is None else cut_off(t) for t in (band.low, band.high))
        others = "none" if band.low == band.high else f"from {low} up to {high}"
        yield "May be just as cheap", others
        yield "On unseen cases", _held_out(result.held_out, result.currency)


def _facts(result: ThresholdsResult) -> Iterator[tuple[str, str]]:
    if (row := result.best or result.f1) and row.threshold is not None:
        rates = f"recall {_recall(row)}, precision {_precision(row)}"
        yield f"At {cut_off(row.threshold)} (95%)", rates
    if result.constant_costs:
        yield "Break-even", _break_even(result) + _why_it_differs(result)
    if result.average_precision is not None:
        area, precision = ratio(result.roc_auc), ratio(result.average_precision)
        yield "Ranking", f"ROC AUC {area}, average precision {precision}"
    if _is_limited(result):
        yield "Fits means", result.fit_meaning


def _held_out(held: HeldOut | None, currency: str) -> str:
    if held is None:
        return "there are too few labels to hold any out"
    how = f"{held.folds}-fold cross-validation costs"
    if held.method == "later_days":
        how = f"{cut_off(held.threshold)}, tuned before {held.start}, then costs"
    return (
        f"{how} {money(currency, held.cost)}, against {number(held.in_sample_cost)} in "
        f"hindsight and {number(held.flag_nothing_cost)} for flagging nothing"
    )


def _break_even(result: ThresholdsResult) -> str:
    if result.analytic_threshold is None:
        return "a review never pays, even on a sure positive"
    return f"a review pays above a probability of {result.analytic_threshold:.3g}"


def _why_it_differs(result: ThresholdsResult) -> str:
    if result.analytic_threshold is None or not result.representative:
        return ""
    if (row := result.at_break_even) is None:
        return "; these scores are not probabilities"
    if row.plausible:
        return "; as a threshold, these labels cannot tell it from the cheapest"
    over = money(result.currency, row.over_best)
    return f"; as a threshold it costs {over} more, so the score is not a true probability"


def _answer_without_file(result: ThresholdsResult) -> str:
    if not (points := result.operating_points):
        return f"At these costs, {_break_even(result)}."
    if result.best is not None and len(points) > 1:
        return f"On these counts, point {points.index(result.best) + 1} is the cheapest."
    first = points[0]
    cost = "" if first.cost is None else f", and costs {money(result.currency, first.cost)}"
    return (
        f"Point 1 flags {number(first.flagged)}, with a precision of "
        f"{percent(first.precision)} and a recall of {percent(first.recall)}{cost}."
    )


def _without_file(result: ThresholdsResult) -> Iterator[Block]:
    if result.operating_points:
        yield _operating_points(result)
        if result.constant_costs:
            yield Facts([("Break-even", _break_even(result))])
    if len(result.operating_points) > 1:
        yield Note(
            "Counts alone cannot establish a difference between points. A file can.", brief=True
        )
    if result.analytic_threshold is not None:
        yield Note(
            "The break-even is a threshold only for a score that is a true probability.", brief=True
        )


def _side_by_side(result: ThresholdsResult, title: str, rows: Named[Cutoff]) -> Table:
    cells = _THRESHOLD | _FLAGGED | _RATES | (_COSTS if result.best else _F_SCORES)
    if not result.representative:
        cells = _THRESHOLD | _FLAGGED | {"Precision": _precision, "Recall": _recall}
        if result.scenario.has_costs:
            cells["Saving"] = lambda row: number(row.saving)
    if _is_limited(result):
        cells["Fits"] = lambda row: "yes" if row.feasible else "no"
    return _table(title, rows, cells)


def _shifted(result: ThresholdsResult, shift: BaseRateShift) -> Table:
    after = percent(result.base_rate)
    rows = [
        (f"Best at {percent(shift.observed_base_rate)}", shift.before),
        (f"The same at {after}", shift.kept),
        (f"Best at {after}", result.best or result.f1 or shift.kept),
    ]
    cells = _THRESHOLD | {
        "Precision": _RATES["Precision"],
        "Alerts a day": lambda row: number(row.alerts_per_day),
        "Share saved": lambda row: percent(row.share_saved),
    }
    return _table("When the base rate shifts", rows, cells)


def _models(result: ThresholdsResult, models: Sequence[ModelCutoff]) -> Iterator[Table]:
    cells: Cells[ModelCutoff] = {**_THRESHOLD, **_FLAGGED, "Caught": lambda row: number(row.tp)}
    cells |= _COSTS if result.best else {}
    quality: Cells[ModelCutoff] = {
        **_F_SCORES,
        "ROC AUC": lambda row: ratio(row.roc_auc),
        "Avg precision": lambda row: ratio(row.average_precision),
    }
    own_best = f"Each score at its own best {result.objective.replace('f', 'F')}"
    bases = ("own_best", own_best, quality), ("equal_volume", "At equal volume", _RATES)
    for basis, title, more in bases:
        rows = [(row.score, row) for row in models if row.basis == basis]
        yield _table(title, rows, {**cells, **more})
    pairs = [
        (
            f"{row.score}, {row.other}: {row.basis.replace('_', ' ')}",
            *map(number, (row.both, row.only_score, row.only_other)),
            percent(row.jaccard),
        )
        for row in result.overlaps or ()
    ]
    yield Table("What they flag", ("", "Both", "First only", "Second only", "Overlap"), pairs)


def _operating_points(result: ThresholdsResult) -> Table:
    cells, first = _FLAGGED | _rates(result), result.operating_points[0]
    if first.cost is not None:
        cells["Cost"] = _COSTS["Cost"]
    if first.a_day:
        cells["Alerts a day"] = lambda row: number(row.a_day.alerts.value if row.a_day else None)
    if first.a_day and first.a_day.cost:
        cells["Cost a day"] = lambda row: number(
            row.a_day.cost.value if row.a_day and row.a_day.cost else None
        )
    named = [(f"Point {number}", row) for number, row in enumerate(result.operating_points, 1)]
    return _table("Operating points, with 95% intervals", named, cells)


def _rates(result: ThresholdsResult) -> Cells[Cutoff]:
    def f_beta(name: str, row: Cutoff) -> str:
        return ratio(row.f_beta[name])

    others = (f"f{beta:g}" for beta in result.betas if beta not in (1, 2))
    cells = {"Precision": _precision, "Recall": _recall, **_F_SCORES}
    return cells | {f"F{name[1:]}": partial(f_beta, name) for name in others}


def _floors(result: ThresholdsResult) -> list[tuple[str, Cutoff | None]]:
    floors = [
        ("Recall", result.floors.recall, result.min_recall),
        ("Precision", result.floors.precision, result.min_precision),
    ]
    rows = [(f"{rate} of {100 * at:g}% or more", row) for rate, at, row in floors if at is not None]
    return rows + [("Both floors met", result.both_floors)] * (len(rows) > 1)


def _named(result: ThresholdsResult) -> Named[Cutoff]:
    typed = {row.threshold: ("Asked for", row) for row in result.at}
    for row in result.in_use:
        is_stated = row.threshold in (result.scenario.thresholds or ())
        typed[row.threshold] = "In use" if is_stated else "Halfway", row
    best_f = {"f1": result.f1, "f2": result.f2, **result.f_beta}
    rows = [
        ("Cheapest", result.best),
        ("Cheapest that fits", result.best_feasible if _is_limited(result) else None),
        *_floors(result),
        *((f"Best F{name[1:]}", row) for name, row in best_f.items()),
        (_CROSSING, result.crossing),
        *typed.values(),
        ("Flag nothing", result.flag_nothing),
        ("Flag everything", result.flag_everything),
    ]
    return [(name, row) for name, row in rows if row]


def _is_limited(result: ThresholdsResult) -> bool:
    return result.flag_nothing is not None and result.flag_nothing.feasible is not None


def _table(title: str, rows: Named[Row], cells: Mapping[str, Callable[[Row], str]]) -> Table:
    if "Over best" in cells and any(_is_doubtful(row) for _, row in rows):
        title += " (~ marks a difference that may be chance)"
    lines = [(name, *(cell(row) for cell in cells.values())) for name, row in rows]
    return Table(title, ("", *cells), lines, brief=True)


def _threshold(row: Cutoff) -> str:
    return MISSING if row.threshold is None else cut_off(row.threshold)


def _is_doubtful(row: Cutoff) -> bool:
    return bool(row.plausible and row.over_best)


def _estimate(figure: Estimate, spell: Callable[[float | None], str] = number) -> str:
    ends = span(figure.low, figure.high, spell)
    return ends if figure.value is None else f"{spell(figure.value)} ({ends})"


def _share(value: float | None, low: float | None, high: float | None) -> str:
    return (
        MISSING if low is None or high is None else _estimate(Estimate(value, low, high), percent)
    )


def _precision(row: Cutoff) -> str:
    return _share(row.precision, row.precision_low, row.precision_high)


def _recall(row: Cutoff) -> str:
    return _share(row.recall, row.recall_low, row.recall_high)


_THRESHOLD: Cells[Cutoff] = {"Threshold": _threshold}
_FLAGGED: Cells[Cutoff] = {"Flagged": lambda row: number(row.flagged)}
_RATES: Cells[Cutoff] = {
    "Precision": lambda row: percent(row.precision),
    "Recall": lambda row: percent(row.recall),
}
_F_SCORES: Cells[Cutoff] = {"F1": lambda row: ratio(row.f1), "F2": lambda row: ratio(row.f2)}
_COSTS: Cells[Cutoff] = {
    "Cost": lambda row: number(row.cost),
    "Over best": lambda row: f"{'~' * _is_doubtful(row)}{signed(row.over_best)}",
}
