"""Counts a table of predictions, and completes it."""
