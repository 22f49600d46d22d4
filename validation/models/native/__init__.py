"""A template compiled by Numba, and sampled by nutpie with no return to Python."""
