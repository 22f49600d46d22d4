"""How long work reports where it is."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]
"""Called with a label, the steps done and the steps in all."""
