"""`planner serve`. It gives no result to save or print, so it is not one of the commands."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from planner.cli.spelling import as_flag
from planner.core.errors import InputError, spelling_parameters

_EXTRA = ("alembic", "fastapi", "psycopg", "python_multipart", "sqlalchemy", "uvicorn")


def serve(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the queue is kept.")],
    scenario: Annotated[
        str | None, typer.Option("--scenario", "-s", metavar="FILE", help="The scenario file.")
    ] = None,
    history: Annotated[
        str | None, typer.Option(metavar="FILE", help="Earlier cases to calibrate and tune on.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="PostgreSQL, in place of SQLite in DIR.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Listen here.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8000,
    demo: Annotated[
        bool, typer.Option("--demo", help="The example team, with cases that keep arriving.")
    ] = False,
    sign_in: Annotated[
        bool, typer.Option("--sign-in", help="Print a new sign-in link for a lead.")
    ] = False,
) -> None:
    """Run the queue, with an API and pages for analysts and leads."""
    try:
        if not all(map(find_spec, _EXTRA)):
            raise InputError("The service is an extra. Run: pip install 'queue-planner[serve]'")
        from planner.service import server

        with spelling_parameters(as_flag):
            server.serve(
                folder, scenario, history, database, (host, port), demo=demo, sign_in=sign_in
            )
    except InputError as error:
        from planner.cli.run import refused

        sys.exit(refused(error))
