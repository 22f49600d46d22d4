"""Mark an answer to an exercise, and give a hint if it is wrong."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from validation import Report

type Answer = Callable[..., Any]

FALSE_ALARM = 1e-6


class Wrong(Exception):
    """An answer is wrong. The message is a hint."""


@dataclass(frozen=True)
class Mark:
    """The outcome of one exercise."""

    exercise: int
    outcome: Literal["correct", "not right yet", "not answered yet"]
    hint: str = ""

    def __repr__(self) -> str:
        return f"Exercise {self.exercise}: {self.outcome}. {self.hint}".strip()


def marker(*checks: Callable[[Answer], None]) -> Callable[[int, Answer], Mark]:
    """Make a lesson's `mark` from its checks, in the order of the exercises."""
    numbered = dict(enumerate(checks, start=1))

    def mark(exercise: int, answer: Answer) -> Mark:
        """Try your function on inputs that the lesson has not used."""
        try:
            numbered[exercise](answer)
        except NotImplementedError:
            return Mark(exercise, "not answered yet")
        except Wrong as hint:
            return Mark(exercise, "not right yet", str(hint))
        return Mark(exercise, "correct")

    return mark


def numbers(value: Any, what: str, shape: tuple[int, ...]) -> np.ndarray:
    """An answer as an array of finite numbers in the given shape."""
    if value is None:
        raise Wrong(f"Your function returned None for {what}. Does it lack a return?")
    wanted = f"an array of shape {shape}" if shape else "one number"
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise Wrong(f"Expected {wanted} for {what}, got a {type(value).__name__}.") from None
    if array.shape != shape:
        raise Wrong(f"Expected {wanted} for {what}, got shape {array.shape}.")
    if not np.isfinite(array).all():
        raise Wrong(f"Got NaN or infinity for {what}. Look for an overflow or for 0 / 0.")
    return array


def pair(value: Any) -> tuple[Any, Any]:
    """An answer that should have two parts."""
    if not (isinstance(value, tuple | list) or np.ndim(value)) or len(value) != 2:
        raise Wrong("Return two things, separated by a comma.")
    return value[0], value[1]


def expect(
    value: Any, right: Any, what: str, hint: str, slips: Mapping[str, Any] | None = None
) -> None:
    """Require the right value. `slips` maps a hint to the wrong value that earns it."""
    array = numbers(value, what, np.shape(right))
    if np.allclose(array, right, rtol=1e-6, atol=1e-9):
        return
    for slip, wrong in (slips or {}).items():
        if np.allclose(array, wrong, rtol=1e-6, atol=1e-9):
            raise Wrong(slip)
    raise Wrong(f"Look again at {what}. {hint}")


def expect_pass(report: Report, hint: str) -> None:
    """Require a pass, and otherwise quote the report's first finding."""
    if report.verdict != "pass":
        reason = report.findings[0].message if report.findings else report.summary
        raise Wrong(f"The verdict is {report.verdict}. {reason} {hint}")
