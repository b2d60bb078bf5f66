"""The page of one explained decision."""

from collections.abc import Iterator
from dataclasses import replace

from planner.commands.explain.result import ExplainResult
from planner.core.errors import quoted
from planner.policies.choice import OPTIMAL
from planner.report.page import Facts, Note, Page, Table
from planner.report.words import Spelling, count, money, number

_MOST_OPTIONS = 12
_PAST = {"pass": "passed without review", "review": "reviewed", "block": "blocked"}


def page(result: ExplainResult) -> Page:
    by = f" by {result.analyst}" if result.analyst else ""
    turns = (replace(note, brief=True) for note in _turns(result))
    return Page(
        title=f"Case {result.id}",
        answer=f"Case {result.id} is {_PAST[result.action]}{by}. {result.because}",
        blocks=[_facts(result), _options(result), *_limits(result), *turns],
    )


def _facts(result: ExplainResult) -> Facts:
    costs = result.costs
    facts = [
        ("Score", f"{result.score:.6g}" + " (lower is riskier)" * result.lower_is_riskier),
        ("Probability", f"{result.probability:.6g}"),
        ("Miss cost", money(result.currency, costs.miss)),
        ("False-alarm cost", money(result.currency, costs.false_alarm)),
        ("Effectiveness", f"{costs.effectiveness:.4g}"),
    ]
    for name, each in (result.classes or {}).items():
        terms = (
            f"miss cost {money(result.currency, each.miss)}, effectiveness {each.effectiveness:.4g}"
        )
        facts.append((f"Class {name}", f"probability {each.probability:.6g}, {terms}"))
    if result.start:
        facts.append(("Review", f"{result.start} to {result.end}"))
    if result.due:
        facts.append(("Due", result.due))
    if result.rules:
        facts.append(("Rules", ", ".join(result.rules)))
    if result.bundled_with:
        facts.append(("Bundled with", count(len(result.bundled_with), "other case")))
    return Facts(facts)


def _options(result: ExplainResult) -> Table:
    rows = [
        (
            option.action + (f" by {option.analyst}" if option.analyst else ""),
            number(option.minutes),
            number(option.cost_if_positive),
            number(option.cost_if_negative),
            number(option.expected_cost),
            number(option.expected_saving),
        )
        for option in result.alternatives[:_MOST_OPTIONS]
    ]
    p = result.probability
    return Table(
        f"Expected cost = {p:.4g} x cost if positive + {1 - p:.4g} x cost if negative",
        ("Action", "Minutes", "If positive", "If negative", "Expected cost", "Saving"),
        rows,
    )


def _limits(result: ExplainResult) -> Iterator[Table]:
    rows = [
        (limit.name, number(limit.needs), number(limit.left), number(limit.price))
        for limit in result.kept_out_by[:_MOST_OPTIONS]
    ]
    if rows:
        yield Table("What kept it out", ("Limit", "It needs", "Left", "Worth of one more"), rows)


def _turns(result: ExplainResult) -> Iterator[Note]:
    turns = result.turns_at
    if result.due:
        yield Note("Under a deadline, test another cost by explaining the case with it changed.")
        return
    if turns is None and result.policy != OPTIMAL:
        yield Note(
            f"The policy {quoted(result.policy)} decided the day, by its own order of cases."
        )
        return
    if turns is not None and not turns.settled:
        yield Note(
            "What would change the decision is unsettled: on this day, the search cannot tell "
            "plans apart as finely as one case. To test a cost, explain the case with it changed."
        )
        return
    if turns is None or (turns.probability is None and turns.miss is None):
        yield Note("No change of probability or miss cost alone would change the decision.")
        return
    if turns.borderline:
        yield Note(
            "The case is at the margin: how the cases pack into the day decided it, and any "
            f"small change could see it {_PAST[str(turns.action_at_probability)]}."
        )
        return
    about = "" if turns.exact else "about "
    inputs = [
        ("probability", result.probability, turns.probability, turns.action_at_probability),
        ("miss cost", result.costs.miss, turns.miss, turns.action_at_miss),
    ]
    for name, now, turn, action in inputs:
        shown: Spelling = "{:.6g}".format if name == "probability" else number
        if turn is None or action is None:
            yield Note(f"No change in its {name} alone would change the decision.")
        else:
            yield Note(
                f"It would be {_PAST[action]} at a {name} "
                f"{'above' if turn > now else 'below'} {about}{shown(turn)}, "
                f"in place of {shown(now)}."
            )
    if turns.method == "prices":
        yield Note("These are estimates, from what the plan's last minutes and places are worth.")
