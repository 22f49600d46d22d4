"""Reports: the records that checks return, and their text, HTML and JSON forms."""
