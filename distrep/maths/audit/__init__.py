"""The indices of a classifier, and the completeness of a table."""
