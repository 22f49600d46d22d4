"""From test statistics to sentences: what is wrong, why, or why nothing can be said."""
