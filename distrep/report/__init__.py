"""Draws `report.html` from the stored results of a run, and computes nothing."""
