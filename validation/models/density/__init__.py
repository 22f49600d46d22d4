"""The density check: the log of a model's density over the exact one must be constant."""
