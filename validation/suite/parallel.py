"""Run a suite's rows on any executor."""

import pickle
import sys
import uuid
from collections.abc import Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import replace

from validation.problems import Problem
from validation.progress import Progress
from validation.reports.record import Report
from validation.samplers import Sampler
from validation.suite.errors import from_exception
from validation.suite.pickling import dumps
from validation.suite.process import SamplerProcess
from validation.suite.row import Settings, error_report, run_row

# Ctrl-C does not reach a pool's threads, so their tasks look here for their run.
_ABANDONED: set[uuid.UUID] = set()


def run_side_by_side(
    sampler: bytes | Sampler,
    problems: Sequence[Problem],
    settings: Settings,
    progress: Progress,
    executor: Executor,
) -> list[Report]:
    """One task for each problem. Tasks take and return bytes, which every executor can carry."""
    run = uuid.uuid4()
    payloads = {problem.name: dumps((sampler, problem, settings)) for problem in problems}
    futures, rows = {}, {}
    try:
        for name, payload in payloads.items():
            futures[executor.submit(_task, payload, sys.path, run)] = name
        progress("sampling", 0, len(problems))
        for future in as_completed(futures):
            name = futures[future]
            try:
                rows[name] = pickle.loads(future.result())
            except Exception as error:
                rows[name] = replace(
                    error_report(from_exception(error, who="The executor")), name=name
                )
            progress(name, len(rows), len(problems))
    except BaseException:
        _ABANDONED.add(run)
        for future in futures:
            future.cancel()
        raise
    return [rows[name] for name in payloads]


def _task(payload: bytes, import_paths: Sequence[str], run: uuid.UUID) -> bytes:
    sys.path.extend(path for path in import_paths if path not in sys.path)
    sampler, problem, settings = pickle.loads(payload)
    with SamplerProcess(lambda: run in _ABANDONED) as process:
        return dumps(run_row(sampler, problem, settings, process))
