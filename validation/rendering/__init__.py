"""Reports as text and as HTML, and writing them to files."""
