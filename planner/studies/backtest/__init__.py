"""Walk forward through a history, and see what each policy would really have saved."""

from planner.studies.backtest.study import Trial, backtest

__all__ = ["Trial", "backtest"]
