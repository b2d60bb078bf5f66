"""The command as a shell meets it: its output, its exit status, and what it leaves on disk."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

import planner
from planner.cli import app
from planner.commands import arguments
from tests.oracle import Oracle
from tests.random_days import random_day

CASES = "case_id,score,amount\na,0.9,100\nb,0.5,300\nc,0.1,20\n"
SCENARIO = "probability: score\ncosts: {miss: amount, review: 5}\ncapacity: {cases: 1}\n"
PLAN = ["plan", "cases.csv", "-s", "scenario.yaml", "--no-report"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cases.csv").write_text(CASES)
    Path("scenario.yaml").write_text(SCENARIO)


def run(*words, columns=120):
    return CliRunner().invoke(app, words, env={"COLUMNS": str(columns)}, catch_exceptions=False)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_nothing_is_written_without_a_folder():
    before = files()
    result = run(*PLAN)
    assert result.exit_code == 0
    assert result.stdout.startswith("Review 1 of 3 cases, for an expected saving of 145.\n")
    assert files() == before


def test_json_is_alone_on_standard_output_and_is_the_saved_summary():
    printed = json.loads(run(*PLAN, "--json", "-o", "run").stdout)
    saved = json.loads(Path("run/summary.json").read_text())
    assert printed == saved
    assert (printed["expected_saving"], printed["saving_bound"], printed["gap"]) == (145, 145, 0)


def test_a_saved_plan_can_be_checked_and_explained():
    run(*PLAN, "-o", "run")
    checked = run("check", "run/queue.csv", "--cases", "cases.csv", "-s", "scenario.yaml")
    assert checked.stdout.startswith("This queue keeps every limit.")
    assert "reviewed at a miss cost above 166.67" in run("explain", "run", "a").stdout


def test_rules_that_cannot_be_met_exit_3_with_the_closest_queue():
    Path("scenario.yaml").write_text(SCENARIO + "rules: [{name: every case, review: all}]")
    result = run(*PLAN, "-o", "run")
    assert result.exit_code == 3
    assert "Rule 'every case' needs 3 reviews and is 2 short" in result.stdout
    assert pd.read_csv("run/decisions.csv")["reason"].tolist() == [
        "overflow",
        "required",
        "overflow",
    ]


@pytest.mark.parametrize(
    ("cases", "options", "told"),
    [
        ("case_id,score\na,0.5\n", [], ["cases.csv", "'amount'"]),
        (CASES + "a,0.5,1\n", [], ["cases.csv", "row 5", "'a'"]),
        (CASES + "d,0.5,\n", [], ["cases.csv", "row 5", "'amount'", "Fill in"]),
        (CASES + "d,0.5,-1\n", [], ["cases.csv", "row 5", "'amount'", "-1"]),
        (CASES + "d,1.5,1\n", [], ["cases.csv", "row 5", "'score'", "1.5"]),
        ("", [], ["cases.csv", "empty"]),
        (CASES, ["--set", "costs.miss=amont"], ["'amont'", "Did you mean 'amount'"]),
        (CASES, ["--set", "costs.miss=open('made', 'w')"], ["costs.miss", "open"]),
        (CASES, ["--gap", "nan"], ["--gap"]),
        (CASES, ["--time-limit", "-1"], ["--time-limit"]),
        (CASES, ["--solver", "gurobi"], ["--solver", "'cbc'"]),
        (CASES, ["--date", "tomorrow"], ["--date", "YYYY-MM-DD"]),
        (CASES, ["--absent", "ana"], ["--absent", "'ana'"]),
        (CASES, ["--export", "model.txt"], [".mps"]),
        (CASES, ["--done", "cases.csv"], ["--carry"]),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cases, options, told):
    Path("cases.csv").write_text(cases)
    before = files()
    result = run(*PLAN, "--json", "-o", "run", *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert [words for words in told if words not in result.stderr] == []
    assert files() == before


def test_a_header_with_no_cases_is_an_empty_plan():
    Path("cases.csv").write_text("case_id,score,amount\n")
    result = run(*PLAN, "-o", "run")
    assert (result.exit_code, len(pd.read_csv("run/queue.csv"))) == (0, 0)
    assert result.stdout.startswith("There are no cases")


@pytest.mark.parametrize("earlier_run", [False, True])
def test_an_interrupted_save_leaves_the_disk_as_it_was(monkeypatch, earlier_run):
    if earlier_run:
        run(*PLAN, "-o", "run")
    before = files()
    monkeypatch.setattr("pyarrow.parquet.write_table", lambda *_, **__: press_ctrl_c())
    assert run(*PLAN, "-o", "run", "--set", "capacity.cases=2").exit_code == 130
    assert files() == before


def press_ctrl_c():
    signal.default_int_handler(signal.SIGINT, None)


def test_ctrl_c_during_the_search_gives_the_best_plan_so_far(monkeypatch):
    cases, scenario = random_day(0, size=400)
    analysts = [{"name": f"a{k}", "minutes": 61, "speed": 1 + k / 7} for k in range(6)]
    scenario = scenario | {"analysts": analysts, "rules": [], "capacity": {}}
    monkeypatch.setattr(arguments, "_log_search", lambda *_: press_ctrl_c())
    result = planner.plan(cases, scenario, gap=0)
    Oracle(cases, scenario).check(result)
    assert result.summary["status"] == "time_limit"
    assert result.summary["reviews"] > 0


@pytest.mark.parametrize("columns", [80, 120])
def test_the_demo_fits_the_terminal(columns):
    lines = run("demo", columns=columns).stdout.splitlines()
    assert len(lines) <= 20
    assert [line.split("  ")[0] for line in lines[2:5]] == [
        *("Over threshold 0.5", "Over the best simple rule", "Proof")
    ]
    assert lines[5] == ""
    lines += run("demo", "--details", columns=columns).stdout.splitlines()
    assert not any("_" in line for line in lines)
    assert [line for line in lines if cell_len(line) > columns or line != line.rstrip()] == []
    for words in ["Expected cost", "Limits reached", "associate-2", "largest saving first"]:
        assert any(line.startswith(words) for line in lines)


def test_names_and_ids_stay_text_on_the_terminal():
    name = "[red]\x1b]0;x\x07[/]\nWarning: forged"
    pd.DataFrame({"case_id": [name], "score": [1], "amount": [9]}).to_csv("cases.csv", index=False)
    Path("scenario.yaml").write_text(SCENARIO + "analysts: [{name: '[/bold] :smile:'}]")
    assert "[/bold] :smile:" in run(*PLAN, "-o", "run", "--details").stdout
    assert r"[red]\x1b]0;x\x07[/]\nWarning: forged" in run("explain", "run", name).stdout
    assert "\x1b" not in run("explain", "run", "\x1b[2J").stderr


@pytest.mark.slow
def test_a_closed_pipe_and_a_narrow_encoding_are_no_error():
    Path("scenario.yaml").write_text(SCENARIO + "currency: €", encoding="utf-8")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        finished = subprocess.run(
            [sys.executable, "-m", "planner", *PLAN, "-o", "run"],
            stdout=closed,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONIOENCODING": "ascii"},
        )
    assert (finished.returncode, finished.stderr) == (0, b"")
    assert Path("run/queue.csv").exists()


@pytest.mark.parametrize(
    ("export", "folder"),
    [("old.lp", "cases.csv"), ("new/a.lp", ""), ("taken.lp", "run"), ("cases.csv/a.lp", "run")],
)
def test_the_model_and_the_folder_are_both_written_or_neither(export, folder):
    Path("old.lp").write_text("An earlier model")
    Path("taken.lp").mkdir()
    before = files()
    assert run(*PLAN, "--export", export, "-o", folder).exit_code == 2
    assert files() == before


def test_the_model_can_go_in_the_runs_folder():
    assert run(*PLAN, "--export", "run/day.lp", "-o", "run").exit_code == 0
    assert {"day.lp", "day.lp.key.csv", "queue.csv"} <= {path.name for path in files()}


def test_an_accent_stored_apart_from_its_letter_is_the_same_letter():
    Path("cases.csv").write_text("case_id,score,amount,shop\na,1,9,café\nb,1,99,bar\n", "utf-8")
    Path("queue.csv").write_text("case_id,analyst\na,Zoe\u0308\n", "utf-8")
    team = "analysts=[{name: Zoë, handles: shop == 'cafe\u0301'}]"
    result = run("check", "queue.csv", "--cases", "cases.csv", "-s", "scenario.yaml", "--set", team)
    assert result.stdout.startswith("This queue keeps every limit. It saves 4")


def test_a_cost_that_would_overflow_a_sum_is_bad_input():
    Path("cases.csv").write_text("case_id,score,amount\na,1,1e308\nb,1,1e308\n")
    result = run(*PLAN)
    assert result.exit_code == 2
    assert "row 2" in result.stderr


@pytest.mark.parametrize("command", [planner.plan, planner.init])
def test_a_pickled_result_saves_its_summary_as_it_is(command):
    result = command("cases.csv", "scenario.yaml")
    pickle.loads(pickle.dumps(result)).save("run", report=False)
    assert json.loads(Path("run/summary.json").read_text()) == result.summary


@pytest.mark.parametrize("folder", [None, "", "a\0b", "\ud800"], ids=ascii)
def test_saving_needs_a_path(folder):
    with pytest.raises(planner.InputError, match="is not a path"):
        planner.plan("cases.csv", "scenario.yaml").save(folder)


def test_a_second_scenario_is_not_silently_preferred():
    result = run(*PLAN, "-s", "scenario.yaml")
    assert result.exit_code == 2
    assert "takes one scenario" in result.stderr
