"""The page of a comparison of scenarios."""

from collections.abc import Iterator, Mapping
from functools import partial

from planner.commands.compare.charts import loss_chart, regret_charts
from planner.commands.compare.result import (
    CompareResult,
    LiveComparison,
    PlanComparison,
    RobustQueue,
    ScenarioPlan,
    ThresholdComparison,
)
from planner.core.errors import parameter
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import (
    MISSING,
    as_written,
    count,
    cut_off,
    money,
    number,
    percent,
)

LIVE_STUDY = (
    "`live` decides each case as it arrives, with its usual settings. It learns when work comes "
    "from these same days, which flatters it a little: `backtest` tests it on later ones."
)
_NO_FIT = "does not fit"
_ROBUST = "the safest queue"
_MOST_DIFFERENCES = 12
_MOST_CASES = 200


def page(result: CompareResult) -> Page:
    return Page(
        title="Comparison of scenarios",
        answer=_answer(result),
        blocks=list(_blocks(result)),
        evidence=partial(_evidence, result),
    )


def _answer(result: CompareResult) -> str:
    clauses = [_on_queues(result, result.robust)] if result.robust else []
    if result.replayed:
        clauses.append(_on_live(result, result.replayed))
    if result.scanned:
        clauses.append(_on_thresholds(result.scanned))
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _every(result: CompareResult) -> str:
    return (
        "both scenarios"
        if (number_of := len(result.scenarios)) == 2
        else f"all {number_of} scenarios"
    )


def _on_live(result: CompareResult, replayed: LiveComparison) -> str:
    policy = f"the live policy, set to the costs of {replayed.safest},"
    if not (worst := replayed.plans[replayed.safest].max_regret):
        return f"{policy} gives up nothing under {_every(result)}"
    lost = f"{money(result.currency, worst)} over {count(replayed.days, 'day')}"
    return f"{policy} gives up at most {lost}, whichever scenario is true"


def _on_queues(result: CompareResult, robust: RobustQueue) -> str:
    every = _every(result)
    if robust.reviews is None:
        found = "fits" if robust.status == "none_fits" else "was found that fits"
        return f"no one queue {found} the limits of {every}"
    queue = f"one queue of {count(robust.reviews, 'review')}"
    if not robust.max_regret:
        return f"{queue} is best under {every}"
    return (
        f"{queue} comes within {money(result.currency, robust.max_regret)} of the "
        f"best under {every}"
    )


def _on_thresholds(scanned: ThresholdComparison) -> str:
    rows = list(scanned.thresholds.values())
    if scanned.same_threshold:
        fits = "and fits" if scanned.same_threshold_is_feasible else "but does not fit"
        cheapest = cut_off(rows[0].threshold)
        return f"the same threshold ({cheapest}) is cheapest under each, {fits} every capacity"
    if scanned.same_feasible_threshold:
        best = cut_off(rows[0].feasible_threshold)
        return f"the cheapest threshold differs, but within capacity {best} is best under each"
    return "no one threshold is cheapest, and fits the team, under them all"


def _blocks(result: CompareResult) -> Iterator[Block]:
    if result.planned and result.robust:
        yield from _plan_blocks(result, result.planned, result.robust)
    elif result.replayed:
        yield from _live_blocks(result, result.replayed)
    else:
        yield Note(
            "Plans were skipped, because they need probabilities. State `probability` in every "
            f"scenario, or pass labelled earlier cases with {parameter('history')}.",
            warning=True,
        )
    if result.scanned:
        yield from _threshold_blocks(result, result.scanned)
    yield _differences(result, _MOST_DIFFERENCES)
    if result.sources:
        yield _provenance(result)
    yield _causal(result)


def _plan_blocks(
    result: CompareResult, planned: PlanComparison, robust: RobustQueue
) -> Iterator[Block]:
    plans = planned.plans
    for name, plan in plans.items():
        if plan.shortfall:
            lacking = count(plan.shortfall, "review")
            yield Note(f"The plan for {name} falls {lacking} short of its rules.", warning=True)
    facts = [
        ("Reviewed under every scenario", count(planned.reviewed_by_all, "case")),
        ("Depend on the scenario", count(planned.depend_on_scenario, "case")),
    ]
    if robust.max_regret is not None:
        most, least = (money(result.currency, x) for x in (robust.max_regret, robust.regret_bound))
        facts.append(("The safest queue gives up", f"at most {most}, whichever is true"))
        facts.append(("Proof", f"every queue gives up {least} or more under one"))
    yield Facts(facts)
    yield _plan_table(plans)
    yield from _regret_table(result, planned, robust)
    yield from _plan_notes(result, planned, robust)


def _live_blocks(result: CompareResult, replayed: LiveComparison) -> Iterator[Block]:
    plans, period = replayed.plans, count(replayed.days, "day")
    for name, plan in plans.items():
        if plan.shortfall:
            lacking = count(plan.shortfall, "review")
            yield Note(f"Under {name}, `live` falls {lacking} short of the rules.", warning=True)
    yield Facts(
        [
            ("Held under every scenario", count(replayed.reviewed_by_all, "case")),
            ("Depend on the scenario", count(replayed.depend_on_scenario, "case")),
        ]
    )
    rows = [
        (name, *map(number, (of.held, of.blocked, of.expected_saving)), percent(of.in_time))
        for name, of in plans.items()
    ]
    headers = "Scenario", "Held", "Blocks", "Expected saving", "In time"
    yield Table(f"The live policy under each scenario, over {period}", headers, rows)
    margins = replayed.regret_margin
    cells = [
        (name, *(_or_chance(lost or 0, margins[name][true]) for true, lost in row.items()))
        for name, row in _regrets(result)
    ]
    yield Table("The saving given up if another scenario is true", ("Costs of", *plans), cells)
    yield Note(f"{LIVE_STUDY} Each regret is with the true scenario's team, deadline and rules.")


def _or_chance(regret: float, margin: float) -> str:
    return number(regret) + " (may be chance)" * (0 < regret <= margin)


def _plan_table(plans: Mapping[str, ScenarioPlan]) -> Table:
    rows = [
        (name, *map(number, (plan.reviews, plan.blocked, plan.expected_saving)), percent(plan.gap))
        for name, plan in plans.items()
    ]
    headers = "Scenario", "Reviews", "Blocks", "Expected saving", "Within this of the best"
    return Table("Each scenario's own plan", headers, rows)


def _regret_table(
    result: CompareResult, planned: PlanComparison, robust: RobustQueue
) -> Iterator[Block]:
    plans = planned.plans
    worst = {name: plan.max_regret for name, plan in plans.items()}
    rows = [
        (name, *map(_regret, row.values()), _regret(worst.get(name, robust.max_regret)))
        for name, row in _regrets(result)
    ]
    title = "The saving given up if another scenario is true"
    yield Table(title, ("Planned under", *plans, "Worst"), rows)
    misfits = [
        (name, true, why)
        for name, row in planned.misfits.items()
        for true, why in row.items()
        if why
    ]
    if misfits:
        headers = "The plan for", "Under", "Does not fit, as it"
        yield Table("Plans that do not fit", headers, misfits, (0, 1, 2), folded=True)


def _plan_notes(
    result: CompareResult, planned: PlanComparison, robust: RobustQueue
) -> Iterator[Note]:
    if robust.status in ("stalled", "time_limit"):
        stop = "stopped improving" if robust.status == "stalled" else "ran out of time"
        yield Note(
            f"The search for the safest queue {stop} before it met {parameter('gap')}.",
            warning=True,
        )
    if planned.objective != "expected_saving":
        yield Note("With a backlog, these figures count what is saved today and later.")
    if any(scenario.audit for scenario in result.scenarios.values()):
        yield Note("These plans hold nothing back for the audit sample. `plan` does.")
    if planned.calibration:
        yield Note(f"Every scenario takes its probabilities from {parameter('history')}.")


def _regrets(result: CompareResult) -> list[tuple[str, Mapping[str, float | None]]]:
    robust = result.robust.regret if result.robust else None
    return [*(result.regrets or {}).items(), *([(_ROBUST, robust)] if robust else [])]


def _regret(value: float | None) -> str:
    return _NO_FIT if value is None else number(value)


def _threshold_blocks(result: CompareResult, scanned: ThresholdComparison) -> Iterator[Block]:
    rows = [
        (
            name,
            cut_off(row.threshold),
            number(row.flagged),
            number(row.cost),
            "yes" if row.feasible else "no",
            "none" if row.feasible_cost is None else cut_off(row.feasible_threshold),
            number(row.feasible_cost),
        )
        for name, row in scanned.thresholds.items()
    ]
    headers = "Scenario", "Cheapest", "Flags", "Cost", "Fits capacity", "Best that fits", "Its cost"
    yield Table("Thresholds, over the whole file", headers, rows, brief=result.plans_skipped)
    if not scanned.same_threshold:
        losses = scanned.threshold_loss
        cells = [(name, *map(number, row.values())) for name, row in losses.items()]
        title = "What each cheapest threshold loses if another scenario is true"
        yield Table(title, ("Chosen under", *losses), cells)
    if (safest := scanned.safest_threshold) is None:
        text = "Where no threshold fits, the team cannot make the required reviews in time."
        yield Note(text, brief=True)
    elif scanned and not scanned.same_feasible_threshold:
        yield Note(
            f"Of the thresholds that fit every scenario, {cut_off(safest.threshold)} is "
            f"safest: it costs at most {money(result.currency, safest.max_loss)} "
            "more, over the whole file, than a scenario's own best that fits.",
            brief=True,
        )
    yield Note(
        f"Thresholds are chosen and costed on the same {count(scanned.labelled, 'label')} "
        f"({number(scanned.positives)} positive), so small differences may be chance. The "
        "costs ignore analysts' accuracy, auto_block and rules. The check of capacity allows for "
        "the rules and any audit sample."
    )


def _differences(result: CompareResult, most: int) -> Block:
    if not (differences := result.settings):
        return Note("The scenarios differ in nothing that can change a result.")
    rows = [(path, *map(as_written, values.values())) for path, values in differences.items()]
    headers, title = ("Setting", *result.scenarios), "What differs"
    if len(rows) > most:
        title += f": the first {most} of {len(rows)} (all are in differences.csv)"
    return Table(title, headers, rows[:most], range(len(headers)))


def _provenance(result: CompareResult) -> Table:
    """An assumption that scenarios share has one row."""
    rows = dict.fromkeys(
        tuple(map(as_written, (each.name, each.value, each.source, each.owner, each.effective)))
        for each in result.sources
    )
    headers = "Assumption", "Value", "Source", "Owner", "In effect from"
    return Table("Who vouches for each number", headers, list(rows), (0, 2, 3, 4))


def _causal(result: CompareResult) -> Table:
    causal = result.causal_assumptions
    names = dict.fromkeys(name for each in causal.values() for name in each)
    rows = [(name, *(each.get(name, MISSING) for each in causal.values())) for name in names]
    title = "Needs causal evidence: labels cannot confirm it"
    return Table(title, ("Assumption", *causal), rows, range(len(causal) + 1))


def _evidence(result: CompareResult) -> list[Block]:
    blocks: list[Block] = []
    if result.planned and result.robust:
        blocks += regret_charts(result, _regrets(result))
        blocks += _case_tables(result, result.planned, result.robust)
    elif result.replayed:
        blocks += regret_charts(result, _regrets(result))
    elif result.scanned and not result.scanned.same_threshold:
        blocks.append(loss_chart(result, list(result.scanned.threshold_loss.items())))
    if len(result.settings) > _MOST_DIFFERENCES:
        blocks.append(_differences(result, _MOST_CASES))
    return blocks


def _case_tables(
    result: CompareResult, planned: PlanComparison, robust: RobustQueue
) -> Iterator[Table]:
    cases = result.tables["cases"]
    disputed = cases[cases["depends_on_scenario"]].head(_MOST_CASES)
    if len(disputed):
        rows = disputed.drop(columns=["scenarios_reviewing", "depends_on_scenario"])
        headers = ["Case", *result.scenarios, "Safest queue"][: rows.shape[1]]
        title = f"Cases that depend on the scenario{_first(planned.depend_on_scenario, 'cases')}"
        yield Table(title, headers, rows.to_numpy().tolist(), range(len(headers)))
    if (queue := result.queue) is not None and len(queue):
        shown = queue.head(_MOST_CASES)
        columns = shown["analyst"], shown["position"], shown[cases.columns[0]]
        yield Table(
            f"The safest queue{_first(len(queue), 'queue')}",
            ("Analyst", "Position", "Case", f"Expected saving under {robust.written_under}"),
            [
                (analyst, number(position), case, number(saving))
                for analyst, position, case, saving in zip(
                    *columns, shown["expected_saving"], strict=True
                )
            ],
            text_columns=(0, 2),
        )


def _first(total: int, table: str) -> str:
    return f": the first {_MOST_CASES} of {total:,} ({table}.csv has all)" * (total > _MOST_CASES)
