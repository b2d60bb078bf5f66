"""Plan who reviews which flagged case, with a proof of how close to best the plan is."""

from importlib import import_module
from typing import TYPE_CHECKING

from planner import commands
from planner.core.errors import InputError as InputError
from planner.core.version import __version__ as __version__

_HOMES = {
    "Calibrator": "calibration",
    "Decision": "exported.rule",
    "Evaluation": "core.evaluation",
    "LivePolicy": "live.policy",
    "ExportedRule": "exported.rule",
    "Plan": "core.plan",
    "Policy": "policies.policy",
    "Problem": "core.problem",
    "Quota": "solver.assign",
    "Result": "commands.result",
    "Scenario": "core.scenario",
    "assign": "solver.assign",
    "load_rule": "exported.rule",
    "load_run": "commands.reopened",
    "load_scenario": "files.scenario_file",
    "plan_by_priority": "policies.simple",
}

if TYPE_CHECKING:
    from planner.calibration import Calibrator as Calibrator
    from planner.commands.backtest import backtest as backtest
    from planner.commands.calibrate import calibrate as calibrate
    from planner.commands.changes import changes as changes
    from planner.commands.check import check as check
    from planner.commands.compare import compare as compare
    from planner.commands.demo import demo as demo
    from planner.commands.experiment import experiment as experiment
    from planner.commands.explain import explain as explain
    from planner.commands.feasibility import feasibility as feasibility
    from planner.commands.init import init as init
    from planner.commands.plan import plan as plan
    from planner.commands.reopened import load_run as load_run
    from planner.commands.replan import replan as replan
    from planner.commands.result import Result as Result
    from planner.commands.results import results as results
    from planner.commands.rule import rule as rule
    from planner.commands.sensitivity import sensitivity as sensitivity
    from planner.commands.staffing import staffing as staffing
    from planner.commands.thresholds import thresholds as thresholds
    from planner.core.evaluation import Evaluation as Evaluation
    from planner.core.plan import Plan as Plan
    from planner.core.problem import Problem as Problem
    from planner.core.scenario import Scenario as Scenario
    from planner.exported.rule import Decision as Decision
    from planner.exported.rule import ExportedRule as ExportedRule
    from planner.exported.rule import load_rule as load_rule
    from planner.files.scenario_file import load_scenario as load_scenario
    from planner.live.policy import LivePolicy as LivePolicy
    from planner.policies.policy import Policy as Policy
    from planner.policies.simple import plan_by_priority as plan_by_priority
    from planner.solver.assign import Quota as Quota
    from planner.solver.assign import assign as assign
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    __all__ = sorted(["InputError", "__version__", *_HOMES, *commands.names()])

    def __getattr__(name: str) -> object:
        """Import on first use, so that a command loads only what it needs."""
        if name in _HOMES:
            return getattr(import_module(f"planner.{_HOMES[name]}"), name)
        if name in __all__:
            return commands.function(name)
        raise AttributeError(f"module 'planner' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
