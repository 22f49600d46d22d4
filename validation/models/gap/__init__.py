"""The gap between a model's log density and the exact one: where and how to measure it."""


class NotComparable(Exception):
    """The density check cannot apply. The message says why, in a sentence."""
