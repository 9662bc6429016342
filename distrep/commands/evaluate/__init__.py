"""`distrep evaluate`: how accurate each method is on the user's own log."""
