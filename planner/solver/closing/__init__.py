"""The last step: narrow the gap that packing leaves, from both sides."""

from dataclasses import replace

from planner.solver.closing.search import Search
from planner.solver.model import Model, Settings
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices
from planner.solver.standing import Standing


def close(
    model: Model,
    standing: Standing,
    rows: Rows,
    prices: Prices,
    settings: Settings,
    deadline: float,
) -> Standing:
    """A plan and a bound that are no worse. Any prices give a true bound; good ones save time."""
    search = Search(model, standing, rows, prices, settings, deadline)
    try:
        search.run()
    except KeyboardInterrupt:
        search.budget.interrupted = True
    return replace(search.standing, cut_short=search.budget.cut_short)
