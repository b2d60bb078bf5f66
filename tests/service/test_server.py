"""The command."""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing

import httpx2
import pytest
import uvicorn
import yaml
from typer.testing import CliRunner

from planner.cli import serve
from planner.cli.app import app
from planner.service.service import Service
from tests.service.support import DAILY


def run(*words):
    return CliRunner().invoke(app, ["serve", *map(str, words)])


@pytest.mark.slow
def test_the_demo_is_closed_but_for_its_link_and_logs_no_secret(tmp_path):
    command = [sys.executable, "-m", "planner", "serve", tmp_path, "--demo", "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | {"PLANNER_TOKEN": ""}, **output) as server:
        try:
            assert server.stdout.readline().startswith("Serving on http://127.0.0.1:")
            link, base = re.search(r"((http://.*)/sign-in\S+)", server.stdout.readline()).groups()
            with httpx2.Client(trust_env=False, timeout=30) as browser:
                assert browser.get(f"{base}/api/events").status_code == 401
                assert [browser.get(link).status_code for _ in range(2)] == [303, 401]
        finally:
            server.terminate()
        assert server.stdout.read() == ""
    with closing(Service(f"sqlite:///{tmp_path}/planner.sqlite")) as service:
        assert len(service.history()) >= 300


def test_a_restart_keeps_a_leads_changes_unless_the_file_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    file, folder = tmp_path / "team.yaml", tmp_path / "50% off?"

    def currency_after_a_start(in_file):
        file.write_text(yaml.safe_dump(DAILY | {"currency": in_file}))
        assert run(folder, "-s", file, "--port", 0).exit_code == 0
        return service.scenario().currency

    assert "Sign in" in run(folder, "--port", 0).output
    with closing(Service(f"sqlite:///{tmp_path}/50%25 off%3F/planner.sqlite")) as service:
        assert currency_after_a_start("USD") == "USD"
        service.change_scenario(DAILY | {"currency": "EUR"}, "kim", "We moved.")
        assert [currency_after_a_start(each) for each in ("USD", "GBP")] == ["EUR", "GBP"]
    assert "made-up cases" in run(folder, "--demo", "--port", 0).output


def test_what_stops_a_start_is_said_plainly(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in run(tmp_path, "--port", taken.getsockname()[1]).output
    away = run(tmp_path, "--port", 0, "--database", f"postgresql://me:secret@/x?host={tmp_path}")
    assert away.exit_code == 2 and "Check --database" in away.output and "secret" not in away.output
    assert "is a URL such as" in run(tmp_path, "--port", 0, "--database", "queue.db").output
    (tmp_path / "planner.sqlite").write_text("not a database" * 100)
    assert "not a database" in run(tmp_path, "--port", 0).output
    monkeypatch.setattr(serve, "find_spec", lambda _: None)
    assert "pip install 'queue-planner[serve]'" in run(tmp_path).output
