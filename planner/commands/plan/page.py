"""The page of a day's plan."""

from collections.abc import Iterator, Sequence
from functools import partial

from planner.commands.plan import charts as plan_charts
from planner.commands.plan.result import Baseline, PlanResult
from planner.core.errors import parameter, quoted
from planner.core.escalation import deciding_alone
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, money, number, percent, policy_name, signed
from planner.runs.loads import AnalystLoad, LimitUse
from planner.solver.model import CLOSED_GAP

_MOST_LIMITS = 4
_MOST_UNMET = 3
_LEAST_GAP = 1e-6
_WORTH_A_WORD = 0.005
"""A gap, on a day that is proven short of the rules."""
"""A smaller one is rounded up to this, which keeps the proof true and short."""


def page(result: PlanResult) -> Page:
    return Page(
        title="Review plan" + (f" for {result.date}" if result.date else ""),
        answer=_answer(result),
        blocks=list(plan_blocks(result)),
        evidence=partial(plan_evidence, result),
    )


def plan_evidence(result: PlanResult) -> list[Block]:
    if not result.cases:
        return []
    return [*plan_charts.charts_of(result), *plan_charts.queues(result)]


def _answer(result: PlanResult) -> str:
    if not result.cases:
        return "There are no cases, so the plan is empty."
    blocked = f" and block {number(result.blocked)}" if result.blocked else ""
    short = shortfall_notice(result)
    return (
        f"{short}{'review' if short else 'Review'} {number(result.reviews)} of "
        f"{count(result.cases, 'case')}{blocked}, for an expected saving of "
        f"{money(result.currency, result.expected_saving)}."
    )


def shortfall_notice(result: PlanResult) -> str:
    if result.rules_met:
        return ""
    if result.status == "heuristic":
        return "The policy's plan does not meet every rule: "
    if result.status == "short":
        return "The rules cannot all be met. The closest plan: "
    if result.rules_cannot_be_met:
        return "The rules cannot all be met. The closest plan found: "
    what = "schedule" if result.timing else "plan"
    when = " before the search was cut short" if result.cut_short_by else ""
    return f"No {what} that meets every rule was found{when}. The closest: "


def plan_blocks(result: PlanResult) -> Iterator[Block]:
    if not result.cases:
        return
    yield from _unmet_rules(result)
    yield from _warnings(result)
    yield Facts(list(_comparisons(result)))
    yield Facts(list(_costs_and_limits(result)), brief=False)
    yield analyst_table(result.loads)
    yield _policy_table(result)
    yield from _notes(result)


def _comparisons(result: PlanResult) -> Iterator[tuple[str, str]]:
    baselines = result.versus
    if result.arm or result.status == "heuristic":
        yield "The experiment's arm" if result.arm else "Policy", result.policy
    if result.timing:
        yield "Planned from", result.timing.now
    for name, baseline in baselines.items():
        if baseline.alerts is not None:
            overflow = f"{number(baseline.overflow)} of its {count(baseline.alerts, 'alert')}"
            gain = (
                f"{_gain(result, baseline)}; no room for {overflow}"
                if baseline.overflow
                else _gain(result, baseline)
            )
            yield f"Over {policy_name(name)}", gain
    kind = "rule on arrival" if result.timing else "simple rule"
    yield f"Over the best {kind}", _over_the_best(result)
    yield "Proof", _proof(result)


def _over_the_best(result: PlanResult) -> str:
    """The best is the closest to the rules. Alone, the lead over it could flatter the plan."""
    baselines, best = result.versus, result.best_baseline
    text = f"{_gain(result, baselines[best])}, against {policy_name(best)}"
    richest = min(baselines, key=lambda name: baselines[name].plan_gain)
    if baselines[richest].plan_gain >= baselines[best].plan_gain:
        return text
    return (
        f"{_gain(result, baselines[richest])}, against {policy_name(richest)}, which saves most "
        f"but is further from the rules; {text}, which is closest to them"
    )


def _costs_and_limits(result: PlanResult) -> Iterator[tuple[str, str]]:
    passing = money(result.currency, result.cost_of_passing)
    cost = money(result.currency, result.expected_cost)
    yield "Expected cost", f"{cost}, against {passing} for passing every case"
    if binding := [limit for limit in result.limit_uses if limit.binding]:
        yield "Limits reached", _binding(binding)


def _gain(result: PlanResult, baseline: Baseline) -> str:
    gain, share = baseline.plan_gain, baseline.plan_gain_share
    text = f"{'+' if gain > 0 else ''}{money(result.currency, gain)}"
    text += "" if share is None else f" ({percent(share)})"
    text += " today and later" * _looks_ahead(result)
    lacking = baseline.shortfall - result.shortfall
    return text + (f", and {count(lacking, 'more required review')}" if lacking > 0 else "")


def _proof(result: PlanResult) -> str:
    objective = result.objective
    plans = "no plan" if result.rules_met else "no plan as close to the rules"
    if objective.given:
        plans += f" with {' and '.join(objective.given)}"
    when = ", today and later" * _looks_ahead(result)
    if result.status == "heuristic":
        bound = money(result.currency, result.saving_bound)
        return f"{plans} can save over {bound}{when}; this queue is {percent(result.gap)} short"
    if result.gap <= CLOSED_GAP:
        return f"{plans} saves more{when}"
    return (
        f"{plans} saves over {money(result.currency, result.saving_bound)}{when} "
        f"(within {percent(max(result.gap, _LEAST_GAP))}){_why_no_closer(result)}"
    )


def _why_no_closer(result: PlanResult) -> str:
    if result.cut_short_by:
        return "; time ran out" if result.cut_short_by == "deadline" else "; you stopped the search"
    is_open = result.status in ("stalled", "time_limit") or (
        result.status == "short" and result.gap > _WORTH_A_WORD
    )
    return "; the search got no closer" if is_open else ""


def _binding(limits: list[LimitUse]) -> str:
    """Rules first, then the limits where one more unit is worth most."""
    limits = sorted(limits, key=lambda limit: (limit.kind != "rule", -abs(limit.price or 0)))
    named = [
        f"{limit.name} ({signed(limit.price)} for one more)" if limit.price else limit.name
        for limit in limits[:_MOST_LIMITS]
    ]
    others = len(limits) - len(named)
    return ", ".join(named) + (f" and {others} more" if others else "")


def analyst_table(analysts: Sequence[AnalystLoad]) -> Table:
    def out_of(use: float, limit: float | None) -> str:
        return number(round(use)) + (f" of {number(limit)}" if limit else "")

    rows = [
        (
            row.analyst,
            out_of(row.reviews, row.case_limit),
            out_of(row.minutes, row.minute_limit),
            percent(row.load),
            number(row.expected_saving),
            row.stops_because,
        )
        for row in analysts
    ]
    headers = "Analyst", "Reviews", "Minutes", "Load", "Saving", "Stops because"
    if not any(row.reserved_minutes for row in analysts):
        return Table("Analysts", headers, rows, text_columns=(0, 5))
    kept = [(*row, number(of.reserved_minutes)) for row, of in zip(rows, analysts, strict=True)]
    return Table("Analysts", (*headers, "Kept for escalations"), kept, text_columns=(0, 5))


def _policy_table(result: PlanResult) -> Table:
    baselines = result.versus
    policies: list[PlanResult | Baseline] = [result, *baselines.values()]
    names = (policy_name(name) + " *" * bool(row.keeps_queues) for name, row in baselines.items())
    columns = {
        "Policy": ["this plan", *names],
        "Reviews": [number(row.reviews) for row in policies],
        "Expected saving": [number(row.expected_saving) for row in policies],
    }
    if result.left_over and _looks_ahead(result):
        later = (row.expected_later for row in baselines.values())
        columns["Expected later"] = list(map(number, (result.left_over.expected_later, *later)))
    columns["The plan's gain"] = ["", *(signed(row.plan_gain) for row in baselines.values())]
    if any(row.shortfall for row in policies):
        columns["Short of rules"] = [number(row.shortfall) for row in policies]
    rows = list(zip(*columns.values(), strict=True))
    terms = "capacity, rules and audit" if result.audit else "capacity and rules"
    return Table(f"Under the same {terms}", list(columns), rows)


def _looks_ahead(result: PlanResult) -> bool:
    return result.objective.name != "expected_saving"


def _unmet_rules(result: PlanResult) -> Iterator[Block]:
    """A warning for each of a few. Many get one warning, and a table among the details."""
    marked = " or ".join(filter(result.reasons.get, ("expired", "overflow"))) or "overflow"
    unmet = [limit for limit in result.limit_uses if limit.shortfall]
    if len(unmet) <= _MOST_UNMET:
        for limit in unmet:
            yield Note(
                f"Rule {quoted(limit.name)} needs {count(limit.lower, 'review')} and is "
                f"{number(limit.shortfall)} short. Their `reason` is {marked}.",
                warning=True,
            )
        return
    unmet.sort(key=lambda limit: -limit.shortfall)
    rows = [(limit.name, number(limit.lower), number(limit.shortfall)) for limit in unmet]
    worst = (
        f"{quoted(name)} lacks {short} of {needs}" for name, needs, short in rows[:_MOST_UNMET]
    )
    total = count(sum(limit.shortfall for limit in unmet), "review")
    yield Note(
        f"{count(len(unmet), 'rule')} are short by {total} in all. The worst: "
        f"{', '.join(worst)}. Their `reason` is {marked}.",
        warning=True,
    )
    yield Table("Rules that are not met", ("Rule", "Needs", "Short"), rows)


def _warnings(result: PlanResult) -> Iterator[Note]:
    for junior, senior in deciding_alone(result.evaluation.problem.team.roster).items():
        yield Note(
            f"No {senior} is on shift, so each {junior} decides alone, at their own accuracy, and "
            "no time is kept for escalations.",
            warning=True,
        )
    if postponed := result.reasons.get("postponed"):
        text = f"Postponed: {count(postponed, 'mandatory case')} that nobody can take today."
        yield Note(f"{text} None of them expires tonight.", warning=True)
    if split := result.split_bundles:
        keys = ", ".join(split.first_keys)
        more = " and others" * (split.bundles > len(split.first_keys))
        yield Note(
            f"Split into parts, most valuable first: {count(split.bundles, 'bundle')} that "
            f"nobody can take whole ({keys}{more}). The plan reviews {number(split.reviewed)} "
            f"of those {count(split.cases, 'case')}.",
            warning=True,
        )


def _notes(result: PlanResult) -> Iterator[Note]:
    if any(baseline.keeps_queues for baseline in result.versus.values()):
        yield Note(
            "* Leaves in place the same queued reviews as the plan. "
            "If it were free to move them, it would save more than the plan does."
        )
    if carry := result.carry:
        yield Note(
            f"Carried in: {count(carry.cases, 'open case')}, with "
            f"{count(carry.unfinished, 'unfinished review')}, of which "
            f"{number(carry.kept_with_analyst)} stay with their analyst. "
            f"{count(carry.expired_unfinished, 'unfinished review')} expired."
        )
    if backlog := result.left_over:
        ages = ", ".join(
            f"{number(n)} waiting {count(int(age), 'day')}" if int(age) else f"{number(n)} new"
            for age, n in backlog.carried_by_age.items()
        )
        yield Note(
            f"Backlog: {count(backlog.carried, 'case')} carried over ({ages or 'none'}), "
            f"expected to save {money(result.currency, backlog.expected_later)} later. "
            f"{number(backlog.expiring)} expire tonight, of which "
            f"{number(backlog.expiring_worth_reviewing)} were worth a review "
            f"({money(result.currency, backlog.expiring_saving)}).",
            brief=bool(backlog.expiring_worth_reviewing),
        )
    if audit := result.audit:
        beyond = f" It does not cover {count(audit.not_covered, 'case')} that it has no room for."
        yield Note(
            f"Audit: {number(audit.sampled)} of {count(audit.covered, 'passed case')} drawn "
            f"at random, at a cost of {money(result.currency, audit.cost)}."
            + beyond
            * bool(audit.not_covered),
            warning=not audit.sampled and bool(audit.not_covered),
        )
    if holdout := result.holdout:
        yield Note(
            f"Holdout: the experiment leaves out {count(holdout.held_out, 'planned review')}, at a "
            f"cost of {money(result.currency, holdout.cost)}. The gains above ignore that.",
            brief=True,
        )
    if calibration := result.calibration:
        ignored = ", in place of the scenario's" * (result.scenario.stated_probability is not None)
        yield Note(
            f"Probabilities come from {parameter('history')}{ignored}: {calibration.method} "
            f"calibration on {count(calibration.cases, 'earlier case')}, "
            f"{number(calibration.positives)} of them positive."
        )
