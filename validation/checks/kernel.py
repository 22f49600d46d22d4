"""The kernel check: is this transition right?"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from closedform import InputError
from closedform.inputs import as_count
from validation import problems
from validation.checks.draws import compare, passed
from validation.checks.options import (
    SMALLEST_RATE,
    Seed,
    as_false_alarm,
    as_generator,
    as_tolerance,
    require_function,
)
from validation.diagnosis.kernels import LARGEST_MEMORY, drained_ranges, memory_of_start
from validation.draws import Draws
from validation.faults import Fault
from validation.problems import Problem
from validation.progress import Progress
from validation.reports.record import Finding, Report, Resolution, Verdict
from validation.targets import as_target
from validation.targets.limits import require_comparable_size
from validation.targets.whitening import Values

type Step = Callable[[Any, np.random.Generator], Any]

_PILOT_CHAINS = 400
_PILOT_MEMORY = 0.4
# A pilot's length, and the steps to take if it forgot its start. Those are prime, since a wrong
# kernel that cycles between laws is back at the right one after any multiple of its period.
_STEPS_AFTER_PILOT = {4: 7, 8: 17, 16: 31, 32: 61, 64: 127, 128: 257}
# Of the false-alarm rate, for the test that chains enter each range as often as they leave it.
_DRAINING_SHARE = 0.02


def check_kernel(
    step: Step,
    exact: Any,
    *,
    chains: int = 4000,
    steps: int | None = None,
    vectorized: bool = False,
    false_alarm: float = 0.001,
    tolerance: float | None = None,
    seed: Seed = None,
    progress: Progress | None = None,
) -> Report:
    """Test that a transition leaves the exact distribution unchanged.

    Chains that start at independent exact draws stay exact and independent under a right
    kernel, so their last states are tested with no warm-up and no estimate of autocorrelation.

    Parameters
    ----------
    step
        ``step(state, rng)`` returns the next state, and must not adapt. A state is a mapping
        from name to value or, when `exact` is a `Problem`, an unconstrained vector.
    exact
        As for `compare`, or a `Problem` or its name. Several variables need a joint law.
    chains
        How many chains to start.
    steps
        Steps for each chain. By default, about twice as many as a separate pilot run takes to
        forget its start, up to 257.
    vectorized
        True if `step` moves all chains at once, along a leading axis, each by itself.
    false_alarm, tolerance
        As for `compare`.
    seed
        Fixes the starts and the `rng` given to `step`.
    progress
        Called as ``progress(label, done, total)``.

    Examples
    --------
    >>> import scipy.stats
    >>> def step(state, rng):  # should add noise of sd 0.6
    ...     return {"x": 0.8 * state["x"] + 0.5 * rng.standard_normal(4000)}
    >>> check_kernel(step, {"x": scipy.stats.norm()}, steps=20, vectorized=True, seed=1).verdict
    'fail'
    """
    require_function(step, "step(state, rng)")
    false_alarm, tolerance = as_false_alarm(false_alarm), as_tolerance(tolerance)
    chains = as_count(chains, "chains")
    exact = problems.get(exact) if isinstance(exact, str) else exact
    problem = exact if isinstance(exact, Problem) else None
    target = as_target(exact)
    if len(target.parts) > 1:
        raise InputError(
            "Exact starts need the joint law, but a mapping gives each variable's alone. "
            "Pass a posterior, or a validation.Whitening with its inverse."
        )
    require_comparable_size(target, chains)
    rng = as_generator(seed)
    move = step if vectorized else _one_at_a_time(step)

    def run(count: int, length: int, label: str) -> tuple[Values, Values]:
        draws: Values = target.unwhiten(rng.standard_normal((count, target.dim)))
        state: Any = np.array(problem.unconstrain(draws)) if problem else _copied(draws)
        # Mapped as the end will be, so that a chain that never moves ends where it starts.
        start = _copied(problem.constrain(state)) if problem else draws
        for done in range(length):
            state = _array(move(state, rng), state) if problem else move(state, rng)
            if progress:
                progress(label, done + 1, length)
        end = _checked(problem.constrain(state) if problem else state, draws)
        return target.unwound(start), target.unwound(end)

    if steps is None:
        # Chosen on other chains, so that the choice cannot bias the test.
        for length in _STEPS_AFTER_PILOT:
            steps = _STEPS_AFTER_PILOT[length]
            pilot = run(chains if vectorized else min(chains, _PILOT_CHAINS), length, "pilot")
            if memory_of_start(target, *pilot) < _PILOT_MEMORY:
                break
    steps = as_count(steps, "steps")
    start, end = run(chains, steps, "kernel")
    last = Draws({name: value[None] for name, value in end.items()}, kind="independent")
    level = max(false_alarm * (1 - _DRAINING_SHARE), SMALLEST_RATE)
    report = compare(last, target, false_alarm=level, tolerance=tolerance)
    note = f"The draws are the last states of {chains:,} chains, {steps:,} steps from exact starts."
    report = replace(report, check="kernel", false_alarm=false_alarm, notes=(note, *report.notes))
    drained: list[Finding] = []
    missing = 1.0
    if report.verdict != Verdict.FAIL and report.draws is not None:
        drained, missing = drained_ranges(
            target, start, end, false_alarm * _DRAINING_SHARE, tolerance
        )
    if drained:
        report = replace(report, verdict=Verdict.FAIL, findings=tuple(drained), resolution=None)
    if report.verdict == Verdict.FAIL:
        if report.findings[0].kind == Fault.MISSING:
            report = replace(report, likely_cause="The kernel leaves that range and never returns.")
        summary = "The kernel does not keep the exact distribution"
        if vectorized:
            summary += (
                ", or it ties the chains together, as by using one random number to accept for all"
            )
        return replace(report, summary=f"{summary}.")
    return _allow_for_memory(report, memory_of_start(target, start, end), steps, missing)


def _allow_for_memory(report: Report, memory: float, steps: int, missing: float) -> Report:
    if report.resolution is None:
        return report
    if memory > LARGEST_MEMORY:
        remedy = "If more steps do not lower it, the kernel cannot reach everywhere."
        if memory < 0.98:
            remedy = f"Try steps={int(np.ceil(steps * np.log(0.2) / np.log(memory)))}."
        return replace(
            report,
            verdict=Verdict.INCONCLUSIVE,
            summary=(
                "No error was found, but the chains have hardly moved in some direction or "
                f"region: after {steps:,} steps, a correlation of {memory:.2f} with the start "
                f"remains. {remedy}"
            ),
            resolution=None,
        )
    # The chains have gone only part of the way to whatever law the kernel keeps.
    shift, scale = (
        (size or 0) / (1 - memory) for size in (report.resolution.shift, report.resolution.scale)
    )
    missing = min(max(missing / (1 - memory**2), report.resolution.missing or 0), 1)
    return passed(report, Resolution(shift=shift, scale=scale, missing=missing))


def _copied(values: Values) -> Values:
    """A step may write into its state."""
    return {name: np.array(value) for name, value in values.items()}


def _one_at_a_time(step: Step) -> Step:
    def move(states: Any, rng: np.random.Generator) -> Any:
        if not isinstance(states, Mapping):
            return np.array([_array(step(state, rng), state) for state in states])
        rows = zip(*states.values(), strict=True)
        moved = [_mapping(step(dict(zip(states, row, strict=True)), rng), states) for row in rows]
        return {name: np.array([state[name] for state in moved]) for name in states}

    return move


def _array(state: Any, like: NDArray[Any]) -> NDArray[Any]:
    with suppress(TypeError, ValueError):
        if (array := np.asarray(state, dtype=float)).shape == like.shape:
            return array
    got = f"the shape {state.shape}" if hasattr(state, "shape") else f"{state!r:.80}"
    raise InputError(f"step must return the next state alone, shaped {like.shape}; got {got}.")


def _mapping(state: Any, like: Values) -> Values:
    if not isinstance(state, Mapping) or not state.keys() >= like.keys():
        raise InputError(
            f"step must return the next state, a mapping with the names {list(like)}; "
            f"got {state!r:.80}."
        )
    return state


def _checked(end: Any, start: Values) -> Values:
    arrays = {name: np.asarray(_mapping(end, start)[name]) for name in start}
    for name, array in arrays.items():
        if array.shape != start[name].shape:
            raise InputError(
                f"step must keep the shape of {name}: it was {start[name].shape} over all "
                f"chains, and became {array.shape}."
            )
    return arrays
