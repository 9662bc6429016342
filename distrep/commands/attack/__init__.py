"""`distrep attack`: simulated attacks on a log, and the damage that they do."""
