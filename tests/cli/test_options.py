"""The command line follows from the declarations, and reading those is quick."""

import re
import subprocess
import sys

import pytest
import typer.main
from typer.testing import CliRunner

import planner
from planner import commands, examples
from planner.cli.app import app

HELP = """
import atexit, runpy, sys
atexit.register(lambda: print(sorted({"numpy", "pandas", "pydantic"} & set(sys.modules))))
runpy.run_module("planner", run_name="__main__")
"""


@pytest.mark.parametrize("words", [["--help"], ["plan", "--help"]], ids=" ".join)
def test_help_imports_nothing_heavy(words):
    run = subprocess.run([sys.executable, "-c", HELP, *words], capture_output=True, text=True)
    assert run.stdout.startswith("Usage:")
    assert run.stdout.splitlines()[-1] == "[]"


def test_help_lists_each_command_once_under_its_job():
    shown = CliRunner().invoke(app, ["--help"]).stdout.partition("Get started:")[2]
    assert sorted(re.findall(r"^  (\w+)", shown, re.MULTILINE)) == sorted(
        [*commands.names(), "serve"]
    )
    assert re.search(r"Run the day:\n(  .*\n)*  replan ", shown)


@pytest.mark.parametrize("name", commands.names())
def test_every_option_has_help(name):
    command = typer.main.get_command(app).commands[name]
    assert command.help.endswith((".", "?"))
    assert [each.name for each in command.params if not (each.help or "").endswith(".")] == []


@pytest.mark.parametrize(
    ("name", "parameter", "flag"),
    [
        ("plan", "time_limit", "--time-limit"),
        ("staffing", "label_delay", "--label-delay"),
        ("sensitivity", "history_from", "--history-from"),
        ("backtest", "start", "--from"),
    ],
)
def test_an_error_names_the_parameter_in_python_and_the_flag_in_a_shell(name, parameter, flag):
    with pytest.raises(planner.InputError, match=f"^`{parameter}`: 'soon'") as raised:
        commands.function(name)("cases.csv", **{parameter: "soon"})
    assert "--" not in str(raised.value)
    run = CliRunner().invoke(app, [name, "cases.csv", flag, "soon"])
    assert run.exit_code == 2
    assert f"Error: {flag}: 'soon'" in run.output


def test_calibrate_names_the_option_of_plan_and_not_its_own_argument():
    words = ["calibrate", str(examples.CARD_HISTORY), "--set", "probability=score / 10"]
    assert "with --history FILE" in CliRunner().invoke(app, words, env={"COLUMNS": "200"}).stdout
