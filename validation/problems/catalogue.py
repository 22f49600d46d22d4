"""Problems by name."""

from collections import Counter
from collections.abc import Iterable

from closedform import InputError
from validation.lookup import find_own
from validation.problems.built_in import DESCRIPTIONS, FITS
from validation.problems.problem import Problem

EASY = ("one-dimensional", "correlated", "strong-prior", "mean-and-variance")
"""Where to start: up to three dimensions, all on a scale near 1."""


def names() -> tuple[str, ...]:
    """The names of the built-in problems: made-up data from easy to nasty, then real data."""
    return tuple(FITS)


def get(problem: str | Problem) -> Problem:
    """Find a problem.

    Parameters
    ----------
    problem
        One of `names`, or ``"my_module:my_problem"`` for a `Problem` or a function that
        returns one. A `Problem` is returned as it is.

    Examples
    --------
    >>> get("funnel").dim
    6
    """
    if isinstance(problem, Problem):
        return problem
    if isinstance(problem, str) and problem in FITS:
        return FITS[problem]().problem(name=problem, description=DESCRIPTIONS[problem])
    found = find_own(problem, "problem", names(), call=True)
    if not isinstance(found, Problem):
        raise InputError(f"Expected {problem!r} to be a Problem, got {type(found).__name__}.")
    return found


def select(problems: str | Problem | Iterable[str | Problem] | None = None) -> list[Problem]:
    """Find one problem or several. None means all, and "easy" stands for those in `EASY`."""
    if problems is None:
        problems = names()
    elif isinstance(problems, str) or not isinstance(problems, Iterable):
        problems = [problems]
    expanded = [each for given in problems for each in (EASY if given == "easy" else [given])]
    chosen = [get(each) for each in dict.fromkeys(expanded)]
    if not chosen:
        raise InputError("Expected at least one problem, got none. Leave problems out to run all.")
    name, count = Counter(problem.name for problem in chosen).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} problems are called {name!r}. Give each its own name=.")
    return chosen
