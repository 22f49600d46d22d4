"""``closedform scoreboard``: several samplers over the problems."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from closedform.inputs import as_count
from validation import suite
from validation.cli.options import Options
from validation.cli.terminal import progress_display
from validation.reports.record import Report


def run(options: Options) -> Report:
    return over_problems(suite.scoreboard, options.take("samplers"), options)


def over_problems(function: Callable[..., Report], samplers: Any, options: Options) -> Report:
    """Call `run_suite` or `scoreboard` with the options that they share."""
    settings = options.keywords(
        "problems", "draws", "max_draws", "seed", "time_limit", "false_alarm", "tolerance"
    )
    jobs = as_count(options.take("jobs", 1), "--jobs")
    options.finish("with --sampler")
    # Threads are enough, since each sampler runs in a process of its own.
    with ThreadPoolExecutor(jobs) as threads, progress_display() as progress:
        executor = threads if jobs > 1 else None
        return function(samplers, executor=executor, progress=progress, **settings)
