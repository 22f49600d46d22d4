"""Numbers and names as a reader should see them."""

import math
from decimal import ROUND_CEILING, Context

MISSING = "-"
_FLOAT_DIGITS = 17


def shorten(text: str, width: int) -> str:
    """Cut out the middle, since names differ most at their two ends.

    >>> shorten("V[sepal length, petal width]", 20)
    'V[sepal l...l width]'
    """
    if len(text) <= width:
        return text
    tail = (width - 3) // 2
    return f"{text[: width - 3 - tail]}...{text[-tail:]}"


def count(number: float | None, noun: str = "") -> str:
    """A whole number with thousands separators, and its noun.

    >>> count(1234.4), count(1, "chain"), count(0, "divergence")
    ('1,234', '1 chain', '0 divergences')
    """
    if number is None:
        return MISSING
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,.0f}"


def significant(value: float | None, digits: int = 4) -> str:
    """`value` to so many significant digits, with an exponent only where that is shorter.

    >>> significant(0.5), significant(12345.6), significant(1.5e-9), significant(3e12, 2)
    ('0.5000', '12346', '1.500e-09', '3.0e+12')
    """
    if value is None:
        return MISSING
    if value == 0 or not math.isfinite(value):
        return f"{abs(value) if value == 0 else value:g}"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return min(f"{value:.{max(digits - 1 - exponent, 0)}f}", scientific, key=len)


def to_scale(value: float | None, scale: float) -> str:
    """`value` down to the fourth digit of `scale`, however far it is from zero.

    >>> to_scale(1e6 + 0.00025, 1e-3), to_scale(0.0123456, 1.0), to_scale(-7e-17, 0.07)
    ('1000000.000250', '0.012', '0')
    """
    if value is None or value == 0 or not math.isfinite(value):
        return significant(value)
    digits = _exponent(value) - _exponent(scale) + 4
    if digits < -4:  # a zero, but for rounding
        return "0"
    return significant(value, min(max(digits, 2), _FLOAT_DIGITS))


def side_by_side(values: list[float | None], spreads: list[float | None]) -> list[str]:
    """Locations with enough digits to tell them apart.

    The first usable spread sets the last digit. With none, the gap between the values does,
    unless that gap is mere rounding.
    """
    for spread in spreads:
        if spread is not None and 0 < spread < math.inf:
            return [to_scale(value, spread) for value in values]
    finite = [value for value in values if value is not None and math.isfinite(value)]
    digits = 6
    if finite and 0 < (gap := max(finite) - min(finite)) < math.inf:
        needed = _exponent(max(map(abs, finite))) - _exponent(gap) + 2
        digits = max(digits, needed) if needed <= 14 else digits
    return [significant(value, digits) for value in values]


def with_interval(value: float, interval: tuple[float, float], unit: str = "") -> str:
    """As many decimals as the interval warrants.

    >>> with_interval(0.8712, (0.8421, 0.9013), " of exact")
    '0.87 of exact (0.84 to 0.90)'
    """
    low, high = interval
    width = min(high - low, abs(value) or 1)
    decimals = min(max(math.ceil(-math.log10(max(width / 3, 1e-6))), 0), 6)
    form = ".3g" if abs(value) > 1e5 or 0 < abs(value) < 1e-5 else f".{decimals}f"
    return f"{value:{form}}{unit} ({low:{form}} to {high:{form}})"


def round_up(value: float) -> float:
    """To two significant digits, never downwards, so that a stated bound stays true.

    >>> round_up(0.1234), round_up(8765)
    (0.13, 8800.0)
    """
    return float(Context(2, ROUND_CEILING).create_decimal(repr(float(value))))


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
