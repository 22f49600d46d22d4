"""Keeps threads from using PyTensor at the same time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.RLock()


@contextmanager
def one_thread_at_a_time() -> Iterator[None]:
    """PyTensor changes global settings as it works. Two threads would restore each other's."""
    with _LOCK:
        yield
