"""One folder for each command: its function, its typed result and its page.

A folder's `__init__.py` declares the function, from which the command line follows. `--help` reads
every declaration, so a function imports what does its work only when it is called.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any

from planner.commands.declaration import Job


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]


def function(name: str) -> Callable[..., Any]:
    return getattr(import_module(f"{__name__}.{name}"), name)


def job(name: str) -> Job:
    return import_module(f"{__name__}.{name}").JOB
