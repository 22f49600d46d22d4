from .board import scoreboard
from .run import run_suite

__all__ = ["run_suite", "scoreboard"]
