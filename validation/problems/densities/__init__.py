"""Plain NumPy log densities of the three models, with their gradients."""
