"""Writes the tables of a ranking."""
