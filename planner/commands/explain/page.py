"""The page of one explained decision."""

from collections.abc import Iterator

from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.report.page import Facts, Note, Page, Table
from planner.report.words import count, currency_of, money, number

_MOST_OPTIONS = 12
_PAST = {"pass": "passed", "review": "reviewed", "block": "blocked"}


def explain_page(findings: Findings) -> Page:
    summary = findings.summary
    by = f" by {summary['analyst']}" if summary["analyst"] else ""
    return Page(
        title=f"Case {summary['id']}",
        answer=f"Case {summary['id']} is {_PAST[summary['action']]}{by}. {summary['because']}",
        blocks=[_facts(summary), _options(summary), *_limits(summary), *_turns(summary)],
    )


def _facts(summary: Summary) -> Facts:
    costs = summary["costs"]
    facts = [
        ("Score", f"{summary['score']:.6g}" + " (lower is riskier)" * summary["lower_is_riskier"]),
        ("Probability", f"{summary['probability']:.6g}"),
        ("Miss cost", money(currency_of(summary), costs["miss"])),
        ("False-alarm cost", money(currency_of(summary), costs["false_alarm"])),
        ("Effectiveness", f"{costs['effectiveness']:.4g}"),
    ]
    if summary["rules"]:
        facts.append(("Rules", ", ".join(summary["rules"])))
    if summary["bundled_with"]:
        facts.append(("Bundled with", count(len(summary["bundled_with"]), "other case")))
    return Facts(facts)


def _options(summary: Summary) -> Table:
    figures = "minutes", "cost_if_positive", "cost_if_negative", "expected_cost", "expected_saving"
    rows = [
        (
            option["action"] + (f" by {option['analyst']}" if option["analyst"] else ""),
            *(number(option[figure]) for figure in figures),
        )
        for option in summary["options"][:_MOST_OPTIONS]
    ]
    p = summary["probability"]
    return Table(
        f"Expected cost = {p:.4g} x cost if positive + {1 - p:.4g} x cost if negative",
        ("Action", "Minutes", "If positive", "If negative", "Expected cost", "Saving"),
        rows,
    )


def _limits(summary: Summary) -> Iterator[Table]:
    rows = [
        (limit["name"], number(limit["needs"]), number(limit["left"]), number(limit["price"]))
        for limit in summary["kept_out_by"][:_MOST_OPTIONS]
    ]
    if rows:
        yield Table("What kept it out", ("Limit", "It needs", "Left", "Worth of one more"), rows)


def _turns(summary: Summary) -> Iterator[Note]:
    turns = summary["turns_at"]
    if turns is None or (turns["probability"] is None and turns["miss"] is None):
        yield Note("No change of probability or miss cost alone would turn this decision.")
        return
    if turns["borderline"]:
        yield Note(
            "The case is at the margin: how the cases pack into the day decided it, and any "
            f"small change could see it {_PAST[turns['action_at_probability']]}."
        )
        return
    about = "" if turns["exact"] else "about "
    inputs = [
        ("probability", "probability", summary["probability"], "{:.6g}".format),
        ("miss", "miss cost", summary["costs"]["miss"], number),
    ]
    for key, name, now, shown in inputs:
        if (turn := turns[key]) is None:
            yield Note(f"No {name} alone would turn it.")
        else:
            yield Note(
                f"It would be {_PAST[turns[f'action_at_{key}']]} at a {name} "
                f"{'above' if turn > now else 'below'} {about}{shown(turn)}, "
                f"in place of {shown(now)}."
            )
    if turns["method"] == "prices":
        yield Note("These are estimates, from what the plan's last minutes and places are worth.")
