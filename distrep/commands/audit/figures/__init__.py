"""From the sums of the passes to the figures and verdicts of the summary."""
