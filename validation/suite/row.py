"""One row of a suite: sample one problem, and judge the draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from closedform import InputError
from validation.checks.draws import compare
from validation.checks.sequential import check_sequential
from validation.draws import Draws
from validation.faults import Fault
from validation.problems import Problem
from validation.reports.record import Finding, Report, Verdict
from validation.samplers.protocol import Sampler
from validation.suite.attempt import Clock, DistinctStates, attempt
from validation.suite.errors import SamplerError, from_exception
from validation.suite.pickling import dumps
from validation.suite.process import SamplerProcess


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all rows share. `false_alarm` is the share of one row."""

    false_alarm: float
    draws: int
    max_draws: int | None
    tolerance: float
    seed: int
    time_limit: float | None
    clock: Clock


class _NoDraws(Exception):
    """Carries a sampler error out of the check that asked for the draws."""


def run_row(
    sampler: bytes | Sampler, problem: Problem, settings: Settings, process: SamplerProcess
) -> Report:
    """Sample and judge. Whatever goes wrong ends up in the report.

    A pickled sampler runs in `process`, under the time limit; any other runs here.
    """
    timings: list[Mapping[Clock, float]] = []

    def rerun(draws: int, rng: np.random.Generator) -> Draws:
        if isinstance(sampler, bytes):
            assert settings.time_limit is not None
            left = settings.time_limit - sum(past["wall"] for past in timings)
            try:
                arguments = dumps((problem, draws, rng))
            except InputError as error:
                raise _NoDraws(SamplerError(Fault.ERROR, str(error))) from error
            latest = process.attempt((sampler, arguments), max(left, 1e-3))
        else:
            latest = attempt(sampler, problem, draws, rng)
        timings.append(latest.seconds)
        if isinstance(latest.result, SamplerError):
            raise _NoDraws(_in_context(latest.result, draws, settings))
        return (
            latest.result.as_draws() if isinstance(latest.result, DistinctStates) else latest.result
        )

    try:
        report = _judge(rerun, problem, settings)
    except _NoDraws as stop:
        report = error_report(stop.args[0])
    except InputError as error:
        report = error_report(
            SamplerError(Fault.ERROR, f"The sampler's output cannot be used. {error}")
        )
    except Exception as error:
        report = error_report(from_exception(error, who="The check"))
    # A process that died took its CPU clock with it.
    times = [past[settings.clock] for past in timings if settings.clock in past]
    seconds = sum(times) if times and len(times) == len(timings) else None
    return replace(report, name=problem.name, seconds=seconds)


def error_report(error: SamplerError) -> Report:
    """The row of a run without usable draws. It shows no error in any draws, and is no pass."""
    finding = Finding(kind=error.kind, subject="sampler", message=error.message)
    return Report(
        check="draws", verdict=Verdict.INCONCLUSIVE, summary=error.message, findings=(finding,)
    )


def _judge(
    rerun: Callable[[int, np.random.Generator], Draws], problem: Problem, settings: Settings
) -> Report:
    # The name, not the position, picks the stream: order and workers then change nothing.
    seed = np.random.SeedSequence(settings.seed, spawn_key=tuple(problem.name.encode()))
    if settings.max_draws is None:
        draws = rerun(settings.draws, np.random.default_rng(seed))
        return compare(
            draws, problem.exact, false_alarm=settings.false_alarm, tolerance=settings.tolerance
        )
    return check_sequential(
        rerun,
        problem.exact,
        false_alarm=settings.false_alarm,
        tolerance=settings.tolerance,
        draws=settings.draws,
        max_draws=settings.max_draws,
        seed=int(seed.generate_state(1, np.uint64)[0]),
    )


def _in_context(error: SamplerError, draws: int, settings: Settings) -> SamplerError:
    if error.kind != Fault.TIME_LIMIT:
        return error
    limit = f"The limit is {settings.time_limit:g} s, and it was asked for {draws:,} draws."
    return replace(error, message=f"{error.message}. {limit}")
