"""Compares the classes of raters, and harmonizes their reputations."""
