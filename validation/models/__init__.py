"""Checks of PyMC models. Importing any module here imports PyMC."""
