"""A thread that lasts as long as a block."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def in_the_background(repeat: Callable[[threading.Event], None], name: str) -> Iterator[None]:
    """`repeat` must return once its event is set."""
    stop = threading.Event()
    thread = threading.Thread(target=repeat, args=[stop], name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
