"""Plain functions for tests, like `numpy.testing`'s."""

from collections.abc import Iterable
from typing import Any

from validation.checks.draws import compare
from validation.reports.record import Report, Verdict


def assert_passed(report: Report) -> Report:
    """Raise `AssertionError`, with the whole report, unless the verdict is "pass"."""
    __tracebackhide__ = True
    if report.verdict != Verdict.PASS:
        raise AssertionError(f"The verdict is {report.verdict!r}, not 'pass'.\n\n{report}")
    return report


def assert_matches(
    draws: Any,
    exact: Any,
    *,
    false_alarm: float = 0.001,
    var_names: str | Iterable[str] | None = None,
    tolerance: float | None = None,
) -> Report:
    """Raise `AssertionError` unless `compare` passes. An inconclusive run raises too."""
    __tracebackhide__ = True
    return assert_passed(
        compare(draws, exact, false_alarm=false_alarm, var_names=var_names, tolerance=tolerance)
    )
