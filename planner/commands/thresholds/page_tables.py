"""The tables on the page of a scan."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from planner.core.summary import Summary
from planner.report.page import Table
from planner.report.words import MISSING, cut_off, number, percent, ratio, signed, with_interval

Cell = Callable[[Summary], str]
Named = Sequence[tuple[str, Summary]]


def floors(summary: Summary) -> dict[str, str]:
    names = {
        f"min_{rate}": f"{rate.capitalize()} of {100 * floor:g}% or more"
        for rate, floor in summary["floors"].items()
        if floor is not None
    }
    return names | ({"both_floors": "Both floors met"} if len(names) > 1 else {})


def side_by_side(summary: Summary) -> Table:
    rows, title = _named(summary), "Side by side"
    columns = {"Threshold": _threshold, "Flagged": _number("flagged")}
    columns |= {"Precision": _percent("precision"), "Recall": _percent("recall")}
    if summary["best"]:
        columns |= {"Cost": _number("cost"), "Over best": _over_best}
        title = _with_key(title, rows)
    else:
        columns |= {"F1": _ratio("f1"), "F2": _ratio("f2")}
    if "feasible" in summary["flag_nothing"]:
        columns["Fits"] = lambda row: "yes" if row["feasible"] else "no"
    return _table(title, rows, columns)


def intervals(summary: Summary) -> Table:
    columns = {"Threshold": _threshold} | _rates(summary)
    return _table("Rates, with 95% intervals", _named(summary), columns)


def at_volume(summary: Summary) -> Table:
    row = summary["best"] or summary["f1"] or summary["flag_everything"]
    figures = [
        (
            name.capitalize(),
            with_interval(row, f"{name}_per_day"),
            with_interval(row, f"{name}_per_year"),
        )
        for name in ("alerts", "caught", "cost", "saving")
        if f"{name}_per_day" in row
    ]
    title = f"{_threshold(row)} at {number(summary['volume'])} cases a day, with 95% intervals"
    return Table(title.capitalize(), ("", "A day", "A year"), figures)


def shifted(summary: Summary) -> Table:
    shift, after = summary["base_rate_shift"], percent(summary["base_rate"])
    rows = [
        (f"Best at {percent(shift['observed_base_rate'])}", shift["before"]),
        (f"The same at {after}", shift["kept"]),
        (f"Best at {after}", summary["best"] or summary["f1"]),
    ]
    columns = {"Threshold": _threshold, "Precision": _percent("precision")}
    columns |= {"Alerts a day": _number("alerts_per_day"), "Share saved": _percent("share_saved")}
    return _table("When the base rate shifts", rows, columns)


def models(summary: Summary) -> Iterator[Table]:
    own_best = f"Each score at its own best {summary['objective'].replace('f', 'F')}"
    columns = {"Threshold": _threshold, "Flagged": _number("flagged"), "Caught": _number("tp")}
    if summary["best"]:
        columns |= {"Cost": _number("cost"), "Over best": _over_best}
    quality = {"F1": _ratio("f1"), "F2": _ratio("f2"), "ROC AUC": _ratio("roc_auc")}
    quality["Avg precision"] = _ratio("average_precision")
    rates = {"Precision": _percent("precision"), "Recall": _percent("recall")}
    bases = {"own_best": (own_best, quality), "equal_volume": ("At equal volume", rates)}
    for basis, (title, more) in bases.items():
        rows = [(row["score"], row) for row in summary["models"] if row["basis"] == basis]
        yield _table(_with_key(title, rows), rows, columns | more)
    pairs = [
        (f"{row['score']}, {row['other']}: {row['basis'].replace('_', ' ')}", row)
        for row in summary["overlap"]
    ]
    shared = {"Both": _number("both"), "First only": _number("only_score")}
    shared |= {"Second only": _number("only_other"), "Overlap": _percent("jaccard")}
    yield _table("What they flag", pairs, shared)


def counts(summary: Summary) -> Table:
    rows = summary["counts"]
    columns = {"Flagged": _number("flagged")} | _rates(summary)
    optional = {"Cost": "cost", "Alerts a day": "alerts_per_day", "Cost a day": "cost_per_day"}
    columns |= {header: _number(key) for header, key in optional.items() if key in rows[0]}
    named = [(f"Point {position}", row) for position, row in enumerate(rows, 1)]
    return _table("Operating points, with 95% intervals", named, columns)


def _rates(summary: Summary) -> dict[str, Cell]:
    return {
        "Precision": lambda row: with_interval(row, "precision", percent),
        "Recall": lambda row: with_interval(row, "recall", percent),
        **{f"F{beta:g}": _ratio(f"f{beta:g}") for beta in (1, 2, *summary["betas"])},
    }


def _named(summary: Summary) -> Named:
    names = {"best": "Cheapest"}
    if "feasible" in summary["flag_nothing"]:
        names["best_feasible"] = "Cheapest that fits"
    names |= floors(summary)
    names |= {f"f{beta:g}": f"Best F{beta:g}" for beta in (1, 2, *summary["betas"])}
    names["crossing"] = "FPR meets FNR"
    in_use = summary["scenario"].get("thresholds", ())
    typed = {row["threshold"]: ("Asked for", row) for row in summary["at"]}
    for row in summary["in_use"]:
        typed[row["threshold"]] = "In use" if row["threshold"] in in_use else "Halfway", row
    return [
        *((name, summary[key]) for key, name in names.items() if summary[key]),
        *typed.values(),
        ("Flag nothing", summary["flag_nothing"]),
        ("Flag everything", summary["flag_everything"]),
    ]


def _table(title: str, rows: Named, columns: Mapping[str, Cell]) -> Table:
    cells = [(name, *(cell(row) for cell in columns.values())) for name, row in rows]
    return Table(title, ("", *columns), cells)


def _threshold(row: Summary) -> str:
    return MISSING if row["threshold"] is None else cut_off(row["threshold"])


def _over_best(row: Summary) -> str:
    return f"{'~' * _is_doubtful(row)}{signed(row['over_best'])}"


def _is_doubtful(row: Summary) -> bool:
    return bool(row.get("plausible") and row["over_best"])


def _with_key(title: str, rows: Named) -> str:
    marked = any(_is_doubtful(row) for _, row in rows)
    return f"{title} (~ marks a difference that is not established)" if marked else title


def _number(key: str) -> Cell:
    return lambda row: number(row[key])


def _percent(key: str) -> Cell:
    return lambda row: percent(row.get(key))


def _ratio(key: str) -> Cell:
    return lambda row: ratio(row[key])
