"""How long work reports where it is."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]
"""Called with a label, the steps done and the steps in all."""


def no_progress(label: str, done: int, total: int) -> None:
    """Stands in where the caller wants no report of progress."""
