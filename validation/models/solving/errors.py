"""The refusal."""

from closedform import InputError

ADVICE = "Fix some variables with pm.do, or check a smaller version of the model."


class Unsolvable(InputError):
    """`solve` cannot give this model's exact posterior. The message says what is in the way."""
