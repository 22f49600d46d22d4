"""The far end of `SamplerProcess`: read a request, call the sampler, write the reply."""

import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from validation.suite.attempt import Attempt, attempt
from validation.suite.errors import from_exception

STARTED = "started"
_LONGEST_WAIT = threading.TIMEOUT_MAX / 2


def send(stream: IO[bytes], message: object) -> None:
    """Write one message."""
    # From protocol 5 on, an array goes down the stream without a copy at either end.
    pickle.dump(message, stream, protocol=5)
    stream.flush()


def receive_all(stream: IO[bytes], inbox: queue.SimpleQueue[Any]) -> None:
    """Move messages from the stream to the inbox, until the other end is gone."""
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(stream))


def kill_group(leader: int) -> None:
    """End a worker, along with any processes that its sampler started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def serve(dump_file: str) -> None:
    """Answer requests on standard input until it is closed."""
    # The pipes move aside, so that a sampler's `print` and `input` cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with Path(dump_file).open("w") as dump:
        faulthandler.enable(dump, all_threads=False)
        while True:
            try:
                payload, time_limit, import_paths = pickle.load(requests)
            except (EOFError, pickle.UnpicklingError):
                return
            sys.path.extend(path for path in import_paths if path not in sys.path)
            try:
                sampler, arguments = map(pickle.loads, payload)
            except BaseException as error:
                who = "Loading the sampler and the problem in a new process"
                send(replies, Attempt(from_exception(error, who=who), {}))
                continue
            send(replies, STARTED)
            # This watchdog needs no GIL, so it also ends a loop inside compiled code.
            faulthandler.dump_traceback_later(min(time_limit, _LONGEST_WAIT), exit=True, file=dump)
            reply = attempt(sampler, *arguments)
            faulthandler.cancel_dump_traceback_later()
            send(replies, reply)
            del reply  # The draws can be large, and the parent now needs the memory.
