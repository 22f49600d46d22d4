"""One bug of the gallery."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from validation.checks.draws import compare
from validation.checks.options import Seed, as_generator
from validation.reports.record import Report

type Make = Callable[[bool, np.random.Generator], tuple[Any, Any]]


@dataclass(frozen=True, kw_only=True)
class Bug:
    """A fault, with a switch that corrects it.

    Attributes
    ----------
    mechanism
        What goes wrong.
    source
        Where it was reported, for a bug that was released. The code here is a re-enactment.
    budget
        How much output the check gets.
    make
        ``make(broken, rng)`` returns the output and the exact answer. Read its source to see
        the bug and the fix side by side.
    judge
        The check that is applied to those two.
    """

    name: str
    mechanism: str
    source: str | None
    budget: str
    make: Make = field(repr=False)
    judge: Callable[..., Report] = field(repr=False)

    def check(
        self,
        *,
        corrected: bool = False,
        false_alarm: float = 0.001,
        seed: Seed = None,
    ) -> Report:
        """Run the broken form, or the corrected one, and check it."""
        output, exact = self.make(not corrected, as_generator(seed))
        return replace(self.judge(output, exact, false_alarm=false_alarm), name=self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        from validation.gallery import get

        return get, (self.name,)


def bug(
    budget: str, source: str | None = None, judge: Callable[..., Report] = compare
) -> Callable[[Make], Bug]:
    """Make a `Bug` of a function, whose name and docstring describe it."""

    def decorate(make: Make) -> Bug:
        return Bug(
            name=make.__name__.replace("_", "-"),
            mechanism=" ".join((inspect.getdoc(make) or "").split()),
            source=source,
            budget=budget,
            make=make,
            judge=judge,
        )

    return decorate
