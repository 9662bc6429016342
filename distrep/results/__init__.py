"""What each command finds, as typed values and as the `summary.json` of a run."""
