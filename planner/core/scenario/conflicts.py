"""Settings that are each valid but do not fit together."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from planner.core.errors import InputError, quoted, suggest
from planner.core.scenario.classes import faulty_classes
from planner.core.scenario.draft import spelling_in
from planner.core.scenario.sections import MAX_PEOPLE

if TYPE_CHECKING:
    from planner.core.scenario.scenario import Scenario


def conflicts_in(scenario: "Scenario") -> list[tuple[str, str]]:
    """The path of each, and how to mend it."""
    checks = _missing_settings, _two_waits, _name_clashes, _misused_names, _faulty_lookups
    of_sections = _faulty_escalations, faulty_classes
    return [conflict for check in (*checks, *of_sections) for conflict in check(scenario)]


def _missing_settings(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    needs_minutes = "A limit in minutes needs handling_minutes, the length of a review. Add it."
    needs_cost = "It needs costs.false_block, the cost of blocking a good case. Add it."
    if scenario.handling_minutes is None:
        untimed = [analyst for analyst in scenario.analysts if analyst.handling_minutes is None]
        team_has_minutes = scenario.capacity and scenario.capacity.minutes is not None
        if team_has_minutes and (untimed or not scenario.analysts):
            yield "capacity.minutes", needs_minutes
        for analyst in untimed:
            if analyst.minutes is not None:
                yield f"analysts.{analyst.name}.minutes", needs_minutes
            elif analyst.shift is not None and scenario.deadline is None:
                yield f"analysts.{analyst.name}.shift", needs_minutes
    if scenario.costs.false_block is None:
        if scenario.auto_block is not None:
            yield "auto_block", needs_cost
        for analyst in scenario.analysts:
            if analyst.false_block_rate.constant != 0:
                yield f"analysts.{analyst.name}.false_block_rate", needs_cost


def _two_waits(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    if scenario.deadline and scenario.backlog:
        yield "deadline", "It and backlog both say how long a case can wait. Keep one."


def _name_clashes(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    people = sum(1 if analyst.count is None else analyst.count for analyst in scenario.analysts)
    if people > MAX_PEOPLE:
        yield "analysts", f"There are {people:,} people, and the most is {MAX_PEOPLE:,}."
        return
    names = {
        "analysts": [name for a in scenario.analysts for name in dict.fromkeys((a.name, *a.names))],
        "rules": [rule.name for rule in scenario.rules],
    }
    for section, listed in names.items():
        for name, times in Counter(listed).items():
            if times > 1:
                yield f"{section}.{name}", f"{times} {section} have this name. Rename one."


def _faulty_escalations(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    roles = [analyst.name for analyst in scenario.analysts]
    above = {each.name: each.escalates.to for each in scenario.analysts if each.escalates}
    in_a_cycle: set[str] = set()
    for name, to in above.items():
        path, chain = f"analysts.{name}.escalates.to", {name: None}
        if to not in roles:
            yield path, f"There is no role {quoted(to)} among the analysts. {suggest(to, roles)}"
        while to in above and to not in chain:
            chain[to], to = None, above[to]
        if to == name and name not in in_a_cycle:
            in_a_cycle.update(chain)
            cycle = " to ".join([*chain, name])
            yield path, f"Escalations go in a cycle: {cycle}. One role must have the last word."
    if above and "escalated" in (rule.name for rule in scenario.rules):
        yield "rules.escalated", "Plans use this name for the escalated cases. Rename the rule."


def _misused_names(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    names = scenario.columns
    hidden = {names.label: "the label"}
    # A saved run may have a column of the default name. The case file's reader refuses it there.
    if "label_date" in names.model_fields_set:
        hidden[names.label_date] = "the label's date"
    leaks = {
        name: f"It uses {what}, {quoted(name)}, which is not known when a plan is made. Remove it."
        for name, what in hidden.items()
    }
    for path, formula, role in scenario.all_formulas():
        for name, leak in leaks.items():
            if name in formula.names and name not in scenario.assumptions:
                yield path, leak
        if not formula.names.isdisjoint(scenario.assumptions):
            try:
                formula.columns(role, scenario.assumptions)
            except InputError as error:
                yield path, str(error)
    named = [
        ("bundle.by", scenario.bundle.by if scenario.bundle else None),
        ("calibration.by", scenario.calibration.by),
        *(("calibration.uses", name) for name in scenario.calibration.uses),
    ]
    yield from ((path, leaks[name]) for path, name in named if name in leaks)


def _faulty_lookups(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    tables = scenario.lookups
    for name in tables:
        if name in scenario.assumptions:
            yield f"lookups.{name}", "An assumption has this name too. Rename one."
    for path, formula, _ in scenario.all_formulas():
        for name, key in formula.lookups:
            if (table := tables.get(spelling_in(tables, name))) is None:
                offer = suggest(name, tables) if tables else "Add it under lookups."
                yield path, f"There is no lookup {quoted(name)}. {offer}"
            elif isinstance(key, str) and spelling_in(table, key) not in table:
                yield path, f"lookups.{name} has no key {quoted(key)}. {suggest(key, table)}"
