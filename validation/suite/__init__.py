"""Run samplers over problems, each in a process of its own, and gather the verdicts."""

import lazy_loader

# A worker process imports this package, and should not wait for the checks to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
