"""Exit statuses."""

from enum import IntEnum


class Status(IntEnum):
    """One for each verdict, and three for having none."""

    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    CRASH = 4
    INTERRUPTED = 130
