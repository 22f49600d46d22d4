from .board import scoreboard as scoreboard
from .run import run_suite as run_suite
