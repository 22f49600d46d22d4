"""Is this output right? Checks of models, draws, kernels and evidence against exact answers."""

import lazy_loader

# Names load on first use, so that `compare` and `closedform --help` never wait for PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
