"""Measuring memory, for tests and benchmarks."""

import tracemalloc


def peak_memory(call):
    """Return the most bytes that Python and NumPy held during the call, beyond those before it."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
