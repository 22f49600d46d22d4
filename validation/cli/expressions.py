"""Distributions and priors written as calls, such as beta(3, 9). Nothing typed is ever run."""

import ast
import difflib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import closedform
from closedform import InputError

_MULTIVARIATE = (
    "multivariate_normal",
    "multivariate_t",
    "matrix_normal",
    "dirichlet",
    "multinomial",
    "wishart",
    "invwishart",
)


def pairs(items: list[str], flag: str, example: str) -> dict[str, str]:
    """Options of the form NAME=VALUE.

    >>> pairs(["x = norm(loc=1)"], "--exact", "x=norm()")
    {'x': 'norm(loc=1)'}
    """
    found = {}
    for item in items:
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value or "(" in name:
            raise InputError(f'Expected something like {flag} "{example}", but got {item!r}.')
        if name in found:
            raise InputError(f"{flag} names {name!r} twice. Give each variable once.")
        found[name] = value
    return found


def distribution(text: str) -> Any:
    """A frozen SciPy distribution.

    >>> print(distribution("beta(3, 9)").mean())
    0.25
    """
    from scipy import stats

    known = {
        name: law
        for name, law in vars(stats).items()
        if isinstance(law, stats.rv_continuous | stats.rv_discrete) or name in _MULTIVARIATE
    }
    law = _call(text, known, "beta(3, 9)")
    # SciPy looks at a univariate law's parameters only when it is first used.
    shapes = [np.shape(x) for x in (*law.args, *law.kwds.values())] if hasattr(law, "dist") else []
    try:
        np.broadcast_shapes(*shapes)
    except ValueError as error:
        raise InputError(f"The parameters of {text[:80]!r} differ in shape: {shapes}.") from error
    return law


def prior(text: str) -> Any:
    """A prior's name as it is, or the record that a call describes."""
    if "(" not in text:
        return text
    records = (closedform.NormalInverseWishart, closedform.NormalInverseGamma)
    known = {record.__name__: record for record in records}
    return _call(text, known, "NormalInverseGamma(variance=100, shape=2, scale=1)")


def _call(text: str, known: Mapping[str, Callable[..., Any]], example: str) -> Any:
    try:
        call = ast.parse(text.strip(), mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError(text)
        name = ast.unparse(call.func).removeprefix("scipy.").removeprefix("stats.")
        arguments = [_numbers(node) for node in call.args]
        keywords = {str(keyword.arg): _numbers(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f"Expected a name with finite numbers or lists of them, such as {example}, "
            f"but got {text[:80]!r}."
        ) from error
    if name not in known:
        alike = difflib.get_close_matches(name.lower(), known) or [example]
        raise InputError(f"There is no distribution called {name!r}. Try {' or '.join(alike)}.")
    try:
        return known[name](*arguments, **keywords)
    except (TypeError, ValueError, IndexError) as error:
        reason = str(error).removeprefix("_parse_args() ").rstrip(".")
        raise InputError(f"Cannot make {text[:80]!r}: {reason}.") from error


def _numbers(node: ast.expr) -> Any:
    value = np.array(ast.literal_eval(node))
    if value.dtype.kind not in "iuf" or not np.isfinite(value).all():
        raise ValueError(value)
    return value[()]
