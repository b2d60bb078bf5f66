"""Throwaway databases, for the service's benchmarks and tests."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import sqlalchemy as sa


class NewDatabase(Protocol):
    def __call__(self, copy_of: str | None = None) -> str:
        """The URL of an empty database, or of a copy of one that nobody has open."""


@contextmanager
def sqlite() -> Iterator[NewDatabase]:
    with tempfile.TemporaryDirectory() as folder:
        numbers = itertools.count()

        def new(copy_of: str | None = None) -> str:
            path = Path(folder, f"{next(numbers)}.sqlite")
            if copy_of:
                shutil.copyfile(_name(copy_of), path)
            return f"sqlite:///{path}"

        yield new


def initdb() -> Path | None:
    """Debian keeps PostgreSQL's programs off the path."""
    installed = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(each).resolve() for each in installed if each), None)


@contextmanager
def postgresql(*, durable: bool = True) -> Iterator[NewDatabase]:
    """Its server listens only on a socket in its own folder, so several can run at once."""
    if (programs := initdb()) is None:
        raise SystemExit("PostgreSQL is not installed.")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    # The path of a socket may have about 100 characters, which other folders can exceed.
    with tempfile.TemporaryDirectory(prefix="postgres-", dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)
        settings = {"PGDATA": f"{folder}/data", "PGHOST": folder, "PGUSER": "planner"}
        numbers = itertools.count()

        def run(program: str, *arguments: str) -> None:
            subprocess.run(
                [programs.with_name(program), *arguments],
                check=True,
                cwd=folder,
                env=settings | {"PATH": os.defpath},
                user=user,
                stdout=subprocess.DEVNULL,
            )

        def new(copy_of: str | None = None) -> str:
            copying = [f"--template={_name(copy_of)}", "--strategy=file_copy"] if copy_of else []
            run("createdb", *copying, name := f"test_{next(numbers)}")
            return f"postgresql://planner@/{name}?host={folder}&port=5432"

        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        run("initdb", "-U", "planner", "--auth=trust", "--no-sync", f"--locale={locale}")
        options = f"-k {folder} -c listen_addresses='' -c fsync={'on' if durable else 'off'}"
        run("pg_ctl", "start", "--wait", "--log=server.log", "-o", options)
        try:
            yield new
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def _name(url: str) -> str:
    return str(sa.make_url(url).database)
