"""The page of an experiment that is yet to start."""

from collections.abc import Iterator
from functools import partial

from planner.commands.experiment.result import UNDONE, ArmsForecast, ExperimentResult
from planner.core.errors import parameter
from planner.policies.choice import LIVE, OPTIMAL
from planner.report.page import Block, Facts, Note, Page, Table
from planner.report.words import count, money, percent, policy_name, signed


def page(result: ExperimentResult) -> Page:
    blocks: list[Block] = [Facts(list(_facts(result))), *_notes(result)]
    return Page("Experiment", _answer(result), blocks, partial(_evidence, result))


def _answer(result: ExperimentResult) -> str:
    aim = "measure what a review stops"
    if result.arms:
        aim = "tell {} from {}".format(*map(policy_name, result.arms))
    if result.days_needed is None:
        return f"On this history, no experiment of a usable length would {aim}."
    cost = money(result.currency, result.daily_cost * result.days_needed)
    days = count(result.days_needed, "day")
    return f"With queues worked in full, it takes about {days} to {aim}, and costs about {cost}."


def _facts(result: ExperimentResult) -> Iterator[tuple[str, str]]:
    blocks = f", in blocks of {result.block_days}" * bool(result.arms and result.block_days > 1)
    yield "Schedule", f"{count(result.days, 'day')} from {result.start}{blocks}"
    yield "Its expected cost", money(result.currency, result.expected_cost)
    if (forecast := result.forecast) and result.arms:
        first, second = map(policy_name, result.arms)
        gain = money(result.currency, forecast.daily_gain)
        yield "Difference to detect", f"{gain} a day, for {first} over {second}"
        yield "Chance of detecting it", percent(round(min(forecast.power, 0.99), 2))
        others = {
            "If only reviewed cases get an outcome": forecast.days_needed_on_outcomes,
            f"If {UNDONE:.0%} of reviews are left undone": forecast.days_needed_if_undone,
            "If only daily totals are compared": forecast.plain_days_needed,
        }
        for case, needed in others.items():
            if needed != result.days_needed:
                yield case, f"it takes {count(needed, 'day') if needed else 'over a century'}"
    if days := result.holdout_days_needed:
        held_out = f"{count(days, 'day')}, with {percent(result.holdout)} of reviews left out"
        yield "To measure what a review stops", held_out


def _notes(result: ExperimentResult) -> Iterator[Note]:
    if result.forecast and result.forecast.replay_is_sooner:
        yield Note(_replay(result.forecast, result.split.test_days), brief=True)
    if result.scenario.deadline and OPTIMAL in (result.arms or ()):
        text = (
            f"These figures take `{OPTIMAL}` for `{LIVE}`, which decides on arrival. `plan` would "
            f"give it the whole day in view, which the other arm lacks. Name the arm `{LIVE}`."
        )
        yield Note(text, warning=True)
    if result.days_needed and result.days < result.days_needed:
        longer = parameter("overrides", {"experiment.days": result.days_needed})
        if result.forecast and not result.forecast.power:
            yield Note(f"So short a schedule can give no verdict. Give {longer}.", warning=True)
            return
        yield Note(f"The schedule is short, and may settle nothing. Give {longer}.", warning=True)
    yield Note("To run it, put this in the scenario:", brief=True)
    yield Note(result.scenario_line, brief=True, verbatim=True)


def _replay(forecast: ArmsForecast, days: int) -> str:
    lead = forecast.replay
    found = f"about {count(lead.more_days or 0, 'more day')} of labelled history would tell"
    if lead.interval.verdict != "not_proven":
        found = (
            f"on {count(days, 'day')} of this history, the first policy is already "
            f"{lead.interval.verdict} beyond chance ({signed(lead.difference)})"
        )
    return (
        f"A replay with `planner backtest` settles it sooner, at no cost: {found}. A live test "
        "adds only how the queues are really worked, and what reviews really stop."
    )


def _evidence(result: ExperimentResult) -> list[Block]:
    rows = result.schedule[["date", "weekday", "arm"]].to_numpy().tolist()
    table = Table("Schedule", ("Date", "Day", "Arm"), rows, (0, 1, 2))
    return [table] if result.arms else []
