"""What each scenario's choice gives up if another scenario is true."""

from collections.abc import Iterator, Mapping, Sequence

from planner.commands.compare.result import CompareResult
from planner.report import charts, grids
from planner.report.figure import Axis, Bars, Heading, Missing
from planner.report.page import Chart

Rows = Sequence[tuple[str, Mapping[str, float | None]]]
"""Each scenario's choice, in order, with its regret under each. Any robust queue comes last."""


def regret_charts(result: CompareResult, rows: Rows) -> Iterator[Chart]:
    row = "policy" if result.replayed else "queue"
    caption = f"Each row is one {row}, and each column a scenario that may be true. Pale is safe."
    yield _square(result, Heading("regret", "Saving given up", caption), rows)
    if result.planned and result.robust and result.robust.max_regret is not None:
        names = [name for name, _ in rows]
        worst = [plan.max_regret for plan in result.planned.plans.values()]
        worst.append(result.robust.max_regret)
        yield charts.bars(
            Heading("worst_regret", "Most given up", "The most that each queue can give up."),
            Axis("Planned under", "", "category"),
            Axis.money("Most given up", result.currency),
            names,
            [Bars("Most given up", worst)],
            horizontal=True,
            highlight=names[-1],
            missing=Missing("Does not fit them all"),
        )


def loss_chart(result: CompareResult, rows: Rows) -> Chart:
    heading = Heading("regret", "Loss from another scenario's threshold", "Darker loses more.")
    return _square(result, heading, rows)


def _square(result: CompareResult, heading: Heading, rows: Rows) -> Chart:
    """The columns take the numbers of the rows, since names side by side would not fit."""
    numbers = [str(place) for place in range(1, len(result.scenarios) + 1)]
    names = [name for name, _ in rows]
    names[: len(numbers)] = map(". ".join, zip(numbers, names, strict=False))
    return grids.heat_map(
        heading,
        Axis("True scenario", "numbered as the rows", "category"),
        Axis("Chosen under", "", "category"),
        Axis.money("Given up", result.currency),
        numbers,
        names,
        [list(row.values()) for _, row in rows],
        missing=Missing("Does not fit"),
    )
