"""Turns the files and tables that users have into batches with a known meaning."""
