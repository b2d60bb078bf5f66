"""Read by mypy, and never run. In strict mode an ignore that silences nothing is an error, so the
type check fails as soon as one of these slips would pass."""

import planner


def slips() -> float:
    result = planner.plan("cases.csv")
    print(result.expected_savings)  # type: ignore[attr-defined]
    print(result.versus["top_value"].gain)  # type: ignore[attr-defined]
    print(planner.replan(result).keep)  # type: ignore[attr-defined]
    print(planner.explain(result, "a").reasons)  # type: ignore[attr-defined]
    print(planner.load_run("runs/monday").queues)  # type: ignore[attr-defined]
    print(planner.backtest("history.csv").score)  # type: ignore[attr-defined]
    print(planner.plans)  # type: ignore[attr-defined]
    return result.expected_saving + planner.replan(result).kept
