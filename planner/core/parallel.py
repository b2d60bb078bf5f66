"""Spread independent work over cores or a Dask cluster, with the same results either way."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from planner.core.errors import InputError, parameter, quoted
from planner.core.progress import counted

Step = TypeVar("Step")
Outcome = TypeVar("Outcome")
Work = Callable[[Sequence[Step]], Iterable[Outcome]]
"""Gives one outcome for each step of a chunk. It may carry a warm start from step to step."""

_EVERY_CORE = -1
_CONNECT_SECONDS = 5
_WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class Workers:
    """Who does the work. By default it is this process, and no library is loaded."""

    jobs: int = 1
    cluster: str | None = None
    """The address of a running Dask scheduler."""

    def __post_init__(self) -> None:
        if self.jobs != _EVERY_CORE and not (isinstance(self.jobs, int) and self.jobs >= 1):
            raise InputError(
                f"{parameter('jobs')}: {quoted(self.jobs)} is not a number of processes. Give 1 or "
                "more, or -1 for one on each core."
            )
        if self.cluster is not None and self.jobs != 1:
            raise InputError(
                f"{parameter('jobs')} and {parameter('cluster')} both say where to run. Give one "
                "of them."
            )

    def map(
        self, work: Work[Step, Outcome], steps: Sequence[Step], chunk_size: int, what: str
    ) -> list[Outcome]:
        """The outcomes in the order of `steps`, which progress counts as `what`.

        The chunks depend only on `chunk_size`, so the workers cannot change a result.
        """
        chunks = [steps[start : start + chunk_size] for start in range(0, len(steps), chunk_size)]
        finished: Iterable[Iterable[Outcome]]
        if self.cluster is not None:
            finished = _on_cluster(work, chunks, self.cluster)
        elif self.jobs != 1 and len(chunks) > 1:
            finished = _on_cores(work, chunks, self.jobs)
        else:
            finished = map(work, chunks)
        return list(counted(chain.from_iterable(finished), len(steps), what))


def _finish(chunk: Sequence[Step], work: Work[Step, Outcome]) -> list[Outcome]:
    return list(work(chunk))


def _on_cores(
    work: Work[Step, Outcome], chunks: list[Sequence[Step]], jobs: int
) -> Iterator[list[Outcome]]:
    from joblib import Parallel, cpu_count, delayed

    processes = min(cpu_count() if jobs == _EVERY_CORE else jobs, len(chunks))
    pool = Parallel(
        processes,
        backend="loky",
        return_as="generator",
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    return pool(delayed(_finish)(chunk, work) for chunk in chunks)


def _end_with(parent: int) -> None:
    """Run in each worker, which would otherwise work on after its parent was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    # On Windows the parent's id never changes, and may be that of a launcher.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    work: Work[Step, Outcome], chunks: list[Sequence[Step]], address: str
) -> Iterator[list[Outcome]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            f"{parameter('cluster')} needs Dask. Install the `cluster` extra of queue-planner, or "
            f"use {parameter('jobs')}."
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"{parameter('cluster')}: no Dask scheduler answers at {quoted(address)}. Give the "
            "address of a running one, as tcp://HOST:PORT."
        ) from None
    with client:
        if not client.nthreads():
            raise InputError(
                f"{parameter('cluster')}: the scheduler at {quoted(address)} has no workers. Start "
                "one."
            )
        # The work holds the cases, so it is sent once and not with every chunk.
        [sent] = client.scatter([work], hash=False)
        for future in [client.submit(_finish, chunk, sent, pure=False) for chunk in chunks]:
            yield future.result()
