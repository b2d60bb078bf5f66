"""What a result rests on: the resolved scenario, as tables that finance can read and dispute."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from planner.core.scenario import Rule, Scenario
from planner.report.page import Block, Note, Table
from planner.report.words import MISSING, as_written

Resolved = Mapping[str, Any]

_MEANINGS = {
    "costs.miss": "The loss when a positive case is not stopped",
    "costs.review": "The extra cost of one more review",
    "costs.false_alarm": "The further cost of reviewing a case that proves negative",
    "costs.effectiveness": "The share of the loss that catching a case prevents",
    "costs.false_block": "The cost of blocking a negative case",
    "costs.expiry": "The cost of a held case that nobody reviews in time",
    "probability": "Stated to be a calibrated probability; a labelled history replaces it",
    "lower_is_riskier": "A lower score is the more suspicious",
    "labels.positive": "Labels that mean a positive case",
    "labels.negative": "Labels that mean a negative case",
    "labels.unknown": "Labels that mean an outcome is not known",
    "labels.mature_after": "Days after which a case with no positive label is negative",
    "calibration.by": "Each value of this column has its own calibration",
    "calibration.uses": "The further columns that a calibrator is given",
    "input.one_currency": "All amounts are stated to be in one currency",
    "input.one_day": "A file without a date column is stated to be one day's cases",
    "auto_block": "The cases that may be blocked without a review",
    "handling_minutes": "Minutes for one review, at speed 1",
    "actual_minutes": "Minutes that a review really took, at speed 1; no policy sees it",
    "capacity.cases": "Reviews a day, for the whole team",
    "capacity.minutes": "Minutes a day, for the whole team",
    "thresholds": "The cut-offs in use today",
    "backlog.days": "Working days for which a case stays open",
    "backlog.decay": "The share of a review's benefit lost with each day of waiting",
    "deadline.minutes": "Minutes from a case's arrival by which its review must end",
    "deadline.service_level": "The share of held cases that must be reviewed in time",
    "timezone": "The zone of the shifts",
    "bundle.by": "Cases that share this key are reviewed together",
    "bundle.extra_minutes": "The share of its minutes that each further case of a bundle takes",
    "audit.share": "The share of capacity that goes to a random sample",
    "audit.seed": "Fixes that sample",
}
_ASSUMPTION = {
    "name": "Name",
    "value": "Value",
    "range": "Range",
    "unit": "Unit",
    "source": "Source",
    "owner": "Owner",
    "effective": "In effect from",
    "causal": "Causal",
}
_CLASS = {key: key.capitalize() for key in ("name", "probability", "miss", "effectiveness")}
_LOOKUP = {"name": "Lookup", "key": "Key", "value": "Value"}
_ANALYST = {
    "name": "Name",
    "count": "People",
    "shift": "Shift",
    "minutes": "Minutes a day",
    "cases": "Cases a day",
    "speed": "Speed",
    "catch_rate": "Catch rate",
    "false_block_rate": "False block rate",
    "daily_cost": "Daily cost",
    "review_cost": "Review cost",
    "handling_minutes": "Minutes a review",
    "handles": "Handles",
    "days_off": "Days off",
}
_RULE = {key: key.replace("_", " ").capitalize() for key in Rule.model_fields} | {"where": "Covers"}
_CAUSAL = (
    "Labels show what happened, not what a review or a block changed. So they cannot confirm the "
    "effectiveness, a catch rate, the backlog's decay, that a block prevents the whole loss, or "
    "an assumption marked causal."
)


def assumptions(scenarios: Sequence[Scenario]) -> dict[str, list[Block]]:
    """By heading. A table that several scenarios share is shown once."""
    (first, shown), *others = ((each.name, _tables(each.resolved())) for each in scenarios)
    if not others:
        return {"Assumptions": [*shown, Note(_CAUSAL)]}
    differing: list[Table] = []
    for _, tables in others:
        differing += [table for table in tables if table not in (*shown, *differing)]
    blocks: list[Block] = [Note(f"Each is the same as {first}, but for what is shown here.")]
    for table in differing:
        names = ", ".join(name for name, tables in others if table in tables)
        blocks.append(replace(table, title=f"{table.title}, in {names}"))
    for table in shown:
        lacking = [name for name, own in others if all(table.title != each.title for each in own)]
        if lacking:
            blocks.append(Note(f"{table.title} of {first} do not apply in {', '.join(lacking)}."))
    return {f"Assumptions of {first}": [*shown, Note(_CAUSAL)], "The other scenarios": blocks}


def _tables(scenario: Resolved) -> list[Table]:
    named = [_named(name, given) for name, given in scenario["assumptions"].items()]
    analysts = [{"count": 1, "handles": "every case"} | one for one in scenario["analysts"]]
    rules = [{"where": "every case"} | rule for rule in scenario["rules"]]
    classes = [{"name": name} | each for name, each in scenario.get("classes", {}).items()]
    lookups = [
        {"name": name, "key": key, "value": value}
        for name, table in scenario.get("lookups", {}).items()
        for key, value in table.items()
    ]
    tables = [
        _records("Named assumptions", _ASSUMPTION, named),
        _settings(scenario),
        _records("Classes", _CLASS, classes),
        _records("Lookups", _LOOKUP, lookups),
        _records("Analysts", _ANALYST, analysts),
        _records("Rules", _RULE, rules),
    ]
    return [table for table in tables if table.rows]


def _named(name: str, assumption: Resolved) -> Resolved:
    span = " to ".join(map(as_written, assumption.get("range", ())))
    return {"name": name, "source": "not stated", **assumption, "range": span}


def _settings(scenario: Resolved) -> Table:
    rows = []
    for path, meaning in _MEANINGS.items():
        section, _, key = path.rpartition(".")
        value = (scenario.get(section, {}) if section else scenario).get(key)
        if value is not None and value is not False and value != []:
            rows.append((path, as_written(value), meaning))
    currency = scenario["currency"]
    title = f"Costs ({currency}) and settings" if currency else "Costs and settings"
    return Table(title, ("Setting", "Value or formula", "Meaning"), rows, (0, 1, 2))


def _records(title: str, headers: Mapping[str, str], records: Sequence[Resolved]) -> Table:
    """A row for each record, without the columns that all of them leave empty."""
    cells = [{key: as_written(record.get(key, "")) for key in headers} for record in records]
    used = [key for key in headers if any(row[key] for row in cells)]
    rows = [[row[key] or MISSING for key in used] for row in cells]
    return Table(title, [headers[key] for key in used], rows, range(len(used)))
