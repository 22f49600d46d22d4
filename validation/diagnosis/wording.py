"""Numbers as the findings quote them."""

import math
from decimal import ROUND_CEILING, Context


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


def round_up(value: float, digits: int = 2) -> float:
    """To `digits` significant digits, never downwards, so that a stated bound stays true.

    >>> round_up(0.1234), round_up(8765)
    (0.13, 8800.0)
    """
    return float(Context(digits, ROUND_CEILING).create_decimal(repr(float(value))))
