"""Delimited text, as spreadsheets and scripts save it."""
