"""What `rule` says about the rule that it exports."""

import math

from planner.commands.rule.result import Replayed, RuleResult
from planner.core.errors import quoted
from planner.report.page import Block, Note, Page, Table
from planner.report.words import count, cut_off, money, number, percent


def page(result: RuleResult) -> Page:
    split, saving = result.split, result.tested.expected_saving
    days = "the cases that it was tuned on"
    if split is not None:
        days = f"{count(split.test_days, 'day')} from {split.first_day} that it was not tuned on"
    headers = ("Decided by", "Expected saving", "Held", "Expired", "In time", "Blocked")
    rows = [_row("rule.json, rule.sql", result.tested), _row("bands.csv", result.banded)]
    blocks: list[Block] = [
        Table("On those cases", headers, rows, brief=True),
        Note(_about_bands(result), brief=True),
        Note("A case that lacks a value which the rule needs is held, with priority 0."),
        *(Note(sentence, warning=True) for sentence in result.not_kept),
    ]
    answer = f"The rule is expected to save {money(result.currency, saving)} on {days}."
    return Page("Exported rule", answer, blocks, lambda: [_bands(result)])


def _row(name: str, of: Replayed) -> tuple[str, ...]:
    counts = f"{of.held:,}", f"{of.expired:,}", percent(of.in_time), f"{of.blocked:,}"
    return name, number(of.expected_saving), *counts


def _about_bands(result: RuleResult) -> str:
    lost, whole, scenario = result.bands_give_up, result.tested.expected_saving, result.scenario
    share = f" ({percent(abs(lost) / whole)})" if whole > 0 else ""
    change = f"{'give up' if lost >= 0 else 'happen to add'} {money(result.currency, abs(lost))}"
    steps = f"the score and {quoted(result.amount_column)}" if result.amount_column else "the score"
    text = f"The bands know only {steps}, and {change}{share}."
    if hours := max(result.bands.get("hours", [""])):
        text += f" To keep the service level, they hold only cases that arrive in {hours}."
    if scenario.rules or (scenario.auto_block and scenario.auto_block.names):
        text += " Your engine must apply the scenario's rules and `auto_block` first."
    return text


def _bands(result: RuleResult) -> Table:
    bands = result.bands.drop(columns="hours", errors="ignore")
    rows = [
        (*("" if math.isnan(end) else cut_off(end) for end in ends), action, number(priority))
        for *ends, action, priority in bands.itertuples(index=False)
    ]
    headers = [name.replace("_", " ") for name in bands]
    return Table("Bands (a blank end is open)", headers, rows, (4,))
