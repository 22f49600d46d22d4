"""Files of draws: one reader for each format, and the matching of names."""
