"""Samplers by name: adapters for well-known libraries, and two small ones to learn from."""

from validation.samplers.catalogue import describe, get, names
from validation.samplers.protocol import Sampler

__all__ = ["Sampler", "describe", "get", "names"]
