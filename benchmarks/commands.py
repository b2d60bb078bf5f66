"""What does each command cost outside its solves and scans, beside merely reading its input?"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

import planner
from benchmarks import loop
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.office import SIZES, TODAY, Office, Size
from benchmarks.workloads import Draw, Summary

_SEED = 71
_MILLION = Size(today=0, history=1_000_000, days=250)
_WAITING = {"backlog": {"days": 3, "decay": 0.1}, "bundle": {"by": "customer"}}


@dataclass(frozen=True)
class Call:
    command: str
    reads: Path
    """Its main input, which the floor reads."""
    arguments: tuple[Any, ...]
    options: Mapping[str, Any] = field(default_factory=dict)

    def api(self) -> planner.Result:
        return getattr(planner, self.command)(*self.arguments, **self.options)

    def line(self) -> list[Any]:
        words = ["-m", "planner", self.command]
        for argument in self.arguments:
            words += argument if isinstance(argument, list) else [argument]
        for option, value in self.options.items():
            for each in value if isinstance(value, list) else [value]:
                words += ["-s" if option.startswith("scenario") else f"--{option}", each]
        return words


def _on(command: str, cases: Path, scenario: Path, **options: Any) -> Call:
    return Call(command, cases, (cases,), {"scenario": scenario, **options})


CALLS: dict[str, Callable[[Office], Call]] = {
    "plan": lambda o: _on("plan", o.today, o.scenario),
    "plan, messy CSV": lambda o: _on("plan", o.messy, o.scenario),
    "plan, xlsx": lambda o: _on("plan", o.workbook, o.scenario),
    "check": lambda o: Call(
        "check", o.today, (o.run / "queue.csv",), {"scenario": o.scenario, "cases": o.today}
    ),
    "explain": lambda o: Call("explain", o.today, (o.run, o.some_id)),
    "replan": lambda o: Call("replan", o.today, (o.run,), {"done": o.done, "absent": ["cards-1"]}),
    "results": lambda o: Call("results", o.today, (o.run,), {"outcomes": o.outcomes}),
    "init": lambda o: Call("init", o.today, (o.today,)),
    "thresholds": lambda o: _on("thresholds", o.history, o.past_scenario),
    "feasibility": lambda o: _on("feasibility", o.history, o.past_scenario, threshold=0.1),
    "calibrate": lambda o: _on("calibrate", o.history, o.past_scenario),
    "backtest": lambda o: _on("backtest", o.history, o.past_scenario),
    "staffing": lambda o: _on("staffing", o.today, o.scenario),
    "compare": lambda o: Call("compare", o.today, (o.today,), {"scenarios": [o.scenario, o.rival]}),
    "sensitivity": lambda o: _on("sensitivity", o.today, o.scenario),
}
FEATURES: dict[str, Callable[[Office], Call]] = {
    "plan, deadline": lambda o: _on("plan", o.timed_today, o.timed_scenario),
    "backtest, deadline": lambda o: _on("backtest", o.timed_history, o.timed_past_scenario),
    "feasibility, deadline": lambda o: _on(
        "feasibility", o.timed_history, o.timed_past_scenario, threshold=0.2
    ),
    "staffing, deadline": lambda o: _on("staffing", o.timed_today, o.timed_scenario),
    "rule": lambda o: _on("rule", o.timed_history, o.timed_past_scenario),
    "experiment": lambda o: _on("experiment", o.history, o.with_experiment),
    "results, experiment": lambda o: Call(
        "results", o.history, (o.experiment_runs,), {"labels": o.labels, "done": "all"}
    ),
    "results, some labels": lambda o: Call(
        "results", o.today, (o.run,), {"labels": o.some_labels, "done": "all"}
    ),
    "changes": lambda o: Call("changes", o.history, (o.experiment_runs,)),
    "plan, classes": lambda o: _on("plan", o.today, o.with_classes),
    "plan, escalation": lambda o: _on("plan", o.today, o.with_escalation),
}
_SLOW = ("staffing, deadline",)
"""At ten times the size it takes minutes."""
_WITH_BACKLOG: dict[str, Callable[[Office], Call]] = {
    "plan": lambda o: _on("plan", o.history, o.past_scenario, date=TODAY),
    **{name: CALLS[name] for name in ("thresholds", "feasibility", "backtest")},
    "staffing": lambda o: _on("staffing", o.history, o.past_scenario, date=TODAY),
    "sensitivity": lambda o: _on("sensitivity", o.history, o.past_scenario, date=TODAY),
}


class Process(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str


_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1000, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
"""A child inherits its parent's peak memory, so each is started by a process with next to none."""


def _python(*words: Any) -> Process:
    line = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, words)]
    ended = subprocess.run(line, capture_output=True, text=True, check=False)
    if ended.returncode not in (0, 3):
        raise SystemExit(f"{' '.join(line[4:])} failed:\n{ended.stderr}")
    seconds, peak = map(float, ended.stderr.split()[-2:])
    return Process(seconds, peak, ended.stdout)


def _typical(*words: Any) -> float:
    return statistics.median(_python(*words).seconds for _ in range(3))


def _reading(path: Path) -> tuple[str, str]:
    """The floor: a script that imports pandas and reads the file."""
    read = {
        "messy.csv": "read_csv({}, sep=';', decimal=',', skiprows=2, encoding='cp1252')",
        "today.xlsx": "read_excel({}, engine='calamine')",
    }.get(path.name, "read_csv({})")
    return "-c", f"import pandas; pandas.{read.format(repr(str(path)))}"


def _floor(call: Call) -> float:
    """Taken anew beside each call, since a machine's speed drifts."""
    return _python(*_reading(call.reads)).seconds


class Cost(NamedTuple):
    """Seconds outside solves and scans, without the report and with it."""

    bare: float
    reported: float
    inside: float
    """Seconds in solves and scans."""

    def over(self, floor: float) -> str:
        return f"{self.bare / floor:.1f} / {self.reported / floor:.1f}"


def _inside(summary: Summary) -> float:
    return sum(summary.get("seconds", {}).get(kind, 0.0) for kind in ("solve", "scan"))


def _by_command_line(call: Call) -> tuple[Cost, float]:
    """With the peak megabytes of the run that writes the report."""
    outside = []
    for flags in ["--no-report"], []:
        with tempfile.TemporaryDirectory() as folder:
            process = _python(*call.line(), "-o", folder, *flags)
            inside = _inside(json.loads(Path(folder, "summary.json").read_text()))
        outside.append(process.seconds - inside)
    return Cost(outside[0], outside[1], inside), process.peak_megabytes


def _by_api(call: Call) -> tuple[Cost, float]:
    """With the megabytes of the report."""
    started = time.perf_counter()
    result = call.api()
    inside = _inside(result.summary)
    with tempfile.TemporaryDirectory() as folder:
        called = time.perf_counter()
        result.save(Path(folder, "bare"), report=False)
        saved = time.perf_counter()
        result.save(Path(folder, "reported"))
        reported = called - started + time.perf_counter() - saved
        size = Path(folder, "reported", "report.html").stat().st_size / 1e6
    return Cost(saved - started - inside, reported - inside, inside), size


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if bench.chosen(["start"]):
            _start(bench, folder)
        if bench.chosen(["loop"]):
            loop.run(bench)
        offices = [Office.opened(folder, size, _SEED) for size in SIZES.values()]
        if names := bench.chosen(CALLS):
            _every_command(names, offices)
        if names := bench.chosen(FEATURES):
            _every_feature(names, offices)


def run_heavy(bench: Bench) -> None:
    """The slow shapes, once each."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if bench.chosen(["backlog"]):
            office = Office.opened(folder, Size(0, 6_000, 20), _SEED, _WAITING)
            _once("A backlog and bundles, 300 cases a day", _WITH_BACKLOG, office)
        if bench.chosen(["million"]):
            calls = {name: CALLS[name] for name in ("thresholds", "feasibility", "calibrate")}
            _once("A million cases", calls, Office.opened(folder, _MILLION, _SEED))
        if slow := {name: FEATURES[name] for name in bench.chosen(_SLOW)}:
            _once(
                "Ten times the usual size", slow, Office.opened(folder, SIZES["ten times"], _SEED)
            )


def _start(bench: Bench, folder: Path) -> None:
    team = Draw(_SEED).generated("team")
    team.cases.to_csv(cases := folder / "team.csv", index=False)
    (scenario := folder / "team.yaml").write_text(yaml.safe_dump(team.scenario))
    plan = [*_on("plan", cases, scenario).line(), "-o", folder / "team", "--no-report"]
    pandas, read = _typical("-c", "import pandas"), _typical(*_reading(cases))
    print_header("Whole processes", "command", "seconds", "floor", "seconds", "ratio", "target")
    for name, seconds, floor_name, floor, target in (
        ("--help", _typical("-m", "planner", "--help"), "import pandas", pandas, 0.5),
        ("plan --no-report, on team", _typical(*plan), "and read the cases", read, 3),
    ):
        print_row(
            name, f"{seconds:.2f}", floor_name, f"{floor:.2f}", f"{seconds / floor:.2f}", target
        )


def _every_command(names: list[str], offices: list[Office]) -> None:
    title = "Time outside solves and scans, in floors, without / with the report (targets: 3 / 5)"
    columns = [f"{way}, {size}" for way in ("CLI", "API") for size in SIZES]
    print_header(title, "command", *columns)
    growth = []
    for name in names:
        calls = [CALLS[name](office) for office in offices]
        _by_api(calls[0])  # Its imports are already counted, in the command line's time.
        floors = list(map(_floor, calls))
        lines, peaks = zip(*map(_by_command_line, calls), strict=True)
        apis = [_by_api(call)[0] for call in calls]
        print_row(name, *map(Cost.over, (*lines, *apis), 2 * floors))
        usual, large = (cost.reported + cost.inside for cost in apis)
        times = f"{usual:.2f}", f"{large:.2f}", f"{large / usual:.1f}x"
        growth.append((name, *times, f"{peaks[1]:.0f}", f"{peaks[1] / peaks[0]:.1f}x"))
    title = "The whole API call with its report, and the command's peak memory (target: 15x)"
    print_header(title, "command", "usual, s", "ten times, s", "growth", "peak MB", "growth")
    for row in growth:
        print_row(*row)


def _every_feature(names: list[str], offices: list[Office]) -> None:
    columns = [f"{way}, {size}" for way in ("CLI", "API") for size in SIZES]
    title = "The whole call with its report, in seconds (and floors). Growth has a target of 15x"
    print_header(title, "feature", *columns, "growth", "peak MB")
    for name in names:
        sized = offices[:1] if name in _SLOW else offices
        calls = [FEATURES[name](office) for office in sized]
        with tempfile.TemporaryDirectory() as folder:
            lines = [_python(*call.line(), "-o", f"{folder}/{n}") for n, call in enumerate(calls)]
        _by_api(calls[0])  # Its imports are already counted, in the command line's time.
        apis = [cost.reported + cost.inside for cost, _ in map(_by_api, calls)]
        floors, cells = list(map(_floor, calls)), list[str]()
        for times in [line.seconds for line in lines], apis:
            cells += map("{:.2f} ({:.1f})".format, times, np.divide(times, floors))
            cells += ["see `heavy`"] * (name in _SLOW)
        growth = "" if name in _SLOW else f"{apis[1] / apis[0]:.1f}x"
        print_row(name, *cells, growth, f"{lines[-1].peak_megabytes:.0f}")


def _once(title: str, calls: Mapping[str, Callable[[Office], Call]], office: Office) -> None:
    columns = "solves and scans, s", "outside them, in floors", "report, MB"
    print_header(f"{title}, by the API", "command", *columns)
    for name, make in calls.items():
        cost, size = _by_api(call := make(office))
        print_row(name, f"{cost.inside:.2f}", cost.over(_floor(call)), f"{size:.1f}")
