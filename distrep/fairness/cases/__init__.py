"""Reads and counts a table of cases, for `audit` and `complete`."""
