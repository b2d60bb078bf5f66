"""The manual's pages, and the running of their examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def examples(page: Path) -> list[tuple[str, str]]:
    """The language and code of each block that a reader is meant to run."""
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_examples(page: Path, folder: Path) -> None:
    """Run them in order in an empty folder, with the files that a clone would have."""
    for inputs in ("scenarios", "planner/examples"):
        shutil.copytree(ROOT / inputs, folder / inputs, ignore=shutil.ignore_patterns("*.py*"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in examples(page):
        command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-Pc"]
        run = subprocess.run(
            [*command, code], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
        )
        if run.returncode:
            raise RuntimeError(f"{page.name}:\n{code}\n{run.stderr.decode()}")
