"""One package for each command, under its own name."""
