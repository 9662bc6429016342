"""Removes users from runs that are already published."""
