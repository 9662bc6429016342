"""`distrep complete`: fills a table until its combinations are even."""
